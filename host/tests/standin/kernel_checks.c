/* Stands in for the application, and prints a letter at each step so that the host sees the order. */
#include <zephyr/drivers/uart.h>
#include <zephyr/kernel.h>

K_MSGQ_DEFINE(queue, sizeof(char), 2, 1);
K_SEM_DEFINE(go_urgent, 0, 1);
K_SEM_DEFINE(go_peers, 0, 2);
K_SEM_DEFINE(go_cooperative, 0, 1);
K_SEM_DEFINE(done, 0, 2);

static const struct device *const uart = DEVICE_DT_GET(DT_CHOSEN(zephyr_shell_uart));
static volatile bool interrupted;

static void say(char letter)
{
	uart_poll_out(uart, letter);
}

static void expect(int actual, int expected)
{
	say(actual == expected ? '.' : '!');
}

/* Says its letter each time that it gets the semaphore. */
static void echo(void *semaphore, void *letter, void *then_give)
{
	for (;;) {
		k_sem_take(semaphore, K_FOREVER);
		if (then_give != NULL) {
			k_sem_give(then_give);
		}
		say((char)(uintptr_t)letter);
	}
}

static void producer(void *p1, void *p2, void *p3)
{
	ARG_UNUSED(p1);
	ARG_UNUSED(p2);
	ARG_UNUSED(p3);
	for (char letter = '1'; letter <= '5'; letter++) {
		k_msgq_put(&queue, &letter, K_FOREVER);
	}
	k_sem_give(&done);
}

K_THREAD_DEFINE(urgent, 256, echo, &go_urgent, (void *)'U', NULL, -2, 0, 0);
K_THREAD_DEFINE(cooperative, 256, echo, &go_cooperative, (void *)'C', &go_urgent, -1, 0, 0);
K_THREAD_DEFINE(first_peer, 256, echo, &go_peers, (void *)'a', &done, 0, 0, 0);
K_THREAD_DEFINE(second_peer, 256, echo, &go_peers, (void *)'b', &done, 0, 0, 0);
K_THREAD_DEFINE(background, 256, producer, NULL, NULL, NULL, 5, 0, 0);

static void on_byte(const struct device *device, void *unused)
{
	uint8_t byte;

	ARG_UNUSED(unused);
	uart_fifo_read(device, &byte, 1);
	k_sem_give(&go_urgent);
	interrupted = true;
}

int main(void)
{
	char letter = 'x';
	size_t unused_bytes;

	/* Calls that may not wait. */
	expect(k_msgq_get(&queue, &letter, K_NO_WAIT), -ENOMSG);
	expect(k_msgq_put(&queue, &letter, K_NO_WAIT), 0);
	expect(k_msgq_put(&queue, &letter, K_NO_WAIT), 0);
	expect(k_msgq_put(&queue, &letter, K_NO_WAIT), -ENOMSG);
	for (int i = 0; i < 3; i++) {
		k_sem_give(&done);
	}
	for (int i = 0; i < 3; i++) {
		expect(k_sem_take(&done, K_NO_WAIT), i < 2 ? 0 : -EBUSY);
	}
	say(' ');

	/* A queue keeps its order through a putter that had to wait, and through a getter that did. */
	for (int i = 0; i < 7; i++) {
		k_msgq_get(&queue, &letter, K_FOREVER);
		say(letter);
	}
	k_sem_take(&done, K_FOREVER);
	say(' ');

	/* A higher priority runs at once, equals wait their turn, and nothing displaces a cooperative thread. */
	k_sem_give(&go_urgent);
	k_sem_give(&go_peers);
	k_sem_give(&go_peers);
	say('m');
	k_sem_take(&done, K_FOREVER);
	k_sem_give(&go_cooperative);
	say(' ');

	/* An interrupt pre-empts a thread that never calls the kernel. */
	uart_irq_callback_user_data_set(uart, on_byte, NULL);
	uart_irq_rx_enable(uart);
	while (!interrupted) {
	}
	say('m');
	expect(k_thread_stack_space_get(urgent, &unused_bytes), 0);
	expect(unused_bytes > 64 && unused_bytes < 256 - 64, true);
	say('\n');
	return 0;
}
