/*
 * Three rounds, each a closer look at fewer views. A view is a pattern compared with the probe or with its
 * mirror image. host/facehil/recognisers/robust_matching.py is the twin, and supplies the constants.
 */
#include <string.h>

#include "blocks.h"
#include "learning.h"
#include "recogniser.h"
#include "shortlist.h"

/* How a gallery of up to so many patterns spends its cycles. */
struct plan {
	uint16_t most_patterns, glance_shifts, shortlist, finalists;
};

struct face robust_frame;

static size_t received_bytes;
static const struct plan *plan;
static enum { GLANCE, ROUGH_LOOK, CLOSE_LOOK } look;
static int16_t glances[SIDES * (GALLERY_PATTERNS + GALLERY_LEARNABLE_PATTERNS)];
static struct shortlist lists[2], *candidates = &lists[0];

size_t recogniser_begin(unsigned rows, unsigned columns)
{
	received_bytes = 0;
	return rows == FACE_ROWS && columns == FACE_COLUMNS ? sizeof(struct face) : 0;
}

void recogniser_take(const uint8_t *bytes, size_t count)
{
	memcpy((uint8_t *)&robust_frame + received_bytes, bytes, count);
	received_bytes += count;
}

void recogniser_prepare(void)
{
	for (plan = (const struct plan *)gallery_plans; plan->most_patterns < group_start(GROUPS);) {
		plan++;
	}
	look = GLANCE;
	blocks_prepare(&robust_frame);
}

/* Sets `perfect` to what the pattern scores with no miss. */
static const struct face *template_of(unsigned pattern, int32_t *perfect)
{
	if (pattern < GALLERY_PATTERNS) {
		*perfect = FULL_SCORE - gallery_handicaps[pattern];
		return (const struct face *)gallery_templates + pattern;
	}

	const struct learnt_template *learnt = learning_template(pattern - GALLERY_PATTERNS);

	*perfect = FULL_SCORE - learnt->handicap;
	return &learnt->face;
}

static uint16_t person_of(unsigned pattern)
{
	return pattern < GALLERY_PATTERNS ? gallery_person_of_pattern[pattern]
					  : GALLERY_PEOPLE + learning_person(pattern - GALLERY_PATTERNS);
}

static void glance_at(unsigned first, unsigned end, int32_t *scores)
{
	for (unsigned pattern = first; pattern < end; pattern++) {
		int32_t perfect;
		const struct face *template = template_of(pattern, &perfect);

		for (unsigned side = 0; side < SIDES; side++, perfect -= GALLERY_MIRROR_PENALTY) {
			glances[SIDES * pattern + side] =
				perfect - WORD_ROWS * blocks_rough_misses(template, side, plan->glance_shifts);
		}
		scores[pattern] = UNSCORED;
	}
}

void recogniser_score(unsigned group, int32_t *scores)
{
	unsigned first = group_start(group), end = group_start(group + 1);

	if (look == GLANCE) {
		glance_at(first, end, scores);
		return;
	}
	for (struct candidate *c = candidates->entries; c < candidates->entries + candidates->count; c++) {
		unsigned pattern = c->view / SIDES, side = c->view % SIDES;

		if (pattern < first || pattern >= end) {
			continue;
		}

		int32_t perfect;
		const struct face *template = template_of(pattern, &perfect);

		perfect -= side * GALLERY_MIRROR_PENALTY;
		if (look == ROUGH_LOOK) {
			c->score = perfect - WORD_ROWS * blocks_rough_misses(template, side, GALLERY_ROUGH_SHIFTS);
		} else {
			c->score = perfect - blocks_close_misses(template, side);
			scores[pattern] = c->score > scores[pattern] ? c->score : scores[pattern];
		}
	}
}

static void pick_from_glances(unsigned most, unsigned most_a_person)
{
	const unsigned views = SIDES * group_start(GROUPS);
	int32_t bar = INT32_MIN;

	shortlist_start(candidates, most, most_a_person);
	for (unsigned view = 0; view < views; view++) {
		if (glances[view] > bar) {
			shortlist_offer(candidates,
					(struct candidate){view, person_of(view / SIDES), glances[view]});
			bar = shortlist_bar(candidates);
		}
	}
}

static void narrow(unsigned most, unsigned most_a_person)
{
	const struct shortlist *wide = candidates;

	candidates = &lists[wide == &lists[0]];
	shortlist_start(candidates, most, most_a_person);
	for (unsigned i = 0; i < wide->count; i++) {
		shortlist_offer(candidates, wide->entries[i]);
	}
}

/* The winner's lead over the next people, for whom typical strangers stand in where they are too few. */
static int32_t lead_over_rivals(void)
{
	int32_t lead = 0;

	for (unsigned place = 1; place <= GALLERY_RIVALS; place++) {
		int32_t rival = place < candidates->count ? candidates->entries[place].score : INT32_MIN;

		lead += candidates->entries[0].score - (rival > GALLERY_RIVAL_FLOOR ? rival : GALLERY_RIVAL_FLOOR);
	}
	return lead;
}

bool recogniser_settle(const int32_t *scores, struct verdict *verdict)
{
	(void)scores;
	if (look == CLOSE_LOOK) {
		narrow(1 + GALLERY_RIVALS, 1);
		verdict->confidence = lead_over_rivals();
		verdict->detail = candidates->entries[0].view % SIDES;
		return true;
	}
	if (look == ROUGH_LOOK) {
		narrow(plan->finalists, GALLERY_FINALISTS_A_PERSON);
		look = CLOSE_LOOK;
	} else if (plan->shortlist > 0) {
		pick_from_glances(plan->shortlist, GALLERY_SHORTLIST_A_PERSON);
		look = ROUGH_LOOK;
	} else {
		pick_from_glances(plan->finalists, GALLERY_FINALISTS_A_PERSON);
		look = CLOSE_LOOK;
	}
	return false;
}
