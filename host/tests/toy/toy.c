/* A kernel that scores each pattern by the frame's one byte, and that some values of it make misbehave. */
#include "recogniser.h"

enum order { FAULT = 251, OVERFLOW, RUNAWAY, DAWDLE };

static uint8_t order;

__attribute__((noinline)) static uint32_t descend(uint32_t depth)
{
	volatile uint32_t frame[16];

	for (int i = 0; i < 16; i++) {
		frame[i] = depth;
	}
	return depth ? descend(depth - 1) + frame[3] : 0;
}

void recogniser_start(void)
{
#ifdef RESTART_AT_ONCE
	*(volatile uint32_t *)0xE000ED0C = 0x05FA0004;
	for (;;) {
	}
#endif
}

size_t recogniser_begin(unsigned rows, unsigned columns)
{
	return rows * columns;
}

void recogniser_take(const uint8_t *bytes, size_t count)
{
	if (count > 0) {
		order = bytes[0];
	}
}

void recogniser_prepare(void)
{
	for (volatile uint32_t left = order == DAWDLE ? 3000000 : 0; left > 0; left--) {
	}
}

void recogniser_score(unsigned group, int32_t *scores)
{
	if (group == 2 && order == FAULT) {
		__builtin_trap();
	}
	if (group == 2 && (order == OVERFLOW || order == RUNAWAY)) {
		descend(order == OVERFLOW ? 7 : ~0u);
	}
	scores[group] = order * (int32_t)(group + 1);
}

bool recogniser_settle(const int32_t *scores, struct verdict *verdict)
{
	(void)scores;
	(void)verdict;
	return true;
}
