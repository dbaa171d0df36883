/* Runs the portable core on the host. Each way, a message is a 32-bit length and that many bytes of the wire. */
#include <stdio.h>
#include <stdlib.h>

#include "decision.h"
#include "port.h"
#include "service.h"

const char port_kernel_name[] = "host";

static uint8_t output[1 << 22];
static uint32_t output_bytes;

void port_send(uint8_t byte)
{
	output[output_bytes++] = byte;
}

void port_score_in_threads(struct match best[GROUPS])
{
	for (unsigned group = GROUPS; group-- > 0;) { /* in any order */
		best[group] = decision_score_group(group);
	}
}

bool port_runs_on_silicon(void)
{
	return false;
}

uint32_t port_last_latency_cycles(void)
{
	return 0;
}

struct stack_use port_stack_use(unsigned thread)
{
	return (struct stack_use){thread, 0};
}

int main(void)
{
	uint32_t count;

	service_start();
	while (fread(&count, sizeof(count), 1, stdin) == 1) {
		uint8_t *input = malloc(count);

		count = fread(input, 1, count, stdin);
		for (size_t done = 0, piece; done < count; done += piece) {
			piece = 1 + (size_t)rand() % (count - done < 300 ? count - done : 300);
			service_take(input + done, piece);
		}
		free(input);
		fwrite(&output_bytes, sizeof(output_bytes), 1, stdout);
		fwrite(output, 1, output_bytes, stdout);
		fflush(stdout);
		output_bytes = 0;
	}
	return 0;
}
