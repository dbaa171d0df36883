/* Decides on the frames on standard input, and writes each one's scores, confidence and detail. */
#include <stdio.h>

#include "decision.h"
#include "port.h"
#include "robust/learning.h"

unsigned recogniser_learnt_patterns;

const struct learnt_template *learning_template(unsigned index)
{
	(void)index;
	__builtin_trap();
}

unsigned learning_person(unsigned index)
{
	(void)index;
	__builtin_trap();
}

void port_score_in_threads(struct match best[GROUPS])
{
	for (unsigned group = GROUPS; group-- > 0;) {
		best[group] = decision_score_group(group);
	}
}

int main(void)
{
	uint8_t frame[sizeof(struct face)];
	struct verdict verdict;

	while (fread(frame, sizeof(frame), 1, stdin) == 1) {
		recogniser_take(frame, recogniser_begin(FACE_ROWS, FACE_COLUMNS));
		decision_make(VARIANT_THREE_THREADS, 0, &verdict);
		fwrite(decision_scores, sizeof(int32_t), GALLERY_PATTERNS, stdout);
		fwrite((int32_t[]){verdict.confidence, verdict.detail}, sizeof(int32_t), 2, stdout);
	}
	return 0;
}
