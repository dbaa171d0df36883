#ifndef FACEHIL_CLASSIC_HALVE_H
#define FACEHIL_CLASSIC_HALVE_H

#include <stdint.h>

/* Each pixel of `half` becomes the rounded mean of 2x2 pixels of the square `grey`, whose side is even. */
void grey_halve(const uint8_t *grey, unsigned side, uint8_t *half);

#endif
