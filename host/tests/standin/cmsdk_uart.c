/*
 * In place of stm32_uart.c: the UART of QEMU's mps2-an386, which Zephyr builds run on. Unlike the STM32's, it
 * interrupts only as a byte arrives, and Zephyr's driver does nothing about one that is already there.
 */
#include <zephyr/drivers/uart.h>

#include "scheduler.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define DATA REGISTER(0x40004000)
#define STATE REGISTER(0x40004004)
#define CONTROL REGISTER(0x40004008)
#define INTERRUPT_CLEAR REGISTER(0x4000400C)
#define BAUD_DIVIDER REGISTER(0x40004010)
#define NVIC_ISER REGISTER(0xE000E100)
#define TX (1u << 0)
#define RX (1u << 1)
#define CONTROL_RX_INTERRUPT (1u << 3)

const struct device zephyr_shell_uart = {0x40004000};

static uart_irq_callback_user_data_t callback;

void uart_start(uint32_t clock_hz)
{
	BAUD_DIVIDER = clock_hz / 115200;
	CONTROL = TX | RX;
	(void)DATA; /* or QEMU 7.2 is slow to notice that it may receive */
	NVIC_ISER = 1u << USART2_IRQ;
}

void uart_interrupt(void)
{
	INTERRUPT_CLEAR = RX;
	callback(&zephyr_shell_uart, NULL);
}

int uart_irq_callback_user_data_set(const struct device *dev, uart_irq_callback_user_data_t cb, void *user_data)
{
	callback = cb;
	return 0;
}

/* Holds back until a byte waits, so that the test does not depend on the host's scheduler. */
void uart_irq_rx_enable(const struct device *dev)
{
	static bool started;

	while (!started && !(STATE & RX)) {
	}
	started = true;
	CONTROL |= CONTROL_RX_INTERRUPT;
}

void uart_irq_rx_disable(const struct device *dev)
{
	CONTROL &= ~CONTROL_RX_INTERRUPT;
}

int uart_irq_update(const struct device *dev)
{
	return 1;
}

int uart_irq_rx_ready(const struct device *dev)
{
	return (STATE & RX) != 0;
}

int uart_fifo_read(const struct device *dev, uint8_t *rx_data, const int size)
{
	if (!uart_irq_rx_ready(dev)) {
		return 0;
	}
	*rx_data = (uint8_t)DATA;
	return 1;
}

int uart_err_check(const struct device *dev)
{
	return 0;
}

void uart_poll_out(const struct device *dev, unsigned char out_char)
{
	while (STATE & TX) {
	}
	DATA = out_char;
}
