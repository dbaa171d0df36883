/* The best views seen so far, best first, with only so many of any one person. A tie goes to the lower view. */
#ifndef FACEHIL_ROBUST_SHORTLIST_H
#define FACEHIL_ROBUST_SHORTLIST_H

#include <stdint.h>

#include "gallery.h"

struct candidate {
	uint16_t view; /* twice the pattern, plus the side */
	uint16_t person;
	int32_t score;
};

struct shortlist {
	unsigned count, most, most_a_person;
	struct candidate entries[GALLERY_LONGEST_SHORTLIST];
};

static inline void shortlist_start(struct shortlist *list, unsigned most, unsigned most_a_person)
{
	list->count = 0;
	list->most = most;
	list->most_a_person = most_a_person;
}

/* A lower score cannot get in, so most views need not be offered. */
static inline int32_t shortlist_bar(const struct shortlist *list)
{
	return list->count == list->most ? list->entries[list->count - 1].score : INT32_MIN;
}

static inline void shortlist_offer(struct shortlist *list, struct candidate offer)
{
	struct candidate *place = list->entries, *end = place + list->count;
	unsigned same = 0;

	for (; place < end; place++) {
		if (offer.score > place->score || (offer.score == place->score && offer.view < place->view)) {
			break;
		}
		if (place->person == offer.person && ++same == list->most_a_person) {
			return;
		}
	}
	/* The rest move down, until one drops off the end or is its person's one too many. */
	for (uint16_t person = offer.person; place < end; place++) {
		struct candidate displaced = *place;

		*place = offer;
		offer = displaced;
		if (displaced.person == person && ++same == list->most_a_person) {
			return;
		}
	}
	if (list->count < list->most) {
		list->entries[list->count++] = offer;
	}
}

#endif
