#include "blocks.h"

#include "gallery.h"

#define PADDED_ROWS    (WORD_ROWS + 2 * GALLERY_REACH_ROWS)
#define PADDED_COLUMNS (FACE_COLUMNS + 2 * GALLERY_REACH_COLUMNS)

/* The word row that a rough look takes from each column of a strip. lanes.S has the same. */
static const uint8_t rough_rows[STRIP_COLUMNS] = {0, 2, 1, 3, 0, 2, 1};

/* The probe with every word row that a shift can ask for, and zeros beyond its edges. */
static uint32_t padded[SIDES][PADDED_ROWS][PADDED_COLUMNS];

static void pad(const struct face *probe)
{
	for (int row = -GALLERY_REACH_ROWS; row < WORD_ROWS + GALLERY_REACH_ROWS; row++) {
		const uint32_t *from = probe->words[(row + WORD_ROWS) % WORD_ROWS];
		uint32_t *straight = &padded[0][row + GALLERY_REACH_ROWS][GALLERY_REACH_COLUMNS];
		uint32_t *mirrored = &padded[1][row + GALLERY_REACH_ROWS][GALLERY_REACH_COLUMNS];
		unsigned down = row < 0 ? 4 : 0, up = row >= WORD_ROWS ? 4 : 0;

		for (unsigned column = 0; column < FACE_COLUMNS; column++) {
			straight[column] = mirrored[FACE_COLUMNS - 1 - column] = from[column] << down >> up;
		}
	}
}

/* Where the shift puts the first word of a strip. */
static const uint32_t *shifted(unsigned side, unsigned strip, unsigned shift)
{
	return &padded[side][gallery_shift_rows[shift]][gallery_shift_columns[shift] + strip * STRIP_COLUMNS];
}

#if defined(__ARM_FEATURE_DSP) && !defined(FACEHIL_PLAIN_C)

#include <arm_acle.h>

#define STARTS (PADDED_COLUMNS - STRIP_COLUMNS + 1)

/*
 * Seven words as the exclusive-ors that an adder tree would take of them first. Those commute with the
 * comparison, itself an exclusive-or, so the probe's are taken once here and a template's once for all shifts.
 */
struct mixed {
	uint32_t words[STRIP_COLUMNS];
};

/* The sum for one shift, and how far the next shift's words lie beyond this one's. */
struct tally {
	uint32_t lanes;
	int32_t skip_bytes;
};

static struct mixed rough[SIDES][STRIPS][GALLERY_ROUGH_SHIFTS];
static struct mixed sliding[SIDES][PADDED_ROWS][STARTS];

/* In lanes.S. */
unsigned lanes_least_rough(const struct face *template, const struct mixed *strips, unsigned run_bytes,
			   unsigned strip_bytes);
void lanes_tally(const uint32_t *seven, const struct mixed *first, struct tally *tallies,
		 const struct tally *end);

static inline void mix(struct mixed *to, uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t e, uint32_t f,
		       uint32_t g)
{
	uint32_t abc = a ^ b ^ c, def = d ^ e ^ f;

	*to = (struct mixed){{a ^ b, a ^ c, d ^ e, d ^ f, abc ^ g, def ^ g, abc ^ def ^ g}};
}

void blocks_prepare(const struct face *probe)
{
	pad(probe);
	for (unsigned side = 0; side < SIDES; side++) {
		for (unsigned strip = 0; strip < STRIPS; strip++) {
			for (unsigned shift = 0; shift < GALLERY_ROUGH_SHIFTS; shift++) {
				const uint32_t *w = shifted(side, strip, shift);

#define AT(column) w[rough_rows[column] * PADDED_COLUMNS + column]
				mix(&rough[side][strip][shift], AT(0), AT(1), AT(2), AT(3), AT(4), AT(5), AT(6));
			}
		}
		for (unsigned row = 0; row < PADDED_ROWS; row++) {
			for (unsigned start = 0; start < STARTS; start++) {
				const uint32_t *w = &padded[side][row][start];

				mix(&sliding[side][row][start], w[0], w[1], w[2], w[3], w[4], w[5], w[6]);
			}
		}
	}
}

