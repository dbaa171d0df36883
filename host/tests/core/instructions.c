/* Runs each case of cases.bin on the process stack, and keeps the state that it leaves at its SVC or fault. */
#include "twin.h"

#define WINDOW ((uint32_t *)0x20020000) /* what the loads and stores reach */
#define WINDOW_WORDS 96
#define RESULTS ((struct result *)0x20030000)

struct state {
	uint32_t r4_to_r11[8], s[32], fpscr, sp, frame[8];
};
struct test_case {
	struct state state;
	uint16_t code[16];
};
struct result {
	struct state state;
	uint32_t exception, cfsr, memory;
};

__asm__(".section .cases, \"ax\"\n cases: .incbin \"cases.bin\"\n cases_end:\n .text");
extern const struct test_case cases[], cases_end[];
struct state left;
static uint32_t begun;

const struct state *next_case(uint32_t exception)
{
	if (begun) {
		struct result *result = &RESULTS[begun - 1];
		for (unsigned word = 0; word < 42; word++) {
			((volatile uint32_t *)result)[word] = ((uint32_t *)&left)[word];
		}
		for (int word = 0; word < 8; word++) {
			result->state.frame[word] = WORD(left.sp + 4 * word);
		}
		result->exception = exception;
		CFSR = result->cfsr = CFSR;
		result->memory = 0;
		for (int word = 0; word < WINDOW_WORDS; word++) {
			result->memory = result->memory * 0x01000193 + WINDOW[word];
		}
	}
	if (&cases[begun] == cases_end) {
		finish();
	}
	const struct state *state = &cases[begun++].state;
	for (int word = 0; word < WINDOW_WORDS; word++) {
		WINDOW[word] = (begun + word) * 0x9E3779B1;
	}
	for (int word = 0; word < 8; word++) {
		WORD(state->sp + 4 * word) = state->frame[word];
	}
	return state;
}

__attribute__((naked)) void on_exception(void)
{
	__asm__("ldr r0, =left\n stm r0!, {r4-r11}\n vstm r0!, {s0-s31}\n vmrs r1, fpscr\n mrs r2, psp\n stm r0!, {r1, r2}\n"
		"mrs r0, ipsr\n bl next_case\n"
		"ldm r0!, {r4-r11}\n vldm r0!, {s0-s31}\n ldm r0!, {r1, r2}\n vmsr fpscr, r1\n msr psp, r2\n"
		"mvn lr, #2\n bx lr");
}

int main(void)
{
	FPCCR = 0; /* so that exceptions leave the FPU alone */
	__asm__ volatile("svc 0");
}
