/* Checksums, encodes and sends a reply of any length through one COBS block of memory. */
#ifndef FACEHIL_REPLY_WRITER_H
#define FACEHIL_REPLY_WRITER_H

#include <stddef.h>

#include "protocol.h"

void reply_begin(const struct request_header *request, enum protocol_error error);

/* Appends the low `size_bytes` of the value, least significant first. */
void reply_put(uint32_t value, size_t size_bytes);

void reply_end(void);

#endif
