/* Integer helpers that the classic kernels share, and the switch between their plain and tuned loops. */
#ifndef FACEHIL_CLASSIC_ARITHMETIC_H
#define FACEHIL_CLASSIC_ARITHMETIC_H

#include <stdint.h>

/* Host builds take the plain loops. FACEHIL_PLAIN_C selects them on the chip too, to measure the gain. */
#if defined(__ARM_FEATURE_DSP) && !defined(FACEHIL_PLAIN_C)
#define CLASSIC_TUNED 1
#include <arm_acle.h>
#else
#define CLASSIC_TUNED 0
#endif

/* The score of a perfect match, and the distance between unrelated vectors. */
#define CLASSIC_FULL_SCORE 32768

/* The Cortex-M4 loads a word from any address, so this is one instruction. */
static inline uint32_t load_word(const void *from)
{
	uint32_t word;

	__builtin_memcpy(&word, from, sizeof(word));
	return word;
}

static inline uint32_t floor_root(uint32_t square)
{
	uint32_t root = 0;

	for (uint32_t bit = 1u << 15; bit != 0; bit >>= 1) {
		if ((root | bit) * (root | bit) <= square) {
			root |= bit;
		}
	}
	return root;
}

static inline void distances_to_scores(int32_t *values, unsigned count)
{
	for (unsigned i = 0; i < count; i++) {
		values[i] = CLASSIC_FULL_SCORE - values[i];
	}
}

#endif
