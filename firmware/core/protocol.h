/* The numbers of the wire protocol. docs/protocol.md describes it. */
#ifndef FACEHIL_PROTOCOL_H
#define FACEHIL_PROTOCOL_H

#include <stdint.h>

#define PROTOCOL_VERSION 1
#define PROTOCOL_DELIMITER 0x00
#define PROTOCOL_MAX_DATA_BYTES 16384
#define PROTOCOL_CRC_BYTES 4

enum request_type {
	REQUEST_HELLO = 1,
	REQUEST_IDENTIFY = 2,
	REQUEST_STATUS = 3,
	REQUEST_FIRST_OF_RECOGNISER = 16, /* this and higher types go to recogniser_command */
};

enum protocol_error {
	ERROR_NONE,
	ERROR_VERSION,
	ERROR_SHORT,
	ERROR_OVERSIZED,
	ERROR_CHECKSUM,
	ERROR_TYPE,
	ERROR_SHAPE,
	ERROR_ARGUMENT,
	ERROR_FULL,
	ERROR_STORAGE,
};

enum variant {
	VARIANT_THREE_THREADS,
	VARIANT_ONE_THREAD,
	VARIANT_ONE_POSE,
};

/* As it lies on the wire, which is little-endian like the chip. */
struct request_header {
	uint8_t version;
	uint8_t type;
	uint16_t sequence;
	union {
		uint32_t argument;
		struct {
			uint8_t variant;
			uint8_t pose;
			uint8_t all_scores;
		} identify;
	};
	uint8_t rows;
	uint8_t columns;
	uint16_t data_bytes;
};

_Static_assert(sizeof(struct request_header) == 12, "the header has no padding");

#endif
