/* The vector table, and the way from reset to the stand-in kernel. */
#include <string.h>

#include "scheduler.h"

#define EXTI0_IRQ 6

extern uint8_t __data_load[], __data_start[], __data_end[], __bss_start[], __bss_end[];
void on_tick(void);
void on_stop_button(void);

STANDIN_STACK(z_interrupt_stacks, 512);

void reset_handler(void)
{
	memcpy(__data_start, __data_load, (size_t)(__data_end - __data_start));
	memset(__bss_start, 0, (size_t)(__bss_end - __bss_start));
	board_start();
	scheduler_start();
}

static void halt_on_fault(void)
{
	for (;;) {
	}
}

__attribute__((used, section(".vectors"))) static const struct {
	void *initial_sp;
	void (*reset)(void);
	void (*faults[5])(void);
	void (*reserved_and_unused[7])(void);
	void (*pendsv)(void);
	void (*systick)(void);
	void (*interrupts[EXTI0_IRQ + 1])(void);
} vector_table = {
	.initial_sp = z_interrupt_stacks + sizeof(z_interrupt_stacks),
	.reset = reset_handler,
	.faults = {halt_on_fault, halt_on_fault, halt_on_fault, halt_on_fault, halt_on_fault},
	.pendsv = scheduler_switch,
	.systick = on_tick,
	.interrupts[EXTI0_IRQ] = on_stop_button,
};
