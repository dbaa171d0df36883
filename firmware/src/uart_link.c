#include "uart_link.h"

#include <zephyr/device.h>
#include <zephyr/drivers/uart.h>
#include <zephyr/kernel.h>

#include "port.h"
#include "protocol.h"
#include "unroll.h"

/* Holds what a host that sends ahead adds during a decision and its reply, even one with 100 scores. */
#define RING_BYTES 512u
/* Waking the main thread for each byte would cost more than decoding it. */
#define MOST_BYTES_A_WAKE 64u
#define TRIAL_DIVISIONS 32u
#define ROM_TABLE_FIRST_ENTRY (*(volatile uint32_t *)0xE00FF000)

static const struct device *const uart = DEVICE_DT_GET(DT_CHOSEN(zephyr_shell_uart));

/* The counters run freely. Only the interrupt moves `received`, and only the main thread the other two. */
static uint8_t ring[RING_BYTES];
static volatile uint32_t received;
static volatile uint32_t released;
static volatile uint32_t wake_at;
static volatile bool paused;
K_SEM_DEFINE(bytes_ready, 0, 1);

static volatile uint32_t delimiter_at_cycles;
static uint32_t latency_cycles;
static bool replying;

static void on_uart_interrupt(const struct device *device, void *unused)
{
	uint32_t count = received;
	bool wake = false;

	ARG_UNUSED(unused);
	uart_irq_update(device);
	if (uart_irq_rx_ready(device) <= 0) {
		/* An overrun can hold the interrupt raised with no byte waiting, until this clears it. */
		uart_err_check(device);
		return;
	}
	for (;;) {
		uint8_t *slot = &ring[count % RING_BYTES];

		if (count - released == RING_BYTES) {
			/* Leave the rest with the UART. If it overruns, the checksum tells. */
			uart_irq_rx_disable(device);
			paused = true;
			break;
		}
		if (uart_fifo_read(device, slot, 1) <= 0) {
			break;
		}
		count++;
		if (*slot == PROTOCOL_DELIMITER) {
			delimiter_at_cycles = k_cycle_get_32();
			wake = true;
		}
	}
	received = count;
	if (wake || (int32_t)(count - wake_at) >= 0) {
		k_sem_give(&bytes_ready);
	}
}

/* Some UARTs, such as QEMU's for mps2, never interrupt for a byte that is already waiting, so fetch it. */
__attribute__((noinline)) static void resume_receiving(void)
{
	unsigned int key = irq_lock();

	paused = false;
	uart_irq_rx_enable(uart);
	on_uart_interrupt(uart, NULL);
	irq_unlock(key);
}

/* Without FACEHIL_BAUD the rate stays the board's own, which is 115,200. */
static bool configure_uart(void)
{
#ifdef FACEHIL_BAUD
	static const struct uart_config config = {
		.baudrate = FACEHIL_BAUD,
		.parity = UART_CFG_PARITY_NONE,
		.stop_bits = UART_CFG_STOP_BITS_1,
		.data_bits = UART_CFG_DATA_BITS_8,
		.flow_ctrl = UART_CFG_FLOW_CTRL_NONE,
	};

	return uart_configure(uart, &config) == 0;
#else
	return true;
#endif
}

bool uart_link_start(void)
{
	if (!device_is_ready(uart) || !configure_uart() ||
	    uart_irq_callback_user_data_set(uart, on_uart_interrupt, NULL) != 0) {
		return false;
	}
	resume_receiving();
	return true;
}

size_t uart_link_wait(size_t wanted_bytes, const uint8_t **bytes)
{
	uint32_t oldest = released % RING_BYTES;

	wake_at = released + MIN(wanted_bytes, MOST_BYTES_A_WAKE);
	while (received == released) {
		k_sem_take(&bytes_ready, K_FOREVER);
	}

	uint32_t waiting = received - released;

	*bytes = &ring[oldest];
	return MIN(waiting, RING_BYTES - oldest);
}

void uart_link_release(size_t count)
{
	released += count;
	if (paused) {
		resume_receiving();
	}
}

void port_send(uint8_t byte)
{
	if (!replying) {
		latency_cycles = k_cycle_get_32() - delimiter_at_cycles;
	}
	replying = byte != PROTOCOL_DELIMITER;
	uart_poll_out(uart, byte);
}

__attribute__((noinline)) static uint32_t cycles_to_divide(uint32_t dividend)
{
	volatile uint32_t number = dividend;
	volatile uint32_t one = 1;
	uint32_t start = k_cycle_get_32();

	NO_UNROLL
	for (unsigned i = 0; i < TRIAL_DIVISIONS; i++) {
		number /= one;
	}
	return k_cycle_get_32() - start;
}

/* A plain emulator's counter counts instructions, or nothing. A chip takes 10 cycles more for a long quotient. */
static bool counter_counts_cycles(void)
{
	unsigned int key = irq_lock();
	uint32_t long_cycles = cycles_to_divide(UINT32_MAX);
	uint32_t short_cycles = cycles_to_divide(0);

	irq_unlock(key);
	return long_cycles > short_cycles + 4 * TRIAL_DIVISIONS;
}

uint32_t port_last_latency_cycles(void)
{
	return counter_counts_cycles() ? latency_cycles : 0;
}

/* A timing model passes the trial above. But no emulator has the table of a chip's debug components. */
bool port_runs_on_silicon(void)
{
	return ROM_TABLE_FIRST_ENTRY != 0;
}
