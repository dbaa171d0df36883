/* Tracking and the stress rule. The twin is recognisers/cascade/tracks.py. */
#ifndef FACEHIL_CASCADE_STRESS_H
#define FACEHIL_CASCADE_STRESS_H

#include <stdbool.h>
#include <stdint.h>

#define DARK_BELOW 80

/* In the pixels of the camera's picture. Little-endian, as the chip is. */
struct face_box {
	uint16_t centre_x;
	uint16_t centre_y;
	uint16_t width;
	uint16_t height;
};

/* Takes in a frame. True if both it and its track's frame before it are under stress. */
bool stress_lasts(const struct face_box *box, bool is_dark);

#endif
