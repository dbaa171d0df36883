/*
 * What a recogniser's kernel supplies. One kernel is linked into each image.
 *
 * Kernels use no heap and no RTOS or chip header, so they also build on the host under sanitizers.
 */
#ifndef FACEHIL_RECOGNISER_H
#define FACEHIL_RECOGNISER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Generated. It has the recogniser's own tables, and GALLERY_PATTERNS, GALLERY_PEOPLE, GALLERY_THRESHOLD,
 * GALLERY_FRONT_PATTERNS, GALLERY_LEFT_PATTERNS and GALLERY_RIGHT_PATTERNS.
 */
#include "gallery.h"
#include "match.h"

struct verdict {
	struct match winner;
	struct match groups[GROUPS];
	int32_t confidence;
	uint8_t detail;
};

/* A kernel that learns on the device says how many patterns it may add. They extend the last group. */
#ifdef GALLERY_LEARNABLE_PATTERNS
extern unsigned recogniser_learnt_patterns;
#else
#define GALLERY_LEARNABLE_PATTERNS 0
#define recogniser_learnt_patterns 0
#endif

/* Patterns are numbered group by group; group_start(GROUPS) is their count. */
static inline unsigned group_start(unsigned group)
{
	return (group > 0 ? GALLERY_FRONT_PATTERNS : 0) + (group > 1 ? GALLERY_LEFT_PATTERNS : 0) +
	       (group > 2 ? GALLERY_RIGHT_PATTERNS + recogniser_learnt_patterns : 0);
}

/*
 * A frame begins. Returns how many data bytes such a frame has, or 0 to refuse the shape.
 * The frame may still turn out damaged, so neither this nor recogniser_take changes lasting state.
 */
size_t recogniser_begin(unsigned rows, unsigned columns);

/*
 * The next bytes of the frame, in pieces of any size, and never more in all than recogniser_begin asked for.
 * Unpack them here, within the time that they took to arrive, but compare nothing with the gallery yet.
 */
void recogniser_take(const uint8_t *bytes, size_t count);

/* The frame is whole and its checksum holds. Runs once a decision, before any scoring. */
void recogniser_prepare(void);

/*
 * Writes scores[p] for every pattern p of the group: higher is better, UNSCORED where it did not look.
 * The three groups run in threads of their own, so they share no scratch memory.
 */
void recogniser_score(unsigned group, int32_t *scores);

/*
 * All groups have answered. The verdict holds the best matches, the winner's score as its confidence and a
 * detail of 0; the kernel may change those two. Returning false has the groups scored again, which is how a
 * kernel refines a shortlist or moves to its next stage.
 */
bool recogniser_settle(const int32_t *scores, struct verdict *verdict);

/* Optional. Runs once after reset, in the main thread. */
void recogniser_start(void);

/* Optional. False has VARIANT_ONE_POSE refused, for a kernel that settles on the work of every group. */
bool recogniser_can_skip_groups(void);

/*
 * Optional: requests of the recogniser's own, such as learning a face. If one carries a frame, that has gone
 * through recogniser_take. Returns a value for the reply, or an enum protocol_error negated.
 */
int32_t recogniser_command(unsigned type, uint32_t argument, bool has_frame);

/* Optional: adds to the reply to such a request with reply_put. It runs again if the request is repeated. */
void recogniser_extend_reply(unsigned type, uint32_t argument);

#endif
