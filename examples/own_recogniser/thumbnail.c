/* The kernel of thumbnail.py. Its scores must equal that file's, bit for bit. */
#include <string.h>

#include "recogniser.h"

#define PIXELS (GALLERY_SIDE * GALLERY_SIDE)

static uint8_t probe[PIXELS];
static size_t received_bytes;

size_t recogniser_begin(unsigned rows, unsigned columns)
{
	received_bytes = 0;
	return rows == GALLERY_SIDE && columns == GALLERY_SIDE ? PIXELS : 0;
}

void recogniser_take(const uint8_t *bytes, size_t count)
{
	memcpy(probe + received_bytes, bytes, count);
	received_bytes += count;
}

void recogniser_prepare(void)
{
}

void recogniser_score(unsigned group, int32_t *scores)
{
	for (unsigned pattern = group_start(group); pattern < group_start(group + 1); pattern++) {
		const uint8_t *enrolled = &gallery_thumbnails[pattern * PIXELS];
		int32_t distance = 0;

		for (unsigned i = 0; i < PIXELS; i++) {
			distance += __builtin_abs(enrolled[i] - probe[i]);
		}
		scores[pattern] = 255 * PIXELS - distance;
	}
}

bool recogniser_settle(const int32_t *scores, struct verdict *verdict)
{
	(void)scores;
	(void)verdict;
	return true;
}
