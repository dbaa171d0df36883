/* LBPH: the nearest enrolled face by the distance between LBP histograms. */
#include "classic/arithmetic.h"
#include "classic/grey_frame.h"
#include "classic/histograms.h"

static const struct lbp_gallery gallery = LBP_GALLERY(lbp);
static struct lbp_probe probe;

void recogniser_prepare(void)
{
	lbp_describe(&gallery, grey_frame, &probe);
}

void recogniser_score(unsigned group, int32_t *scores)
{
	unsigned first = group_start(group);
	unsigned count = group_start(group + 1) - first;

	lbp_distances(&gallery, &probe, first, count, scores + first);
	distances_to_scores(scores + first, count);
}
