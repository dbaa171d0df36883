/* The address that the frame puts on each RAM node of a retina. */
#ifndef FACEHIL_WISARD_ADDRESSES_H
#define FACEHIL_WISARD_ADDRESSES_H

#include "bits/canvas.h"

#define NODE_CELLS (1u << GALLERY_TUPLE_BITS)
#define BLOCK_NODES 16
/* A byte indexes the cells of this many nodes, so it has its node's place among them above the address. */
#define NODES_IN_REACH (NODE_CELLS < 16 ? BLOCK_NODES : 256 / NODE_CELLS)

struct addresses {
	struct shape shape;
	const uint16_t *wires;
	unsigned rows_done;
	uint8_t cells[GALLERY_MAX_NODES];
	uint8_t known[GALLERY_MAX_NODES]; /* the address bits that the frame reaches, unless it reaches all */
};

/* Including the empty ones that fill the last block. */
static inline unsigned padded_node_count(struct shape shape)
{
	unsigned block_pixels = BLOCK_NODES * GALLERY_TUPLE_BITS;

	return (shape.rows * shape.columns + block_pixels - 1) / block_pixels * BLOCK_NODES;
}

void addresses_start(struct addresses *addresses, struct shape shape, const uint16_t *wires);

/* Takes in the rows that the canvas has by now. */
void addresses_catch_up(struct addresses *addresses);

#endif
