/* Classifies 8 x 8 pixel digits with emlearn. It has no protocol: facehil writes `pixels` and calls `classify`. */
#include <stdint.h>

#include "network.h"

#define CPACR (*(volatile uint32_t *)0xE000ED88)
#define CPACR_FPU_ON (15u << 20)

extern uint32_t data_start[], data_end[], data_image[], bss_start[], bss_end[], stack_top[];

float pixels[8][8], scores[10];

__attribute__((used, retain)) void classify(void)
{
	eml_net_predict_proba(&network, pixels[0], 64, scores, 10);
}

/* emlearn refers to it, and the image has no maths library. */
float tanhf(float x)
{
	return 1 - 2 / (expf(2 * x) + 1);
}

void reset(void)
{
	const uint32_t *from = data_image;

	CPACR |= CPACR_FPU_ON;
	for (volatile uint32_t *word = data_start; word < data_end; word++) {
		*word = *from++;
	}
	for (volatile uint32_t *word = bss_start; word < bss_end; word++) {
		*word = 0;
	}
	for (;;) {
		__asm__ volatile("wfi");
	}
}

void on_fault(void)
{
	for (;;) {
	}
}

__attribute__((used, section(".vectors"))) static const void *const vectors[] = {
	stack_top, reset, on_fault, on_fault,
};
