/*
 * 32 counters that work side by side: bit l of planes[i] is bit i of the count of lane l.
 *
 * Every caller passes constants for planes and widths, so these unroll to straight code on registers.
 */
#ifndef FACEHIL_LANE_COUNTER_H
#define FACEHIL_LANE_COUNTER_H

#include "bits/bit_frame.h"
#include "recogniser.h"

#define ALWAYS_UNROLLED static inline __attribute__((always_inline))
#define COUNTER_DIGITS ((GALLERY_COUNTER_PLANES + 3) / 4)

struct lane_counter {
	uint32_t planes[4 * COUNTER_DIGITS];
};

/* A full adder in each lane. Returns the carries. */
ALWAYS_UNROLLED uint32_t add_two(uint32_t *plane, uint32_t first, uint32_t second)
{
	uint32_t odd = first ^ second;
	uint32_t carries = first ^ (odd & (first ^ *plane));

	*plane ^= odd;
	return carries;
}

/* Each set bit adds 1 << plane to its lane. */
ALWAYS_UNROLLED void lanes_add_four(struct lane_counter *counter, unsigned plane, const uint32_t words[4])
{
	uint32_t first = add_two(&counter->planes[plane], words[0], words[1]);
	uint32_t second = add_two(&counter->planes[plane], words[2], words[3]);
	uint32_t carries = add_two(&counter->planes[plane + 1], first, second);

	UNROLL
	for (unsigned i = plane + 2; i < GALLERY_COUNTER_PLANES; i++) {
		counter->planes[i] ^= carries;
		carries &= ~counter->planes[i];
	}
}

ALWAYS_UNROLLED void swap_bits(uint32_t *low, uint32_t *high, unsigned distance, uint32_t mask)
{
	uint32_t change = (*low >> distance ^ *high) & mask;

	*high ^= change;
	*low ^= change << distance;
}

/* Afterwards the nibbles of planes[4 d + l] are hexadecimal digit d of the lanes l, l + 4, l + 8... */
ALWAYS_UNROLLED void planes_to_digits(struct lane_counter *counter)
{
	UNROLL
	for (uint32_t *four = counter->planes; four < counter->planes + 4 * COUNTER_DIGITS; four += 4) {
		swap_bits(&four[0], &four[1], 1, 0x55555555);
		swap_bits(&four[2], &four[3], 1, 0x55555555);
		swap_bits(&four[0], &four[2], 2, 0x33333333);
		swap_bits(&four[1], &four[3], 2, 0x33333333);
	}
}

/* Adds to totals[k] the lanes k and k + 16. */
ALWAYS_UNROLLED void add_totals_of_16(const struct lane_counter *digits, uint32_t totals[16])
{
	NO_UNROLL
	for (unsigned lane = 0; lane < 4; lane++) {
		uint32_t words[COUNTER_DIGITS];

		UNROLL
		for (unsigned digit = 0; digit < COUNTER_DIGITS; digit++) {
			words[digit] = digits->planes[4 * digit + lane];
		}
		UNROLL
		for (unsigned nibble = 0; nibble < 4; nibble++) {
			uint32_t halves = 0;

			UNROLL
			for (unsigned digit = 0; digit < COUNTER_DIGITS; digit++) {
				halves += (words[digit] >> 4 * nibble & 0x000F000F) << 4 * digit;
			}
			totals[lane + 4 * nibble] += (halves + (halves << 16)) >> 16;
		}
	}
}

ALWAYS_UNROLLED uint32_t total_of_every_fourth(const struct lane_counter *digits, unsigned first_lane)
{
	uint32_t total = 0;

	UNROLL
	for (unsigned digit = 0; digit < COUNTER_DIGITS; digit++) {
		total += sum_of_nibbles(digits->planes[4 * digit + first_lane]) << 4 * digit;
	}
	return total;
}

#endif
