/* A run is the consecutive patterns of one group that have one shape. */
#ifndef FACEHIL_RUNS_H
#define FACEHIL_RUNS_H

#include "bits/bit_frame.h"
#include "recogniser.h"

#define RUN_FIELDS 4
#define RUNS (sizeof(gallery_runs) / sizeof(gallery_runs[0]) / RUN_FIELDS)

struct run {
	struct shape shape;
	unsigned patterns;
	unsigned table_start;
};

/* Runs are numbered group by group; first_run(GROUPS) is their count. */
static inline unsigned first_run(unsigned group)
{
	if (gallery_first_runs[group] > RUNS) {
		__builtin_unreachable(); /* or gcc warns of reading the second run of a gallery that has one */
	}
	return gallery_first_runs[group];
}

static inline struct run run_at(unsigned number)
{
	const uint32_t *fields = &gallery_runs[RUN_FIELDS * number];

	return (struct run){{(uint8_t)fields[0], (uint8_t)fields[1]}, fields[2], fields[3]};
}

#endif
