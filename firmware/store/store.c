/*
 * After a mount, one sector holds a header, whole enrolments in consecutive slots and then erased bytes, and
 * the other is erased. Anything else is put right by copying what is whole to the other sector, which is
 * also how a person is forgotten.
 */
#include "store.h"

#include <string.h>

#include "crc32.h"

#define MAGIC       0x53484646u /* "FFHS" */
#define FORMAT      1
#define PIECE_BYTES 64

struct sector_header {
	uint32_t magic;
	uint32_t generation;
	uint16_t format;
	uint16_t template_kind;
	uint32_t template_bytes;
	uint32_t seal;
};

/* A slot is this, a template and a seal, which also covers the enrolment's earlier slots. */
struct slot_header {
	uint8_t name[STORE_NAME_BYTES];
	uint16_t photo;
	uint16_t photos;
};

#define TRY(call)                                                                                          \
	do {                                                                                               \
		if ((call) != 0) {                                                                         \
			return STORE_FLASH_FAILED;                                                         \
		}                                                                                          \
	} while (0)

/* The top bit is clear, so that a seal that was never written cannot happen to be right. */
static uint32_t seal_of(uint32_t crc)
{
	return ~crc & 0x7FFFFFFFu;
}

static uint32_t header_seal(const struct sector_header *header)
{
	return seal_of(crc32_update(CRC32_START, (const uint8_t *)header,
				    offsetof(struct sector_header, seal)));
}

static size_t least(size_t a, size_t b)
{
	return a < b ? a : b;
}

static uint32_t sealed_bytes(const struct store *store)
{
	return sizeof(struct slot_header) + store->config->template_bytes;
}

static uint32_t slot_bytes(const struct store *store)
{
	return sealed_bytes(store) + sizeof(uint32_t);
}

static uint32_t slot_offset(const struct store *store, uint32_t sector, unsigned slot)
{
	return sector + sizeof(struct sector_header) + slot * slot_bytes(store);
}

static uint32_t spare_sector(const struct store *store)
{
	return store->config->sector_bytes - store->sector;
}

unsigned store_capacity(const struct store *store)
{
	if (!store->config) {
		return 0;
	}
	return least((store->config->sector_bytes - sizeof(struct sector_header)) / slot_bytes(store),
		     STORE_MAX_SLOTS);
}

static enum store_status check_erased(const struct store *store, uint32_t from, uint32_t to, bool *erased)
{
	uint32_t piece[PIECE_BYTES / sizeof(uint32_t)];
	uint32_t ones = UINT32_MAX;

	memset(piece, 0xFF, sizeof(piece));
	for (; from < to && ones == UINT32_MAX; from += sizeof(piece)) {
		TRY(store->config->read(from, piece, least(sizeof(piece), to - from)));
		for (size_t i = 0; i < sizeof(piece) / sizeof(piece[0]); i++) {
			ones &= piece[i];
		}
	}
	*erased = ones == UINT32_MAX;
	return STORE_OK;
}

static enum store_status check_seal(const struct store *store, uint32_t offset, uint32_t *crc, bool *holds)
{
	uint8_t piece[PIECE_BYTES];
	uint32_t end = offset + sealed_bytes(store), seal;

	for (size_t count; offset < end; offset += count) {
		count = least(sizeof(piece), end - offset);
		TRY(store->config->read(offset, piece, count));
		*crc = crc32_update(*crc, piece, count);
	}
	TRY(store->config->read(end, &seal, sizeof(seal)));
	*holds = seal == seal_of(*crc);
	return STORE_OK;
}

/* Sets `photos` to the length of the whole enrolment that starts at slot `first`, or to 0 if none does. */
static enum store_status measure_enrolment(const struct store *store, unsigned first, unsigned *photos)
{
	struct slot_header header;
	unsigned expected = 1;
	uint32_t crc = CRC32_START;

	*photos = 0;
	for (unsigned photo = 0; photo < expected; photo++) {
		uint32_t offset = slot_offset(store, store->sector, first + photo);
		bool sealed;

		TRY(store->config->read(offset, &header, sizeof(header)));
		expected = photo == 0 ? header.photos : expected;
		if (header.photo != photo || header.photos != expected ||
		    first + expected > store_capacity(store)) {
			return STORE_OK;
		}
		TRY(check_seal(store, offset, &crc, &sealed));
		if (!sealed) {
			return STORE_OK;
		}
	}
	*photos = expected;
	return STORE_OK;
}

static enum store_status check_name(const struct store *store, unsigned slot, const uint8_t *name, bool *same)
{
	uint8_t stored[STORE_NAME_BYTES];

