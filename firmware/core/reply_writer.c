#include "reply_writer.h"

#include "crc32.h"
#include "port.h"

static uint8_t block[254];
static size_t block_bytes;
static uint32_t crc;

static void send_block(void)
{
	port_send((uint8_t)(block_bytes + 1));
	for (size_t i = 0; i < block_bytes; i++) {
		port_send(block[i]);
	}
	block_bytes = 0;
}

/* Not inlined: it has some twenty callers, and the wire is far slower than a call. */
__attribute__((noinline)) void reply_put(uint32_t value, size_t size_bytes)
{
	for (; size_bytes > 0; size_bytes--, value >>= 8) {
		uint8_t byte = (uint8_t)value;

		crc = crc32_update(crc, &byte, 1);
		if (byte != 0) {
			block[block_bytes++] = byte;
		}
		if (byte == 0 || block_bytes == sizeof(block)) {
			send_block();
		}
	}
}

void reply_begin(const struct request_header *request, enum protocol_error error)
{
	crc = CRC32_START;
	reply_put(PROTOCOL_VERSION | (uint32_t)error << 8 | (uint32_t)request->type << 16, 3);
	reply_put(request->sequence, 2);
}

void reply_end(void)
{
	reply_put(~crc, PROTOCOL_CRC_BYTES);
	send_block();
	port_send(PROTOCOL_DELIMITER);
}
