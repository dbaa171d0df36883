/* Frames that are matrices of bits: row by row with no padding, the top bit of each byte first. */
#ifndef FACEHIL_BIT_FRAME_H
#define FACEHIL_BIT_FRAME_H

#include <stddef.h>
#include <stdint.h>

#include "smaller.h"
#include "unroll.h"

#define MAX_SIDE 128u
#define FULL_SCORE 65536u

struct shape {
	uint8_t rows;
	uint8_t columns;
};

/* Where centre-scan lays two lengths over each other. An odd spare cell is left at the far end. */
struct overlap {
	unsigned length;
	unsigned in_frame;
	unsigned in_pattern;
};

static inline struct overlap centre_scan(unsigned frame_length, unsigned pattern_length)
{
	unsigned length = smaller(frame_length, pattern_length);

	return (struct overlap){length, (frame_length - length) / 2, (pattern_length - length) / 2};
}

/* Zero for a shape past the limits. */
static inline size_t bit_frame_bytes(unsigned rows, unsigned columns)
{
	return rows <= MAX_SIDE && columns <= MAX_SIDE ? (rows * columns + 7) / 8 : 0;
}

/* A mask of 1 to 32 bits. */
static inline uint32_t top_bits(unsigned count)
{
	return UINT32_MAX << (32 - count);
}

static inline uint32_t sum_of_nibbles(uint32_t word)
{
	return ((word & 0x0F0F0F0F) + (word >> 4 & 0x0F0F0F0F)) * 0x01010101 >> 24;
}

static inline int32_t share_as_score(unsigned part, unsigned whole)
{
	return (int32_t)(part * FULL_SCORE / whole);
}

#endif
