/* The paper's method written the obvious way: the yardstick that the tuned kernel is measured against. */
#include "bits/bit_frame.h"
#include "recogniser.h"

static struct shape frame_shape;
static uint8_t frame[MAX_SIDE * MAX_SIDE / 8];
static size_t received_bytes;

size_t recogniser_begin(unsigned rows, unsigned columns)
{
	frame_shape = (struct shape){(uint8_t)rows, (uint8_t)columns};
	received_bytes = 0;
	return bit_frame_bytes(rows, columns);
}

void recogniser_take(const uint8_t *bytes, size_t count)
{
	while (count--) {
		frame[received_bytes++] = *bytes++;
	}
}

void recogniser_prepare(void)
{
}

static unsigned pixel(const uint8_t *bits, unsigned index)
{
	return bits[index / 8] >> (7 - index % 8) & 1;
}

static int32_t score_pattern(const uint8_t *bits, struct shape shape)
{
	struct overlap rows = centre_scan(frame_shape.rows, shape.rows);
	struct overlap columns = centre_scan(frame_shape.columns, shape.columns);
	unsigned agreeing = 0;

	for (unsigned row = 0; row < rows.length; row++) {
		unsigned in_frame = (rows.in_frame + row) * frame_shape.columns + columns.in_frame;
		unsigned in_pattern = (rows.in_pattern + row) * shape.columns + columns.in_pattern;

		for (unsigned column = 0; column < columns.length; column++) {
			agreeing += pixel(frame, in_frame + column) == pixel(bits, in_pattern + column);
		}
	}
	return share_as_score(agreeing, rows.length * columns.length);
}

void recogniser_score(unsigned group, int32_t *scores)
{
	const uint8_t *bits = gallery_bits;

	for (unsigned pattern = 0; pattern < group_start(group + 1); pattern++) {
		struct shape shape = {gallery_shapes[2 * pattern], gallery_shapes[2 * pattern + 1]};

		if (pattern >= group_start(group)) {
			scores[pattern] = score_pattern(bits, shape);
		}
		bits += bit_frame_bytes(shape.rows, shape.columns);
	}
}

bool recogniser_settle(const int32_t *scores, struct verdict *verdict)
{
	(void)scores;
	(void)verdict;
	return true;
}
