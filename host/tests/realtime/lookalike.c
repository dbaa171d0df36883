/* A tiny scheduler that keeps its data under FreeRTOS's names, or with -DZEPHYR under Zephyr's. */
#include <stdint.h>
#define REGISTER(address) (*(volatile uint32_t *)(address))
#define NOINLINE __attribute__((noinline))
#define ASM(text) __asm__ volatile(text ::: "memory")
#define TASKS 3
#define STACK_WORDS 100

#ifdef ZEPHYR
#define PAINT 0xAAAAAAAA
#define NOW ticks
typedef struct k_thread {
	struct { void *links[2], *pended_on; uint16_t user_options; int8_t prio; uint8_t locked, thread_state; } base;
	struct { uint32_t psp; } callee_saved;
	struct { void *head, *tail; } join_queue;
	char name[16];
	struct { uint32_t start, size; } stack_info;
	uint32_t wake;
} Task;
struct z_kernel { struct { uint32_t nested, more[2]; Task *current; } cpus[1]; } volatile _kernel;
Task z_main_thread, z_idle_threads;
static volatile uint32_t ticks;
#define CURRENT _kernel.cpus[0].current
#define SP(task) (task)->callee_saved.psp
#define WAKE(task) (task)->wake
#define IS_READY(task) ((task)->base.thread_state & 0x80)
#define SET_READY(task, is) ((task)->base.thread_state = (is) ? 0x80 : 4)
#else
#define PAINT 0xA5A5A5A5
#define NOW xTickCount
typedef struct Item { uint32_t xItemValue; struct Item *pxNext, *pxPrevious; void *pvOwner, *pxContainer; } Item;
typedef struct tskTaskControlBlock {
	uint32_t pxTopOfStack;
#ifdef UNUSUAL
	uint32_t protection[5];
#endif
	Item xStateListItem, xEventListItem;
	uint32_t uxPriority, *pxStack;
	char pcTaskName[16];
} Task;
Task *volatile pxCurrentTCB;
volatile uint32_t pxReadyTasksLists[TASKS][5], xDelayedTaskList1[5], xTickCount, xMinimumEverFreeBytesRemaining;
#define CURRENT pxCurrentTCB
#define SP(task) (task)->pxTopOfStack
#define WAKE(task) (task)->xStateListItem.xItemValue
#define IS_READY(task) ((task)->xStateListItem.pxContainer != xDelayedTaskList1)
#define SET_READY(task, is) \
	((task)->xStateListItem.pxContainer = (void *)((is) ? pxReadyTasksLists[(task)->uxPriority] : xDelayedTaskList1))
#endif

struct { uint32_t header[2], stack[STACK_WORDS]; Task task; } __attribute__((aligned(8))) ucHeap;
uint32_t slow_stack[STACK_WORDS] __attribute__((aligned(8))), idle_stack[STACK_WORDS] __attribute__((aligned(8)));
Task slow_task, idle_task, *tasks[TASKS];
volatile uint32_t sink, fast_steps;

NOINLINE void work(uint32_t steps) { while (steps--) sink++; }

NOINLINE void vTaskDelayUntil(uint32_t *last, uint32_t period)
{
	ASM("cpsid i");
	if ((int32_t)((*last += period) - NOW) > 0) {
		WAKE(CURRENT) = *last;
		SET_READY(CURRENT, 0);
		REGISTER(0xE000ED04) = 1 << 28;
	}
	ASM("cpsie i; isb");
}

static void fast(void) { for (uint32_t last = 0;; vTaskDelayUntil(&last, 1)) work(fast_steps); }
static void slow(void) { for (uint32_t last = 0;; vTaskDelayUntil(&last, 5)) work(2000); }
static void idle(void) { for (;;) (void)sink; }

void on_tick(void)
{
	NOW++;
	for (int n = 0; n < TASKS; n++)
		if (!IS_READY(tasks[n]) && WAKE(tasks[n]) == NOW) SET_READY(tasks[n], 1);
	REGISTER(0xE000ED04) = 1 << 28;
}

__attribute__((used)) uint32_t choose(uint32_t sp)
{
	int n = 0;

	if (CURRENT) SP(CURRENT) = sp;
	while (!IS_READY(tasks[n])) n++;
	return SP(CURRENT = tasks[n]);
}

__attribute__((naked)) void on_switch(void)
{
	__asm__("mrs r0, psp; stmdb r0!, {r4-r11}; bl choose; ldmia r0!, {r4-r11}; msr psp, r0; mvn lr, #2; bx lr");
}

NOINLINE static void create(int n, Task *task, uint32_t *stack, void (*entry)(void), const char *name)
{
	for (unsigned i = 0; i < sizeof(*task); i++) ((volatile char *)task)[i] = 0;
	for (int i = 0; i < STACK_WORDS; i++) ((volatile uint32_t *)stack)[i] = PAINT;
	stack[STACK_WORDS - 1] = 1 << 24;
	stack[STACK_WORDS - 2] = (uint32_t)entry & ~1;
	SP(task) = (uint32_t)(stack + STACK_WORDS - 16);
#ifdef ZEPHYR
	for (int i = 0; name[i]; i++) task->name[i] = name[i];
	task->base.prio = n - 1;
	task->join_queue.head = task->join_queue.tail = &task->join_queue;
	task->stack_info.start = (uint32_t)stack;
	task->stack_info.size = 4 * STACK_WORDS;
#else
	for (int i = 0; name[i]; i++) task->pcTaskName[i] = name[i];
	task->uxPriority = TASKS - 1 - n;
	task->pxStack = stack;
	task->xStateListItem.pvOwner = task->xEventListItem.pvOwner = task;
	task->xStateListItem.pxNext = task->xStateListItem.pxPrevious = &task->xStateListItem;
#endif
	SET_READY(tasks[n] = task, 1);
}

extern uint32_t stack_top[];

void reset(void)
{
	CURRENT = 0;
	NOW = 0;
	fast_steps = 200;
	ucHeap.header[1] = 1u << 31 | (8 + 4 * STACK_WORDS);
	create(0, &ucHeap.task, ucHeap.stack, fast, "fast");
	create(1, &slow_task, slow_stack, slow, "slow");
#ifdef ZEPHYR
	z_main_thread.callee_saved.psp = 0;
	create(2, &z_idle_threads, idle_stack, idle, "");
#else
	xMinimumEverFreeBytesRemaining = 16;
	create(2, &idle_task, idle_stack, idle, "IDLE");
#endif
	__asm__ volatile("msr psp, %0" ::"r"(stack_top - 256));
	REGISTER(0xE000E014) = 16000 - 1;
	REGISTER(0xE000E010) = 7;
	REGISTER(0xE000ED04) = 1 << 28;
	for (;;) {}
}

__attribute__((used, section(".vectors"))) void *const vectors[16] = {stack_top, reset, [14] = on_switch, on_tick};
