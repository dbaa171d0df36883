#include "paper/view.h"

void view_start(struct view *view, struct shape shape, uint32_t fill)
{
	unsigned bits = shape.rows * shape.columns;
	uint32_t *word = view->tiles;

	view->shape = shape;
	view->fill = fill;
	view->rows_done = 0;
	view->tiles_done = 0;
	view->odd_pairs = 0;
	NO_UNROLL
	while (word < &view->tiles[bits / 32]) {
		*word++ = fill;
	}
	/* Patterns are padded with zeros too, so the padding never differs. */
	*word++ = fill & ~(UINT32_MAX >> bits % 32);
	NO_UNROLL
	while (word < &view->tiles[2 * GALLERY_MAX_TILES]) {
		*word++ = 0;
	}
}

static unsigned count_ones(uint32_t word)
{
	word -= word >> 1 & 0x55555555;
	return sum_of_nibbles((word & 0x33333333) + (word >> 2 & 0x33333333));
}

/* Puts `length` bits of the frame in place of the fill. */
static void place_bits(struct view *view, unsigned place, unsigned row, unsigned column, unsigned length)
{
	uint32_t *word = &view->tiles[place / 32];

	NO_UNROLL
	for (unsigned done = 0; done < length; done += 32, word++) {
		unsigned count = smaller(length - done, 32);
		uint32_t change = canvas_bits(row, column + done, count) ^ (view->fill & top_bits(count));

		word[0] ^= change >> place % 32;
		word[1] ^= change << 1 << (31 - place % 32);
	}
}

void view_catch_up(struct view *view)
{
	struct overlap rows = centre_scan(canvas.shape.rows, view->shape.rows);
	struct overlap columns = centre_scan(canvas.shape.columns, view->shape.columns);
	unsigned row = view->rows_done;
	unsigned place = (rows.in_pattern + row) * view->shape.columns + columns.in_pattern;

	NO_UNROLL
	for (; row < rows.length && rows.in_frame + row < canvas.rows_received; row++) {
		place_bits(view, place, rows.in_frame + row, columns.in_frame, columns.length);
		place += view->shape.columns;
	}
	view->rows_done = row;

	unsigned whole_tiles = row < rows.length ? place / TILE_BITS : tile_count(view->shape);

	NO_UNROLL
	for (; view->tiles_done < whole_tiles; view->tiles_done++) {
		uint32_t *tile = &view->tiles[2 * view->tiles_done];

		tile[1] ^= tile[0];
		view->odd_pairs += count_ones(tile[1]);
	}
}
