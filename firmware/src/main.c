/* The main thread takes requests from the UART and answers them. */
#include "port.h"
#include "service.h"
#include "uart_link.h"

#ifdef __ZEPHYR__
const char port_kernel_name[] = "zephyr";
#else
const char port_kernel_name[] = "stand-in";
#endif

int main(void)
{
	size_t slack_bytes = 1;

	service_start();
	if (!uart_link_start()) {
		return 0;
	}
	for (;;) {
		const uint8_t *bytes;
		size_t count = uart_link_wait(slack_bytes, &bytes);

		slack_bytes = service_take(bytes, count);
		uart_link_release(count);
	}
}
