/* The few library functions that compilers and kernels call. */
#include <stdint.h>
#include <string.h>

#include "../core/unroll.h"

#undef memcpy
#undef memset

/* The M4 loads and stores words at any address. */
typedef uint32_t __attribute__((may_alias, aligned(1))) any_word;

void *memcpy(void *restrict to, const void *restrict from, size_t count)
{
	uint8_t *out = to;
	const uint8_t *in = from;

	for (; count >= 4; count -= 4, out += 4, in += 4) {
		*(any_word *)out = *(const any_word *)in;
	}
	NO_UNROLL
	while (count-- > 0) {
		*out++ = *in++;
	}
	return to;
}

void *memmove(void *to, const void *from, size_t count)
{
	uint8_t *out = to;
	const uint8_t *in = from;

	for (size_t done = 0; done < count; done++) {
		size_t at = out < in ? done : count - 1 - done;

		out[at] = in[at];
	}
	return to;
}

void *memset(void *to, int value, size_t count)
{
	uint8_t *out = to;

	for (; count >= 4; count -= 4, out += 4) {
		*(any_word *)out = (uint8_t)value * 0x01010101u;
	}
	NO_UNROLL
	while (count-- > 0) {
		*out++ = (uint8_t)value;
	}
	return to;
}

int memcmp(const void *a, const void *b, size_t count)
{
	const uint8_t *first = a, *second = b;

	for (size_t i = 0; i < count; i++) {
		if (first[i] != second[i]) {
			return first[i] - second[i];
		}
	}
	return 0;
}
