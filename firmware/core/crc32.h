/* CRC-32 as in zlib. Start from CRC32_START and invert the result. */
#ifndef FACEHIL_CRC32_H
#define FACEHIL_CRC32_H

#include <stddef.h>
#include <stdint.h>

#define CRC32_START 0xFFFFFFFFu
/* What the running value is after a message followed by its own checksum. */
#define CRC32_RESIDUE 0xDEBB20E3u

uint32_t crc32_update(uint32_t crc, const uint8_t *bytes, size_t count);

#endif
