/* A motor's speed controller: five periodic threads and a stop button. Each macro plants one fault. */
#include <zephyr/kernel.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define SYST_CSR REGISTER(0xE000E010)
#define SYST_RVR REGISTER(0xE000E014)
#define NVIC_ISER0 REGISTER(0xE000E100)
#define EXTI0_IRQ 6
#define CYCLES_A_TICK 84000 /* 1 ms */

#define NOINLINE __attribute__((noinline))
#define HISTORY 64

struct state {
	int32_t setpoint, speed, drive;
};

static struct state shared;
static volatile int32_t history[HISTORY];
volatile uint32_t stopped, record, faults;

K_SEM_DEFINE(control_due, 0, 1);
K_SEM_DEFINE(filter_due, 0, 1);
K_SEM_DEFINE(planner_due, 0, 1);
K_SEM_DEFINE(monitor_due, 0, 1);
K_SEM_DEFINE(logger_due, 0, 1);

#ifdef PRIORITY_INVERSION /* a semaphore lends its holder no priority */
K_SEM_DEFINE(state_lock, 1, 1);
#define LOCK() k_sem_take(&state_lock, K_FOREVER)
#define UNLOCK() k_sem_give(&state_lock)
#else
#define LOCK() unsigned int key = irq_lock()
#define UNLOCK() irq_unlock(key)
#endif

void on_tick(void)
{
	static uint32_t ticks;

	ticks++;
	k_sem_give(&control_due);
	if (ticks % 2 == 0) {
		k_sem_give(&filter_due);
	}
	if (ticks % 10 == 1) {
		k_sem_give(&planner_due);
	}
	if (ticks % 50 == 5) {
		k_sem_give(&monitor_due);
	}
	if (ticks % 20 == 0) {
		k_sem_give(&logger_due);
	}
}

void on_stop_button(void)
{
	stopped = 1;
}

/* Stands for a job's arithmetic. */
static inline __attribute__((always_inline)) int32_t smooth(int32_t value, unsigned steps)
{
	for (unsigned step = 0; step < steps; step++) {
		value += (history[step % HISTORY] - value) >> 4;
	}
	return value;
}

NOINLINE static int32_t regulate(int32_t error, unsigned job)
{
#ifdef SLOW_JOB
	return error + smooth(error, job % 50 == 49 ? 9000 : 800);
#else
	ARG_UNUSED(job);
	return error + smooth(error, 800);
#endif
}

NOINLINE static int32_t estimate_speed(int32_t drive)
{
	return smooth(drive, 1500);
}

NOINLINE static int32_t plan_ramp(int32_t setpoint)
{
	return smooth(setpoint, 20000) + 100;
}

NOINLINE static uint32_t check_limits(void)
{
#ifdef STACK_OVERFLOW
	volatile int32_t recent[2 * HISTORY];
#else
	volatile int32_t recent[HISTORY / 2];
#endif
	uint32_t over = 0;

	for (unsigned i = 0; i < sizeof(recent) / sizeof(recent[0]); i++) {
		recent[i] = history[i % HISTORY];
		over += recent[i] > 100000;
	}
	return over;
}

NOINLINE static uint32_t format_record(const struct state *state)
{
	return (uint32_t)smooth(state->speed, 12000);
}

static void control_thread(void *p1, void *p2, void *p3)
{
	for (unsigned job = 0;; job++) {
		k_sem_take(&control_due, K_FOREVER);
		int32_t drive = stopped ? 0 : regulate(shared.setpoint - shared.speed, job);
		LOCK();
		shared.drive = drive;
		UNLOCK();
	}
}

static void filter_thread(void *p1, void *p2, void *p3)
{
	for (unsigned job = 0;; job++) {
		k_sem_take(&filter_due, K_FOREVER);
		history[job % HISTORY] = shared.speed = estimate_speed(shared.drive);
	}
}

static void planner_thread(void *p1, void *p2, void *p3)
{
	for (;;) {
		k_sem_take(&planner_due, K_FOREVER);
		shared.setpoint = plan_ramp(shared.setpoint);
	}
}

static void monitor_thread(void *p1, void *p2, void *p3)
{
	for (;;) {
		k_sem_take(&monitor_due, K_FOREVER);
		faults += check_limits();
	}
}

static void logger_thread(void *p1, void *p2, void *p3)
{
	for (;;) {
		k_sem_take(&logger_due, K_FOREVER);
		LOCK();
#if defined(LONG_CRITICAL_SECTION) || defined(PRIORITY_INVERSION)
		record = format_record(&shared);
		UNLOCK();
#else
		struct state copy = shared;
		UNLOCK();
		record = format_record(&copy);
#endif
	}
}

K_THREAD_DEFINE(control, 384, control_thread, NULL, NULL, NULL, 1, 0, 0);
K_THREAD_DEFINE(filter, 384, filter_thread, NULL, NULL, NULL, 2, 0, 0);
K_THREAD_DEFINE(planner, 384, planner_thread, NULL, NULL, NULL, 3, 0, 0);
K_THREAD_DEFINE(monitor, 384, monitor_thread, NULL, NULL, NULL, 4, 0, 0);
K_THREAD_DEFINE(logger, 384, logger_thread, NULL, NULL, NULL, 5, 0, 0);

int main(void)
{
	NVIC_ISER0 = 1u << EXTI0_IRQ;
	SYST_RVR = CYCLES_A_TICK - 1;
	SYST_CSR = 7; /* on, with its interrupt, from the core's clock */
	return 0;
}
