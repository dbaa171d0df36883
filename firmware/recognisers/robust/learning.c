/* The commands that enrol and forget people. docs/learning.md describes them. */
#include "learning.h"

#include <string.h>

#include "../../store/sectors.h"
#include "protocol.h"
#include "recogniser.h"
#include "reply_writer.h"

enum command {
	COMMAND_COUNT = REQUEST_FIRST_OF_RECOGNISER,
	COMMAND_READ,
	COMMAND_BEGIN,
	COMMAND_ADD,
	COMMAND_FORGET,
	COMMAND_WIPE,
};

_Static_assert(GALLERY_LEARNABLE_PATTERNS == STORE_MAX_SLOTS, "every stored template has a score");

unsigned recogniser_learnt_patterns;

static struct store_config config = {
	.template_bytes = sizeof(struct learnt_template),
	.template_kind = GALLERY_ENCODING,
};
static struct store store;

const struct learnt_template *learning_template(unsigned index)
{
	return sectors_address(store_template_offset(&store, index));
}

unsigned learning_person(unsigned index)
{
	return store.person[index];
}

void recogniser_start(void)
{
	store_mount(&store, sectors_configure(&config) ? &config : NULL);
	recogniser_learnt_patterns = store.count;
}

static int32_t add_template(unsigned photo, int16_t handicap)
{
	static struct learnt_template template; /* too large for the stack */

	if (handicap > FULL_SCORE || handicap < -FULL_SCORE) {
		return -ERROR_ARGUMENT;
	}
	template.face = robust_frame;
	template.handicap = handicap;

	enum store_status status = store_add(&store, photo, &template);

	memset(&template, 0, sizeof(template));
	return status;
}

static int32_t carry_out(unsigned type, uint32_t argument)
{
	const uint8_t *name = (const uint8_t *)&robust_frame;

	switch (type) {
	case COMMAND_COUNT:
		return store.count | store_capacity(&store) << 8 | store.health << 16;
	case COMMAND_READ:
		return argument < store.count ? STORE_OK : STORE_NOT_FOUND;
	case COMMAND_BEGIN:
		return store_begin(&store, name, argument);
	case COMMAND_ADD:
		return add_template(argument & 0xFFFF, (int16_t)(argument >> 16));
	case COMMAND_FORGET:
		return store_forget(&store, name);
	default:
		return store_wipe(&store);
	}
}

int32_t recogniser_command(unsigned type, uint32_t argument, bool has_frame)
{
	if (type > COMMAND_WIPE) {
		return -ERROR_TYPE;
	}
	if (has_frame != (type >= COMMAND_BEGIN && type <= COMMAND_FORGET)) {
		return -ERROR_SHAPE;
	}

	int32_t result = carry_out(type, argument);

	recogniser_learnt_patterns = store.count;
	return result;
}

static void put_bytes(const void *bytes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		reply_put(((const uint8_t *)bytes)[i], 1);
	}
}

void recogniser_extend_reply(unsigned type, uint32_t argument)
{
	uint8_t name[STORE_NAME_BYTES];

	if (type == COMMAND_READ && store_read_name(&store, argument, name) == STORE_OK) {
		put_bytes(name, sizeof(name));
		put_bytes(learning_template(argument), sizeof(struct learnt_template));
	}
}
