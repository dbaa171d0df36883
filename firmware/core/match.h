/* What each group of patterns answers with. It needs no gallery, so a port builds without one. */
#ifndef FACEHIL_MATCH_H
#define FACEHIL_MATCH_H

#include <stdint.h>

#define GROUPS 3
#define NO_PATTERN 0xFFFFu
#define UNSCORED INT32_MIN

struct match {
	uint16_t pattern;
	int32_t score;
};

#endif
