/*
 * Compares a view with a slab of 16, 4 or 1 patterns.
 *
 * Bits are taken in pairs, and a pair is odd when its two bits differ. Two pairs that are both odd or both even
 * differ in 0 or 2 bits, and any others in exactly 1. The table holds (second, odd) in place of each pair. With
 *
 *     mark = ((pattern's second ^ view's first) & ~(pattern's odd ^ view's odd)) ^ view's odd,
 *     differing bits = 2 × marks + the pattern's odd pairs - the view's odd pairs,
 *
 * so there are half as many bits to count. Lane l of every table word belongs to pattern l % width. A tile has
 * `width` pairs of table words, and pair j meets the view's tile turned right by j bits.
 */
#ifndef FACEHIL_PAPER_SLAB_H
#define FACEHIL_PAPER_SLAB_H

#include "recogniser.h"

#define BLOCK_WORDS 32 /* of the table; they give 16 words of marks */

struct slab_scratch {
	uint32_t sixteens[GALLERY_MAX_BLOCKS + 3];
};

/* Adds to marks[k] for each pattern k of the slab. */
void slab_add_marks(unsigned width, const uint32_t *table, unsigned blocks, const uint32_t *tiles,
		    struct slab_scratch *scratch, uint32_t *marks);

#endif
