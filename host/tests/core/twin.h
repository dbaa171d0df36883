/* The start-up and output of a program that runs on both Renode and QEMU. Every exception goes to on_exception. */
#include <stdint.h>

#define WORD(address) (*(volatile uint32_t *)(address))
#define SYNC() __asm__ volatile("dsb\n isb" ::: "memory")
#define UART_DATA WORD(0x40004000)
#define UART_STATE WORD(0x40004004)
#define UART_CONTROL WORD(0x40004008)
#define UART_DIVIDER WORD(0x40004010)
#define CFSR WORD(0xE000ED28)
#define HFSR WORD(0xE000ED2C)
#define CPACR WORD(0xE000ED88)
#define FPCCR WORD(0xE000EF34)

extern uint32_t stack_top[], bss_start[], bss_end[];
void on_exception(void);
int main(void);

static void say(const char *text)
{
	for (; *text; text++) {
		while (UART_STATE & 1) {
		}
		UART_DATA = *text;
	}
}

void finish(void)
{
	say("end\n");
	for (;;) {
		__asm__ volatile("wfi");
	}
}

void reset(void)
{
	for (volatile uint32_t *word = bss_start; word < bss_end; word++) {
		*word = 0;
	}
	UART_DIVIDER = 16;
	UART_CONTROL = 1;
	CPACR = 0xF << 20;
	SYNC();
	main();
	finish();
}

__attribute__((used, section(".vectors"))) const void *const vectors[48] = {
	stack_top, reset, [2 ... 6] = on_exception, [11 ... 12] = on_exception, [14 ... 47] = on_exception,
};