	TRY(store->config->read(slot_offset(store, store->sector, slot), stored, sizeof(stored)));
	*same = memcmp(stored, name, sizeof(stored)) == 0;
	return STORE_OK;
}

/* Sets `slot` to the person's first, or to the count of templates if there is no such person. */
static enum store_status find_person(const struct store *store, const uint8_t *name, unsigned *slot)
{
	for (*slot = 0; *slot < store->count; ++*slot) {
		bool same;

		TRY(check_name(store, *slot, name, &same));
		if (same) {
			break;
		}
	}
	return STORE_OK;
}

/* Counts in the next slots, which hold one whole enrolment of `name`. */
static enum store_status admit(struct store *store, const uint8_t *name, unsigned photos)
{
	unsigned person;

	TRY(find_person(store, name, &person));
	memset(&store->person[store->count], (int)person, photos);
	store->count += photos;
	return STORE_OK;
}

/* For a move, whose original is about to be erased: a worn cell must not go unseen. */
static enum store_status program_and_verify(const struct store *store, uint32_t offset, const void *piece,
					    size_t count)
{
	uint8_t check[PIECE_BYTES];

	TRY(store->config->program(offset, piece, count));
	TRY(store->config->read(offset, check, count));
	TRY(memcmp(piece, check, count));
	return STORE_OK;
}

static enum store_status copy(const struct store *store, uint32_t from, uint32_t to, size_t total)
{
	uint8_t piece[PIECE_BYTES];

	for (size_t done = 0, count; done < total; done += count) {
		count = least(sizeof(piece), total - done);
		TRY(store->config->read(from + done, piece, count));
		TRY(program_and_verify(store, to + done, piece, count));
	}
	return STORE_OK;
}

static enum store_status write_header(const struct store *store, uint32_t sector)
{
	struct sector_header header = {
		.magic = MAGIC,
		.generation = store->generation + 1,
		.format = FORMAT,
		.template_kind = store->config->template_kind,
		.template_bytes = store->config->template_bytes,
	};

	header.seal = header_seal(&header);
	return program_and_verify(store, sector, &header, sizeof(header));
}

/* Moves every whole enrolment, but those of `unwanted`, to the other sector. Its header commits the move. */
static enum store_status move_house(const struct store *store, const uint8_t *unwanted)
{
	uint32_t target = spare_sector(store);
	unsigned kept = 0;

	/* Even if it reads as erased: an erase that was cut short can leave cells that do not keep data. */
	TRY(store->config->erase(target));
	for (unsigned slot = 0, photos; slot < store_capacity(store); slot += photos ? photos : 1) {
		bool drop = false;

		TRY(measure_enrolment(store, slot, &photos));
		if (photos && unwanted) {
			TRY(check_name(store, slot, unwanted, &drop));
		}
		if (!drop) {
			TRY(copy(store, slot_offset(store, store->sector, slot),
				 slot_offset(store, target, kept), photos * slot_bytes(store)));
			kept += photos;
		}
	}
	return write_header(store, target);
}

/* Picks the sector with the newest sealed header. */
static enum store_status choose_sector(struct store *store)
{
	const struct store_config *config = store->config;
	enum store_status status = STORE_NOT_FOUND;

	for (uint32_t sector = 0; sector <= config->sector_bytes; sector += config->sector_bytes) {
		struct sector_header header;

		TRY(config->read(sector, &header, sizeof(header)));
		if (header.magic != MAGIC || header.seal != header_seal(&header) ||
		    (status != STORE_NOT_FOUND && (int32_t)(header.generation - store->generation) <= 0)) {
			continue;
		}
		bool ours = header.format == FORMAT && header.template_kind == config->template_kind &&
			    header.template_bytes == config->template_bytes;

		store->sector = sector;
		store->generation = header.generation;
		status = ours ? STORE_OK : STORE_FOREIGN;
	}
	return status;
}

/* Counts the enrolments, and says whether only erased bytes follow them. */
static enum store_status scan(struct store *store, bool *tidy)
{
	for (store->count = 0; store->count < store_capacity(store);) {
		unsigned photos;

		TRY(measure_enrolment(store, store->count, &photos));
		if (photos == 0) {
			break;
		}
		TRY(store->config->read(slot_offset(store, store->sector, store->count), store->draft.name,
					STORE_NAME_BYTES));
		TRY(admit(store, store->draft.name, photos));
	}
	return check_erased(store, slot_offset(store, store->sector, store->count),
			    store->sector + store->config->sector_bytes, tidy);
}

static enum store_status clear_spare(const struct store *store)
{
	uint32_t spare = spare_sector(store), end = spare + store->config->sector_bytes;
	bool erased;

