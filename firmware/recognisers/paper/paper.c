/* The paper's recogniser, tuned: every score is exact, and takes the same time whatever the frame shows. */
#include "bits/runs.h"
#include "paper/slab.h"
#include "paper/view.h"

static struct workspace {
	struct view view;
	struct slab_scratch scratch;
} workspaces[GROUPS];

/* The view for each group's first run, which is usually its only one, is made as the frame arrives. */
size_t recogniser_begin(unsigned rows, unsigned columns)
{
	NO_UNROLL
	for (unsigned group = 0; group < GROUPS; group++) {
		if (first_run(group) < first_run(group + 1)) {
			view_start(&workspaces[group].view, run_at(first_run(group)).shape, 0);
		}
	}
	return canvas_begin(rows, columns);
}

void recogniser_take(const uint8_t *bytes, size_t count)
{
	if (canvas_take(bytes, count)) {
		for (unsigned group = 0; group < GROUPS; group++) {
			view_catch_up(&workspaces[group].view); /* an empty group's view has no rows */
		}
	}
}

void recogniser_prepare(void)
{
}

static void remake_view(struct view *view, struct shape shape, uint32_t fill)
{
	view_start(view, shape, fill);
	view_catch_up(view);
}

/* Adds to marks[k] the marks between the view and pattern k of the run. */
static __attribute__((noinline)) void add_marks(struct workspace *own, const struct run *run, uint32_t *marks)
{
	const uint32_t *table = &gallery_slabs[run->table_start];

	NO_UNROLL
	for (unsigned left = run->patterns, width; left > 0; left -= width) {
		width = left >= 16 ? 16 : left >= 4 ? 4 : 1;

		unsigned blocks = (2 * tile_count(run->shape) * width + BLOCK_WORDS - 1) / BLOCK_WORDS;

		slab_add_marks(width, table, blocks, own->view.tiles, &own->scratch, marks);
		table += blocks * BLOCK_WORDS;
		marks += width;
	}
}

static void score_run(struct workspace *own, const struct run *run, const uint16_t *odd_pairs,
		      int32_t *scores)
{
	unsigned overlap = centre_scan(canvas.shape.rows, run->shape.rows).length *
			   centre_scan(canvas.shape.columns, run->shape.columns).length;
	unsigned outside = run->shape.rows * run->shape.columns - overlap;
	uint32_t *marks = (uint32_t *)scores;
	unsigned surplus = own->view.odd_pairs;
	unsigned mark_weight = 2;

	__builtin_memset(marks, 0, run->patterns * sizeof(*marks));
	add_marks(own, run, marks);
	if (outside > 0) {
		/* A bit that the frame does not reach differs from just one of the two fills: take their mean. */
		remake_view(&own->view, run->shape, UINT32_MAX);
		add_marks(own, run, marks);
		surplus = (surplus + own->view.odd_pairs + outside) / 2;
		mark_weight = 1;
	}
	NO_UNROLL
	for (unsigned k = 0; k < run->patterns; k++) {
		unsigned differing = mark_weight * marks[k] + odd_pairs[k] - surplus;

		scores[k] = share_as_score(overlap - differing, overlap);
	}
}

void recogniser_score(unsigned group, int32_t *scores)
{
	struct workspace *own = &workspaces[group];
	unsigned first = group_start(group);

	for (unsigned number = first_run(group); number < first_run(group + 1); number++) {
		struct run run = run_at(number);

		if (number > first_run(group)) {
			remake_view(&own->view, run.shape, 0);
		}
		score_run(own, &run, &gallery_odd_pairs[first], &scores[first]);
		first += run.patterns;
	}
}

bool recogniser_settle(const int32_t *scores, struct verdict *verdict)
{
	(void)scores;
	(void)verdict;
	return true;
}
