/* The frame of every classic recogniser: a square grey face, one byte a pixel, row by row. */
#ifndef FACEHIL_CLASSIC_GREY_FRAME_H
#define FACEHIL_CLASSIC_GREY_FRAME_H

#include "recogniser.h"

extern uint8_t grey_frame[GALLERY_FRAME_SIDE * GALLERY_FRAME_SIDE];

#endif
