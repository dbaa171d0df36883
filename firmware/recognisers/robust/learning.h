/* The patterns learnt on the device. They are numbered after the built-in ones, in the last group. */
#ifndef FACEHIL_ROBUST_LEARNING_H
#define FACEHIL_ROBUST_LEARNING_H

#include "blocks.h"

struct learnt_template {
	struct face face;
	int32_t handicap;
};

/* The last frame: a probe, or what a command carries. */
extern struct face robust_frame;

const struct learnt_template *learning_template(unsigned index);

/* The index of the person's first learnt template. */
unsigned learning_person(unsigned index);

#endif
