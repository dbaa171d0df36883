/* The vector table, and the way from reset to the first thread. */
#include <string.h>

#include "scheduler.h"

#define DEMCR REGISTER(0xE000EDFC)
#define DEMCR_TRCENA (1u << 24)
#define DWT_CTRL REGISTER(0xE0001000)
#define DWT_CYCCNT REGISTER(0xE0001004)

extern uint8_t __data_load[], __data_start[], __data_end[], __bss_start[], __bss_end[];

STANDIN_STACK(z_interrupt_stacks, 320);

void reset_handler(void)
{
	memcpy(__data_start, __data_load, (size_t)(__data_end - __data_start));
	memset(__bss_start, 0, (size_t)(__bss_end - __bss_start));
	uart_start(board_start());
	DEMCR |= DEMCR_TRCENA;
	DWT_CTRL |= 1u;
	scheduler_start();
}

/* Like Zephyr with no console, it says nothing and stops. The host reads the cause from the core. */
__attribute__((naked)) static void halt_on_fault(void)
{
	__asm__ volatile("cpsid i\n1: wfi\n\tb 1b");
}

uint32_t k_cycle_get_32(void)
{
	return DWT_CYCCNT;
}

__attribute__((used, section(".vectors"))) static const struct {
	void *initial_sp;
	void (*reset)(void);
	void (*faults[5])(void);
	void (*reserved_and_unused[7])(void);
	void (*pendsv)(void);
	void (*systick)(void);
	void (*interrupts[USART2_IRQ + 1])(void);
} vector_table = {
	.initial_sp = z_interrupt_stacks + sizeof(z_interrupt_stacks),
	.reset = reset_handler,
	.faults = {halt_on_fault, halt_on_fault, halt_on_fault, halt_on_fault, halt_on_fault},
	.pendsv = scheduler_switch,
	.interrupts[USART2_IRQ] = uart_interrupt,
};
