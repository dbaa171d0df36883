/* sectors.h on the fake flash, so that the kernel and its commands run on the host. */
#define SECTOR_BYTES   0x20000
#define TEMPLATE_BYTES 452

#include "../../../firmware/store/sectors.h"
#include "fake_flash.h"

const void *sectors_address(uint32_t offset)
{
	return flash.bytes + offset;
}

bool sectors_configure(struct store_config *wanted)
{
	memset(flash.bytes, 0xFF, sizeof(flash.bytes));
	*wanted = config;
	return true;
}
