#include "decision.h"

#include "port.h"

#define NO_MATCH ((struct match){NO_PATTERN, UNSCORED})

int32_t decision_scores[GALLERY_PATTERNS + GALLERY_LEARNABLE_PATTERNS];

struct match decision_score_group(unsigned group)
{
	struct match best = NO_MATCH;
	unsigned end = group_start(group + 1);

	recogniser_score(group, decision_scores);
	for (unsigned pattern = group_start(group); pattern < end; pattern++) {
		if (decision_scores[pattern] > best.score) {
			best = (struct match){(uint16_t)pattern, decision_scores[pattern]};
		}
	}
	return best;
}

static struct match skip_group(unsigned group)
{
	unsigned end = group_start(group + 1);

	for (unsigned pattern = group_start(group); pattern < end; pattern++) {
		decision_scores[pattern] = UNSCORED;
	}
	return NO_MATCH;
}

static void score_groups(enum variant variant, unsigned pose, struct match best[GROUPS])
{
	if (variant == VARIANT_THREE_THREADS) {
		port_score_in_threads(best);
		return;
	}
	for (unsigned group = 0; group < GROUPS; group++) {
		bool wanted = variant == VARIANT_ONE_THREAD || group == pose;

		best[group] = wanted ? decision_score_group(group) : skip_group(group);
	}
}

static void merge(struct verdict *verdict)
{
	verdict->winner = NO_MATCH;
	for (unsigned group = 0; group < GROUPS; group++) {
		if (verdict->groups[group].score > verdict->winner.score) {
			verdict->winner = verdict->groups[group];
		}
	}
	verdict->confidence = verdict->winner.score;
	verdict->detail = 0;
}

void decision_make(enum variant variant, unsigned pose, struct verdict *verdict)
{
	recogniser_prepare();
	do {
		score_groups(variant, pose, verdict->groups);
		merge(verdict);
	} while (!recogniser_settle(decision_scores, verdict));
}
