/* Answers the requests in a stream of bytes. */
#ifndef FACEHIL_SERVICE_H
#define FACEHIL_SERVICE_H

#include <stddef.h>
#include <stdint.h>

void service_start(void);

/*
 * Takes the next bytes from the wire, and answers each request that they complete.
 * Returns how many more may gather before the next call, unless one of them is a delimiter.
 */
size_t service_take(const uint8_t *bytes, size_t count);

#endif
