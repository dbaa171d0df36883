/* The cosine between L2-normalised LBP histograms (Nastiti et al. 2026). */
#include "classic/arithmetic.h"
#include "classic/grey_frame.h"
#include "classic/histograms.h"

static const struct lbp_gallery gallery = LBP_GALLERY(lbp);
static struct lbp_probe probe;
static uint32_t probe_scale; /* 2^22 over the length, as in gallery_scales */

void recogniser_prepare(void)
{
	lbp_describe(&gallery, grey_frame, &probe);
	probe_scale = (1u << 30) / (floor_root(probe.energy << 16) + 1);
}

void recogniser_score(unsigned group, int32_t *scores)
{
	unsigned first = group_start(group);
	unsigned end = group_start(group + 1);

	lbp_dots(&gallery, &probe, first, end - first, scores + first);
	for (unsigned pattern = first; pattern < end; pattern++) {
		uint32_t projection = (uint32_t)scores[pattern] * gallery_scales[pattern];

		scores[pattern] = (int32_t)((uint64_t)projection * probe_scale >> 29);
	}
}
