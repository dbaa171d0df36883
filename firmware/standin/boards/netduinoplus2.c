/* QEMU's netduinoplus2, an STM32F405. Its RCC reads as zero, so a wait for a clock would never end. */
#include "../scheduler.h"

#define RESET_CLOCK_HZ 16000000u

uint32_t board_start(void)
{
	return RESET_CLOCK_HZ;
}
