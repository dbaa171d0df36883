#include "cascade/stress.h"

#define CELL_PIXELS 20u
#define REMEMBERED_FRAMES 16u
#define LEAST_ASPECT_PERCENT 80
#define MOST_ASPECT_PERCENT 135

/* A track is a cell of the grid. It remembers only stress, so no name passes from face to face. */
static struct sighting {
	uint32_t track;
	bool stressed;
} recent[REMEMBERED_FRAMES];
static unsigned frames_seen;

static bool was_stressed(uint32_t track)
{
	for (unsigned age = 1; age <= REMEMBERED_FRAMES; age++) {
		const struct sighting *earlier = &recent[(frames_seen - age) % REMEMBERED_FRAMES];

		if (earlier->track == track) {
			return earlier->stressed;
		}
	}
	return false;
}

bool stress_lasts(const struct face_box *box, bool is_dark)
{
	uint32_t track = box->centre_y / CELL_PIXELS << 16 | box->centre_x / CELL_PIXELS;
	bool stressed = is_dark || 100 * box->width < LEAST_ASPECT_PERCENT * box->height ||
			100 * box->width > MOST_ASPECT_PERCENT * box->height;
	bool lasts = stressed && was_stressed(track);

	recent[frames_seen++ % REMEMBERED_FRAMES] = (struct sighting){track, stressed};
	return lasts;
}
