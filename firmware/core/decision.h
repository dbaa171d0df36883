/* From a whole frame to a verdict. Higher scores win, and a tie goes to the lowest pattern number. */
#ifndef FACEHIL_DECISION_H
#define FACEHIL_DECISION_H

#include "protocol.h"
#include "recogniser.h"

/* Each pattern's score in the latest decision. */
extern int32_t decision_scores[];

struct match decision_score_group(unsigned group);

/* `pose` is the group that VARIANT_ONE_POSE scans. */
void decision_make(enum variant variant, unsigned pose, struct verdict *verdict);

#endif
