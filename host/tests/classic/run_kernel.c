/* Scores the frames on standard input, and writes every pattern's score to standard output. */
#include <stdio.h>

#include "recogniser.h"

int main(void)
{
	static uint8_t frame[GALLERY_FRAME_SIDE * GALLERY_FRAME_SIDE];
	static int32_t scores[GALLERY_PATTERNS];

	while (fread(frame, sizeof(frame), 1, stdin) == 1) {
		recogniser_take(frame, recogniser_begin(GALLERY_FRAME_SIDE, GALLERY_FRAME_SIDE));
		recogniser_prepare();
		for (unsigned group = 0; group < GROUPS; group++) {
			recogniser_score(group, scores);
		}
		fwrite(scores, sizeof(scores), 1, stdout);
	}
	return 0;
}
