/* Eigenfaces and Fisherfaces differ only in the basis that the host learns. */
#include "classic/arithmetic.h"
#include "classic/grey_frame.h"
#include "classic/subspace.h"

static const struct subspace space = SUBSPACE(subspace);
static struct subspace_probe probe;

void recogniser_prepare(void)
{
	subspace_project(&space, grey_frame, &probe);
}

void recogniser_score(unsigned group, int32_t *scores)
{
	unsigned first = group_start(group);
	unsigned count = group_start(group + 1) - first;

	subspace_distances(&space, &probe, first, count, scores + first);
	distances_to_scores(scores + first, count);
}
