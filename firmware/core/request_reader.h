/* Decodes, checksums and unpacks a request as its bytes arrive, so that no frame is ever buffered whole. */
#ifndef FACEHIL_REQUEST_READER_H
#define FACEHIL_REQUEST_READER_H

#include <stdbool.h>
#include <stddef.h>

#include "protocol.h"

struct request {
	struct request_header header;
	uint32_t data_crc; /* with the header, this tells a repeated request from a new one */
	enum protocol_error error;
};

/* All zero is the state between requests. */
struct request_reader {
	struct request request;
	uint32_t decoded_bytes;
	uint32_t crc;
	uint8_t block_left; /* bytes before the next COBS code */
	bool zero_owed;     /* the block that is ending stands for a zero, unless it is the last */
	bool started;
	bool shape_accepted;
};

/* Takes bytes that hold no delimiter. */
void request_reader_take(struct request_reader *reader, const uint8_t *bytes, size_t count);

/* A delimiter came. Returns false if no bytes came before it. */
bool request_reader_finish(struct request_reader *reader, struct request *request);

/* How many more bytes may gather before leaving them unread would delay the decision. */
size_t request_reader_slack(const struct request_reader *reader);

#endif
