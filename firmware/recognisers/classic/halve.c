#include "halve.h"

#include "arithmetic.h"

void grey_halve(const uint8_t *grey, unsigned side, uint8_t *half)
{
	for (unsigned y = 0; y < side; y += 2) {
		const uint8_t *upper = grey + y * side;
		const uint8_t *lower = upper + side;
		unsigned x = 0;

#if CLASSIC_TUNED
		for (; x + 4 <= side; x += 4) {
			uint32_t above = load_word(upper + x);
			uint32_t below = load_word(lower + x);
			uint32_t sums = __uxtab16(__uxtab16(0x00020002, above), below);

			sums = __uxtab16(__uxtab16(sums, above >> 8), below >> 8);
			*half++ = (uint8_t)(sums >> 2);
			*half++ = (uint8_t)(sums >> 18);
		}
#endif
		for (; x < side; x += 2) {
			*half++ = (uint8_t)((upper[x] + upper[x + 1] + lower[x] + lower[x + 1] + 2) / 4);
		}
	}
}
