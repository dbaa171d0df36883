/* Retrieval from a clustered gallery (Fachrurrozi et al. 2018): only the nearest clusters are searched. */
#include "classic/arithmetic.h"
#include "classic/grey_frame.h"
#include "classic/histograms.h"
#include "smaller.h"

#define CHOSEN INT32_MAX

/* The rows are the patterns, cluster by cluster, and then each cluster's centre. */
static const struct lbp_gallery gallery = LBP_GALLERY(lbp);
static struct lbp_probe probe;
static int32_t cluster_distances[GALLERY_CLUSTERS];

void recogniser_prepare(void)
{
	lbp_describe(&gallery, grey_frame, &probe);
	lbp_distances(&gallery, &probe, GALLERY_PATTERNS, GALLERY_CLUSTERS, cluster_distances);
	for (unsigned cluster = 0; cluster < GALLERY_CLUSTERS; cluster++) {
		cluster_distances[cluster] += gallery_cluster_handicaps[cluster];
	}
	for (unsigned chosen = 0; chosen < GALLERY_SEARCHED_CLUSTERS; chosen++) {
		unsigned nearest = 0;

		for (unsigned cluster = 1; cluster < GALLERY_CLUSTERS; cluster++) {
			if (cluster_distances[cluster] < cluster_distances[nearest]) {
				nearest = cluster;
			}
		}
		cluster_distances[nearest] = CHOSEN;
	}
}

void recogniser_score(unsigned group, int32_t *scores)
{
	unsigned first = group_start(group);
	unsigned group_end = group_start(group + 1);

	for (unsigned cluster = 0; first < group_end; cluster++) {
		unsigned end = smaller(gallery_cluster_ends[cluster], group_end);

		if (first < end && cluster_distances[cluster] == CHOSEN) {
			lbp_distances(&gallery, &probe, first, end - first, scores + first);
			distances_to_scores(scores + first, end - first);
			first = end;
		}
		while (first < end) {
			scores[first++] = UNSCORED;
		}
	}
}
