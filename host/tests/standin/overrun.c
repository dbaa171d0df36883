/* The application's UART interrupt and the stand-in's driver, on the host, against a fake STM32F4 USART. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { SR = 0x40004400, DR = 0x40004404, CR1 = 0x4000440C, ORE = 1 << 3, RXNE = 1 << 5, RXNEIE = 1 << 5 };

static uint32_t status, data, control, seen_status, scratch;
static int accesses, burst_after_access;

/* A byte that finds RXNE set is lost, and sets ORE. */
static void arrive(uint8_t byte)
{
	data = status & RXNE ? data : byte;
	status |= status & RXNE ? ORE : RXNE;
}

/* Nothing is sent, so SR and DR are only read. ORE clears when DR is read after SR has shown it. */
static uint32_t *access_register(uintptr_t address)
{
	if (address == SR) {
		scratch = seen_status = status;
	} else if (address == DR) {
		scratch = data;
		status &= ~(RXNE | (seen_status & ORE));
		seen_status = 0;
	}
	if (++accesses == burst_after_access) {
		arrive('b');
	}
	return address == CR1 ? &control : &scratch;
}

#define STANDIN_KERNEL_H
#define STANDIN_SCHEDULER_H
#define REGISTER(address) (*(volatile uint32_t *)access_register(address))
#define COLD
#define USART2_IRQ 38
#define ARG_UNUSED(x) (void)(x)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define K_SEM_DEFINE(...)
#define k_sem_give(...)
#define k_sem_take(...)
#define k_cycle_get_32() 0
#define irq_lock() 0
#define irq_unlock(key)
#include "standin/stm32_uart.c"
#include "src/uart_link.c"

static void serve_interrupts(void)
{
	for (int entries = 0; (control & RXNEIE) && (status & (RXNE | ORE)); entries++) {
		if (entries == 100) {
			puts("the interrupt never ends");
			exit(1);
		}
		uart_interrupt();
	}
}

/* A second byte arrives after the register access that the argument counts. Prints what was received. */
int main(int count, char **arguments)
{
	uart_link_start();
	accesses = 0;
	burst_after_access = atoi(arguments[count - 1]);
	arrive('a');
	serve_interrupts();
	burst_after_access = 0;
	arrive('c');
	serve_interrupts();
	printf("%.*s", (int)rx.received, rx.ring);
	return 0;
}
