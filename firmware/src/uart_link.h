/* Received bytes, gathered by the UART's interrupt for the main thread. */
#ifndef FACEHIL_UART_LINK_H
#define FACEHIL_UART_LINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

bool uart_link_start(void);

/* Sleeps until `wanted_bytes` have gathered or a delimiter comes. Returns how many lie at `*bytes`. */
size_t uart_link_wait(size_t wanted_bytes, const uint8_t **bytes);

/* Frees the oldest bytes for the interrupt to fill again. */
void uart_link_release(size_t count);

#endif
