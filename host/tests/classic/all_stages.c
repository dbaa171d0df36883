/* Every part in one image: a pattern's score is the sum of its three distances. */
#include "classic/grey_frame.h"
#include "classic/halve.h"
#include "classic/histograms.h"
#include "classic/subspace.h"

static const struct lbp_gallery histograms = LBP_GALLERY(lbph);
static const struct subspace spaces[] = {SUBSPACE(eigen), SUBSPACE(fisher)};
static uint8_t half[LBP_SIDE * LBP_SIDE], quarter[SUBSPACE_PIXELS];
static struct lbp_probe described;
static struct subspace_probe projected;
static int32_t distances[3][GALLERY_PATTERNS];

void recogniser_prepare(void)
{
	grey_halve(grey_frame, GALLERY_FRAME_SIDE, half);
	grey_halve(half, LBP_SIDE, quarter);
	lbp_describe(&histograms, half, &described);
	lbp_distances(&histograms, &described, 0, GALLERY_PATTERNS, distances[2]);
	for (unsigned i = 0; i < 2; i++) {
		subspace_project(&spaces[i], quarter, &projected);
		subspace_distances(&spaces[i], &projected, 0, GALLERY_PATTERNS, distances[i]);
	}
}

void recogniser_score(unsigned group, int32_t *scores)
{
	for (unsigned p = group_start(group); p < group_start(group + 1); p++) {
		scores[p] = distances[0][p] + distances[1][p] + distances[2][p];
	}
}
