#include "paper/slab.h"

#include "bits/lane_counter.h"

#if defined(__ARM_FEATURE_DSP)

/* In blocks.S. They leave the four low planes of the count, and for each block a word of carries from them. */
typedef void block_counter(const uint32_t *table, const uint32_t *tiles, unsigned blocks, uint32_t *sixteens,
			   uint32_t low_planes[4]);
block_counter count_blocks_16, count_blocks_4, count_blocks_1;

ALWAYS_UNROLLED struct lane_counter count_lanes(unsigned width, const uint32_t *table, unsigned blocks,
						const uint32_t *tiles, uint32_t *sixteens)
{
	uint32_t low[4];

	/* The linker drops a loop that the gallery has no slab for. */
	if (GALLERY_LEAST_WIDTH == 16 || width == 16) {
		count_blocks_16(table, tiles, blocks, sixteens, low);
	} else if (GALLERY_LEAST_WIDTH == 4 || width == 4) {
		count_blocks_4(table, tiles, blocks, sixteens, low);
	} else {
		count_blocks_1(table, tiles, blocks, sixteens, low);
	}

	struct lane_counter counter = {{low[0], low[1], low[2], low[3]}};
	uint32_t *end = sixteens + blocks;

	end[0] = end[1] = end[2] = 0;
	NO_UNROLL
	for (; sixteens < end; sixteens += 4) {
		lanes_add_four(&counter, 4, sixteens);
	}
	return counter;
}

#else

static uint32_t turned(uint32_t word, unsigned bits)
{
	return word >> bits | word << (-bits % 32);
}

static struct lane_counter count_lanes(unsigned width, const uint32_t *table, unsigned blocks,
				       const uint32_t *tiles, uint32_t *sixteens)
{
	struct lane_counter counter = {{0}};
	uint32_t marks[4];

	(void)sixteens;
	for (unsigned i = 0; i < blocks * BLOCK_WORDS / 2; i++, table += 2) {
		uint32_t first = turned(tiles[i / width * 2], i % width);
		uint32_t odd = turned(tiles[i / width * 2 + 1], i % width);

		marks[i % 4] = ((table[0] ^ first) & ~(table[1] ^ odd)) ^ odd;
		if (i % 4 == 3) {
			lanes_add_four(&counter, 0, marks);
		}
	}
	return counter;
}

#endif

void slab_add_marks(unsigned width, const uint32_t *table, unsigned blocks, const uint32_t *tiles,
		    struct slab_scratch *scratch, uint32_t *marks)
{
	struct lane_counter counter = count_lanes(width, table, blocks, tiles, scratch->sixteens);

	planes_to_digits(&counter);
	if (width == 16) {
		add_totals_of_16(&counter, marks);
		return;
	}
	NO_UNROLL
	for (unsigned lane = 0; lane < 4; lane++) {
		marks[lane & (width - 1)] += total_of_every_fourth(&counter, lane);
	}
}