	TRY(check_erased(store, spare, end, &erased));
	if (!erased) {
		TRY(store->config->erase(spare));
		TRY(check_erased(store, spare, end, &erased));
	}
	return erased ? STORE_OK : STORE_FLASH_FAILED;
}

static enum store_status recover(struct store *store)
{
	enum store_status status = choose_sector(store);
	bool tidy;

	if (status != STORE_OK) {
		return status == STORE_NOT_FOUND ? STORE_OK : status;
	}
	store->formatted = true;
	TRY(scan(store, &tidy));
	if (!tidy) {
		TRY(move_house(store, NULL));
		TRY(choose_sector(store));
		TRY(scan(store, &tidy));
		TRY(!tidy);
	}
	return clear_spare(store);
}

enum store_status store_mount(struct store *store, const struct store_config *config)
{
	memset(store, 0, sizeof(*store));
	store->config = config;
	store->health = config ? recover(store) : STORE_ABSENT;
	if (store->health != STORE_OK) {
		store->count = 0;
	}
	memset(store->draft.name, 0, STORE_NAME_BYTES);
	return store->health;
}

/* Clears away an abandoned draft, or tries again after a flash failure. */
static enum store_status get_ready(struct store *store)
{
	return store->health == STORE_OK && store->draft.photos == 0 ? STORE_OK
								      : store_mount(store, store->config);
}

enum store_status store_begin(struct store *store, const uint8_t *name, unsigned photos)
{
	if (get_ready(store) != STORE_OK) {
		return store->health;
	}
	if (photos == 0) {
		return STORE_OUT_OF_TURN;
	}
	if (photos > store_capacity(store) - store->count) {
		return STORE_FULL;
	}
	if (!store->formatted) {
		TRY(store_wipe(store));
	}
	memcpy(store->draft.name, name, STORE_NAME_BYTES);
	store->draft.photos = (uint8_t)photos;
	store->draft.crc = CRC32_START;
	return STORE_OK;
}

static enum store_status extend_draft(struct store *store, const void *template)
{
	const struct store_config *config = store->config;
	uint32_t slot = slot_offset(store, store->sector, store->count + store->draft.written);
	struct slot_header header = {.photo = store->draft.written, .photos = store->draft.photos};
	unsigned photos;

	memcpy(header.name, store->draft.name, STORE_NAME_BYTES);
	store->draft.crc = crc32_update(store->draft.crc, (const uint8_t *)&header, sizeof(header));
	store->draft.crc = crc32_update(store->draft.crc, template, config->template_bytes);

	uint32_t seal = seal_of(store->draft.crc);

	TRY(config->program(slot, &header, sizeof(header)));
	TRY(config->program(slot + sizeof(header), template, config->template_bytes));
	TRY(config->program(slot + sealed_bytes(store), &seal, sizeof(seal)));
	if (++store->draft.written < store->draft.photos) {
		return STORE_OK;
	}
	/* Read back, so that nothing is acknowledged which the next mount would not find. */
	TRY(measure_enrolment(store, store->count, &photos));
	TRY(photos != store->draft.photos);
	TRY(admit(store, store->draft.name, photos));
	memset(&store->draft, 0, sizeof(store->draft));
	return STORE_OK;
}

enum store_status store_add(struct store *store, unsigned photo, const void *template)
{
	if (store->health != STORE_OK || store->draft.photos == 0 || photo != store->draft.written) {
		return STORE_OUT_OF_TURN;
	}
	store->health = extend_draft(store, template);
	return store->health;
}

/* Whether or not the move came off, mounting again finds the sector that counts and erases the other. */
static enum store_status finish_move(struct store *store, enum store_status moved)
{
	return store_mount(store, store->config) == STORE_OK ? moved : store->health;
}

enum store_status store_forget(struct store *store, const uint8_t *name)
{
	unsigned slot;

	if (get_ready(store) != STORE_OK) {
		return store->health;
	}
	TRY(find_person(store, name, &slot));
	return slot == store->count ? STORE_NOT_FOUND : finish_move(store, move_house(store, name));
}

enum store_status store_wipe(struct store *store)
{
	if (!store->config) {
		return STORE_ABSENT;
	}
	TRY(choose_sector(store) == STORE_FLASH_FAILED);
	TRY(store->config->erase(spare_sector(store)));
	return finish_move(store, write_header(store, spare_sector(store)));
}

enum store_status store_read_name(const struct store *store, unsigned index, uint8_t *name)
{
	if (index >= store->count) {
		return STORE_NOT_FOUND;
	}
	TRY(store->config->read(slot_offset(store, store->sector, index), name, STORE_NAME_BYTES));
	return STORE_OK;
}

uint32_t store_template_offset(const struct store *store, unsigned index)
{
	return slot_offset(store, store->sector, index) + sizeof(struct slot_header);
}
