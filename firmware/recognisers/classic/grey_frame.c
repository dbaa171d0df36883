#include "grey_frame.h"

_Alignas(4) uint8_t grey_frame[GALLERY_FRAME_SIDE * GALLERY_FRAME_SIDE];
static size_t received_bytes;

size_t recogniser_begin(unsigned rows, unsigned columns)
{
	received_bytes = 0;
	return rows == GALLERY_FRAME_SIDE && columns == GALLERY_FRAME_SIDE ? sizeof(grey_frame) : 0;
}

void recogniser_take(const uint8_t *bytes, size_t count)
{
	__builtin_memcpy(grey_frame + received_bytes, bytes, count);
	received_bytes += count;
}
