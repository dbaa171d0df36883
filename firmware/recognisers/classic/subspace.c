#include "subspace.h"

#include "arithmetic.h"

/* Times a pattern's length of 127, this is eight full scores. */
#define DIRECTION_LENGTH 2064

#if CLASSIC_TUNED

/* SXTB16 takes bytes 0 and 2, then 1 and 3, so the vector is kept in that order. */
static inline unsigned slot(unsigned index)
{
	return (index & ~3u) | (index & 1) << 1 | (index >> 1 & 1);
}

static inline int32_t add_word(int32_t sum, uint32_t word, uint32_t even, uint32_t odd)
{
	uint32_t pair;

	__asm__("sxtb16 %[pair], %[word]\n\t"
		"smlad %[sum], %[pair], %[even], %[sum]\n\t"
		"sxtb16 %[pair], %[word], ror #8\n\t"
		"smlad %[sum], %[pair], %[odd], %[sum]"
		: [sum] "+&r"(sum), [pair] "=&r"(pair)
		: [word] "r"(word), [even] "r"(even), [odd] "r"(odd));
	return sum;
}

/* Two rows at a time share the loads of the vector. An odd row out is paired with itself. */
static void dot_rows(const int8_t *rows, unsigned length, unsigned count, const int16_t *vector,
		     int32_t *results)
{
	for (unsigned row = 0; row < count; row += 2) {
		unsigned partner = row + (row + 1 < count);
		const int8_t *upper = rows + row * length;
		const int8_t *lower = rows + partner * length;
		int32_t upper_sum = 0;
		int32_t lower_sum = 0;

#pragma GCC unroll 1
		for (const int16_t *values = vector; values != vector + length;
		     values += 16, upper += 16, lower += 16) {
#pragma GCC unroll 4
			for (unsigned i = 0; i < 16; i += 4) {
				uint32_t even = load_word(values + i);
				uint32_t odd = load_word(values + i + 2);
				uint32_t above = load_word(upper + i);
				uint32_t below = load_word(lower + i);

				/* Loads in a row overlap, so keep them together. */
				__asm__ volatile("" : "+r"(even), "+r"(odd), "+r"(above), "+r"(below) : : "memory");
				upper_sum = add_word(upper_sum, above, even, odd);
				lower_sum = add_word(lower_sum, below, even, odd);
			}
		}
		results[row] = upper_sum;
		results[partner] = lower_sum;
	}
}

#else

static inline unsigned slot(unsigned index)
{
	return index;
}

static void dot_rows(const int8_t *rows, unsigned length, unsigned count, const int16_t *vector,
		     int32_t *results)
{
	for (unsigned row = 0; row < count; row++, rows += length) {
		int32_t sum = 0;

		for (unsigned i = 0; i < length; i++) {
			sum += rows[i] * vector[i];
		}
		results[row] = sum;
	}
}

#endif

/* Returns the length of the tones about their mean, plus a little so that a blank face divides safely. */
static int32_t take_tones(const uint8_t *tone_of_grey, const uint8_t *grey, int16_t *tones)
{
	uint32_t sum = 0;
	uint32_t squares = 0;

#pragma GCC unroll 4
	for (unsigned i = 0; i < SUBSPACE_PIXELS; i++) {
		uint32_t tone = tone_of_grey[grey[i]];

		tones[slot(i)] = (int16_t)tone;
		sum += tone;
		squares += tone * tone;
	}
	uint32_t mean = sum / SUBSPACE_PIXELS;

	return (int32_t)floor_root(squares - mean * (2 * sum - SUBSPACE_PIXELS * mean) + SUBSPACE_PIXELS);
}

void subspace_project(const struct subspace *space, const uint8_t *grey, struct subspace_probe *probe)
{
	int32_t contrast = take_tones(space->tone_of_grey, grey, probe->tones);
	uint32_t squares = 0;

	/* The basis is zero in the padding, so the tones there do not matter. */
	dot_rows(space->basis, SUBSPACE_PADDED_PIXELS, space->components, probe->tones, probe->coefficients);
	for (unsigned i = 0; i < space->components; i++) {
		int32_t coefficient = probe->coefficients[i] / contrast - space->centre[i];

		probe->coefficients[i] = coefficient;
		squares += (uint32_t)(coefficient * coefficient);
	}
	int32_t length = (int32_t)floor_root(squares) + 1;

	for (unsigned i = 0; i < space->components; i++) {
		probe->direction[slot(i)] = (int16_t)(probe->coefficients[i] * DIRECTION_LENGTH / length);
	}
}

void subspace_distances(const struct subspace *space, const struct subspace_probe *probe, unsigned first,
			unsigned count, int32_t *results)
{
	dot_rows(space->patterns + first * space->components, space->components, count, probe->direction,
		 results);
	for (unsigned i = 0; i < count; i++) {
		int32_t distance = CLASSIC_FULL_SCORE - results[i] / 8;

		/* Rounding can leave a pattern slightly longer than 127. */
		results[i] = distance > 0 ? distance : 0;
	}
}
