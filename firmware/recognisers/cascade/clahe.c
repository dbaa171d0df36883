#include "cascade/light.h"

#define GRID 8
#define TILE_SIDE 13 /* OpenCV fills the last tiles by mirroring, which brings them no new grey level */
#define TILE_PIXELS (TILE_SIDE * TILE_SIDE)
#define TO_CENTRE (TILE_SIDE / 2 + 1)
#define LEVELS 256
#define FULL_WEIGHT (2 * TILE_SIDE)
#define SCALE_SHIFT 23
#define HALF_LEVEL (1u << (SCALE_SHIFT - 1))
#define SCALE ((255u << SCALE_SHIFT) / (TILE_PIXELS * FULL_WEIGHT * FULL_WEIGHT))

/* For each grey level, how many of the tile's clipped pixels are no brighter. */
union ranks {
	uint8_t of_level[LEVELS];
	uint32_t fours[LEVELS / 4];
};

/* Two rows of tiles: an even one and an odd one. */
static union ranks tiles[GRID][2];

static unsigned inside(unsigned place)
{
	return place < FACE_SIDE ? place : FACE_SIDE;
}

/* The limit comes to 2.0 * 169 / 256, which rounds down to one pixel a grey level. */
static void rank_tile(const uint8_t *corner, unsigned rows, unsigned columns, union ranks *ranks)
{
	uint32_t kept = 0, before = 0;

	for (unsigned i = 0; i < LEVELS / 4; i++) {
		ranks->fours[i] = 0;
	}
	for (unsigned y = 0; y < rows; y++) {
#pragma GCC unroll 13
		for (unsigned x = 0; x < TILE_SIDE; x++) {
			if (x < FACE_SIDE % TILE_SIDE || columns == TILE_SIDE) {
				ranks->of_level[corner[y * FACE_SIDE + x]] = 1;
			}
		}
	}
	for (unsigned i = 0; i < LEVELS / 4; i++) {
		kept += ranks->fours[i];
	}

	/* This product's byte k is the sum of the bytes up to k. No sum passes 169, so none spills over. */
	unsigned excess = TILE_PIXELS - (kept * 0x01010101 >> 24);

	for (unsigned i = 0, step = excess ? LEVELS / excess : 0; i < excess; i++) {
		ranks->of_level[i * step]++;
	}
	for (unsigned i = 0; i < LEVELS / 4; i++) {
		ranks->fours[i] = (ranks->fours[i] + before) * 0x01010101;
		before = ranks->fours[i] >> 24;
	}
}

/* Each pixel becomes a blend of its ranks in the tiles of two columns. `across` weighs the right one. */
static inline __attribute__((always_inline)) void blend(uint8_t *pixels, unsigned count, unsigned column,
							unsigned across, unsigned step, uint32_t odd_scale)
{
	const uint8_t *ranks = (const uint8_t *)&tiles + column * sizeof(tiles[0]);
	uint32_t even_scale = FULL_WEIGHT * SCALE - odd_scale;

#pragma GCC unroll 13
	for (unsigned x = 0; x < count; x++, across += step) {
		const uint8_t *rank = ranks + pixels[x];
		uint32_t even = rank[0] * (FULL_WEIGHT - across) + rank[2 * LEVELS] * across;
		uint32_t odd = rank[LEVELS] * (FULL_WEIGHT - across) + rank[3 * LEVELS] * across;

		pixels[x] = (uint8_t)((even * even_scale + odd * odd_scale + HALF_LEVEL) >> SCALE_SHIFT);
	}
}

/* Outside the outermost tiles' centres, those tiles have all the weight. */
static void blend_row(uint8_t *row, unsigned odd_weight)
{
	blend(row, TO_CENTRE, 0, 0, 0, odd_weight * SCALE);
	row += TO_CENTRE;
#pragma GCC unroll 1
	for (unsigned column = 0; column < GRID - 1; column++, row += TILE_SIDE) {
		blend(row, TILE_SIDE, column, 1, 2, odd_weight * SCALE);
	}
	blend(row, (FACE_SIDE - TO_CENTRE) % TILE_SIDE, GRID - 2, FULL_WEIGHT, 0, odd_weight * SCALE);
}

void clahe_equalise(uint8_t grey[FACE_SIDE * FACE_SIDE])
{
	unsigned y = 0;

	/* A row of tiles is ranked before any of its pixels changes, since blending stops at its centre. */
	for (unsigned next = 0; next <= GRID; next++) {
		unsigned top = next * TILE_SIDE;

		for (unsigned left = 0; next < GRID && left < FACE_SIDE; left += TILE_SIDE) {
			rank_tile(&grey[top * FACE_SIDE + left], inside(top + TILE_SIDE) - top,
				  inside(left + TILE_SIDE) - left, &tiles[left / TILE_SIDE][next % 2]);
		}
		for (; y < inside(top + TO_CENTRE); y++) {
			unsigned past_centre = (2 * y + TILE_SIDE) % FULL_WEIGHT;
			unsigned down = next == 0 ? FULL_WEIGHT : next == GRID ? 0 : past_centre;

			blend_row(&grey[y * FACE_SIDE], next % 2 ? down : FULL_WEIGHT - down);
		}
	}
}
