/* WiSARD. One halfword holds the same RAM cell of 16 discriminators, so one load asks them all. */
#include "bits/lane_counter.h"
#include "bits/runs.h"
#include "wisard/addresses.h"

#define SLAB_WIDTH 16

static struct addresses addresses[GROUPS];

static void start_run(unsigned group, unsigned number)
{
	addresses_start(&addresses[group], run_at(number).shape, &gallery_wires[gallery_wire_starts[number]]);
}

/* The addresses for each group's first run, which is usually its only one, are made as the frame arrives. */
size_t recogniser_begin(unsigned rows, unsigned columns)
{
	size_t size = canvas_begin(rows, columns);

	for (unsigned group = 0; group < GROUPS; group++) {
		if (first_run(group) < first_run(group + 1)) {
			start_run(group, first_run(group));
		}
	}
	return size;
}

void recogniser_take(const uint8_t *bytes, size_t count)
{
	if (canvas_take(bytes, count)) {
		for (unsigned group = 0; group < GROUPS; group++) {
			addresses_catch_up(&addresses[group]); /* an empty group's retina has no rows */
		}
	}
}

void recogniser_prepare(void)
{
}

ALWAYS_UNROLLED uint32_t read_node(const uint16_t *slab, const uint8_t *cells, unsigned node)
{
	return slab[node / NODES_IN_REACH * NODES_IN_REACH * NODE_CELLS + cells[node]];
}

ALWAYS_UNROLLED uint32_t read_two_nodes(const uint16_t *slab, const uint8_t *cells, unsigned node)
{
	return read_node(slab, cells, node) | read_node(slab, cells, node + 1) << 16;
}

static void count_fired(const uint16_t *slab, const struct addresses *own, uint32_t *fired)
{
	const uint8_t *end = own->cells + padded_node_count(own->shape);
	struct lane_counter counter = {{0}};

	for (const uint8_t *cells = own->cells; cells < end; cells += BLOCK_NODES) {
		uint32_t twos[4];

		UNROLL
		for (unsigned i = 0; i < 4; i++) {
			uint32_t first = read_two_nodes(slab, cells, 4 * i);
			uint32_t second = read_two_nodes(slab, cells, 4 * i + 2);

			twos[i] = add_two(&counter.planes[0], first, second);
		}
		lanes_add_four(&counter, 1, twos);
		slab += BLOCK_NODES * NODE_CELLS;
	}
	planes_to_digits(&counter);
	add_totals_of_16(&counter, fired);
}

/* A bit that the frame does not reach may have either value. A node with only such bits is left out. */
static uint32_t read_node_in_part(const uint16_t *slab, const struct addresses *own, unsigned node)
{
	const uint16_t *cell = &slab[node * NODE_CELLS + own->cells[node] % NODE_CELLS];
	unsigned open = ~own->known[node] & (NODE_CELLS - 1);
	uint32_t fired = *cell;

	if (own->known[node] == 0) {
		return 0;
	}
	for (unsigned guess = open; guess != 0; guess = (guess - 1) & open) {
		fired |= cell[guess];
	}
	return fired;
}

static void count_fired_in_part(const uint16_t *slab, const struct addresses *own, uint32_t *fired)
{
	struct lane_counter counter = {{0}};

	for (unsigned node = 0; node < padded_node_count(own->shape); node += 8) {
		uint32_t words[4] = {0};

		for (unsigned i = 0; i < 8; i++) {
			words[i / 2] = words[i / 2] << 16 | read_node_in_part(slab, own, node + i);
		}
		lanes_add_four(&counter, 0, words);
	}
	planes_to_digits(&counter);
	add_totals_of_16(&counter, fired);
}

static unsigned nodes_reached(const struct addresses *own)
{
	unsigned count = 0;

	if (canvas_covers(own->shape)) {
		return (own->shape.rows * own->shape.columns + GALLERY_TUPLE_BITS - 1) / GALLERY_TUPLE_BITS;
	}
	for (unsigned node = 0; node < padded_node_count(own->shape); node++) {
		count += own->known[node] != 0;
	}
	return count;
}

static void score_run(const struct addresses *own, const struct run *run, int32_t *scores)
{
	const uint16_t *slab = &gallery_slabs[run->table_start];
	unsigned nodes = nodes_reached(own);
	uint32_t fired[SLAB_WIDTH];

	for (unsigned k = 0; k < run->patterns; k++) {
		if (k % SLAB_WIDTH == 0) {
			__builtin_memset(fired, 0, sizeof(fired));
			(canvas_covers(run->shape) ? count_fired : count_fired_in_part)(slab, own, fired);
			slab += padded_node_count(run->shape) * NODE_CELLS;
		}
		scores[k] = share_as_score(fired[k % SLAB_WIDTH], nodes);
	}
}

void recogniser_score(unsigned group, int32_t *scores)
{
	scores += group_start(group);
	for (unsigned number = first_run(group); number < first_run(group + 1); number++) {
		struct run run = run_at(number);

		if (number > first_run(group)) {
			start_run(group, number);
			addresses_catch_up(&addresses[group]);
		}
		score_run(&addresses[group], &run, scores);
		scores += run.patterns;
	}
}

bool recogniser_settle(const int32_t *scores, struct verdict *verdict)
{
	(void)scores;
	(void)verdict;
	return true;
}
