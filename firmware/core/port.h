/* What the core needs from the system that it runs on. firmware/src supplies it with Zephyr's calls. */
#ifndef FACEHIL_PORT_H
#define FACEHIL_PORT_H

#include <stdbool.h>
#include <stdint.h>

#include "match.h"

#define PORT_THREADS (1 + GROUPS) /* main, front, left, right */

struct stack_use {
	uint32_t size_bytes;
	uint32_t unused_bytes;
};

extern const char port_kernel_name[];

/* Blocks until the UART has taken the byte. */
void port_send(uint8_t byte);

/* Has each group's thread call decision_score_group, and returns when all have answered. */
void port_score_in_threads(struct match best[GROUPS]);

/* The chip's cycle counter, from the previous request's last byte to its reply's first; 0 if it counts no cycles. */
uint32_t port_last_latency_cycles(void);

bool port_runs_on_silicon(void);

struct stack_use port_stack_use(unsigned thread);

#endif
