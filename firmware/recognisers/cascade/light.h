/* Evening out the light. The twins are in recognisers/cascade/light.py. */
#ifndef FACEHIL_CASCADE_LIGHT_H
#define FACEHIL_CASCADE_LIGHT_H

#include <stdint.h>

#define FACE_SIDE 100
#define HALF_SIDE (FACE_SIDE / 2)
#define RELIEF_SIDE (HALF_SIDE / 2)

/* CLAHE with a clip limit of 2.0 on 8x8 tiles, in place. */
void clahe_equalise(uint8_t grey[FACE_SIDE * FACE_SIDE]);

/* At half the size: how far each pixel stands out from its column, against the contrast about it. */
void relief_of(const uint8_t half[HALF_SIDE * HALF_SIDE], uint8_t relief[RELIEF_SIDE * RELIEF_SIDE]);

#endif
