#include "subspace.h"

#include "arithmetic.h"

/* Times a pattern's length of 127, this is eight full scores. */
#define DIRECTION_LENGTH 2064

#if CLASSIC_TUNED

/* subspace_dots.S, which also explains the order of the vector. */
void subspace_dot_4(const int8_t *rows, unsigned stride, const int16_t *vector, unsigned length,
		    int32_t *results);

static inline unsigned slot(unsigned index)
{
	return (index & ~3u) | (index & 1) << 1 | (index >> 1 & 1);
}

static void dot_rows(const int8_t *rows, unsigned length, unsigned count, const int16_t *vector,
		     int32_t *results)
{
	if (count < 4) {
		for (unsigned row = 0; row < count; row++) {
			int32_t copies[4];

			subspace_dot_4(rows + row * length, 0, vector, length, copies);
			results[row] = copies[0];
		}
		return;
	}
	for (unsigned row = 0; row < count; row += 4) {
		/* The last four may overlap the four before. */
		unsigned first = row + 4 <= count ? row : count - 4;

		subspace_dot_4(rows + first * length, length, vector, length, results + first);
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