unsigned blocks_rough_misses(const struct face *template, unsigned side, unsigned shifts)
{
	return lanes_least_rough(template, rough[side][0], shifts * sizeof(struct mixed), sizeof(rough[0][0]));
}

static int place_of(unsigned shift)
{
	return gallery_shift_rows[shift] * STARTS + gallery_shift_columns[shift];
}

unsigned blocks_close_misses(const struct face *template, unsigned side)
{
	struct tally tallies[GALLERY_SHIFTS];
	unsigned misses = 0;

	for (unsigned shift = 0; shift < GALLERY_SHIFTS; shift++) {
		int next = place_of(shift + 1 < GALLERY_SHIFTS ? shift + 1 : shift);

		tallies[shift].lanes = gallery_penalties[shift] * 0x01010101u;
		tallies[shift].skip_bytes = (next - place_of(shift) - 1) * (int)sizeof(struct mixed);
	}
	for (unsigned column = 0; column < FACE_COLUMNS; column += STRIP_COLUMNS) {
		uint32_t least = UINT32_MAX;

		for (unsigned row = 0; row < WORD_ROWS; row++) {
			lanes_tally(&template->words[row][column],
				    &sliding[side][row + gallery_shift_rows[0]][column + gallery_shift_columns[0]],
				    tallies, tallies + GALLERY_SHIFTS);
		}
		for (unsigned shift = 0; shift < GALLERY_SHIFTS; shift++) {
			least -= __uqsub8(least, tallies[shift].lanes);
			tallies[shift].lanes = gallery_penalties[shift] * 0x01010101u;
		}
		misses = __usada8(least, 0, misses);
	}
	return misses;
}

#else

#include <stdbool.h>

static uint8_t bits_set[256];

void blocks_prepare(const struct face *probe)
{
	for (unsigned byte = 1; byte < sizeof(bits_set); byte++) {
		bits_set[byte] = bits_set[byte / 2] + byte % 2;
	}
	pad(probe);
}

static inline unsigned strip_misses(const struct face *template, unsigned side, unsigned strip, unsigned shifts,
				    bool close)
{
	unsigned least[4] = {UINT8_MAX, UINT8_MAX, UINT8_MAX, UINT8_MAX};

	for (unsigned shift = 0; shift < shifts; shift++) {
		const uint32_t *probe = shifted(side, strip, shift);
		unsigned misses[4] = {0};

		for (unsigned column = 0; column < STRIP_COLUMNS; column++) {
			unsigned first = close ? 0 : rough_rows[column];

			for (unsigned row = first; row < (close ? WORD_ROWS : first + 1); row++) {
				uint32_t different = probe[row * PADDED_COLUMNS + column] ^
						     template->words[row][strip * STRIP_COLUMNS + column];

				for (unsigned lane = 0; lane < 4; lane++) {
					misses[lane] += bits_set[different >> 8 * lane & 0xFF];
				}
			}
		}
		for (unsigned lane = 0; lane < 4; lane++) {
			unsigned cost = misses[lane] + (close ? gallery_penalties[shift] : 0);

			least[lane] = cost < least[lane] ? cost : least[lane];
		}
	}
	return least[0] + least[1] + least[2] + least[3];
}

unsigned blocks_rough_misses(const struct face *template, unsigned side, unsigned shifts)
{
	unsigned misses = 0;

	for (unsigned strip = 0; strip < STRIPS; strip++) {
		misses += strip_misses(template, side, strip, shifts, false);
	}
	return misses;
}

unsigned blocks_close_misses(const struct face *template, unsigned side)
{
	unsigned misses = 0;

	for (unsigned strip = 0; strip < STRIPS; strip++) {
		misses += strip_misses(template, side, strip, GALLERY_SHIFTS, true);
	}
	return misses;
}

#endif
