#include "sectors.h"

#include <zephyr/device.h>
#include <zephyr/drivers/flash.h>
#include <zephyr/linker/linker-defs.h>

#define FLASH_ORIGIN 0x08000000u
#define FIRST_OFFSET 0x40000u
#define SECTOR_BYTES 0x20000u

static const struct device *const flash = DEVICE_DT_GET(DT_CHOSEN(zephyr_flash_controller));

static int read_bytes(uint32_t offset, void *bytes, size_t count)
{
	return flash_read(flash, FIRST_OFFSET + offset, bytes, count);
}

static int program_bytes(uint32_t offset, const void *bytes, size_t count)
{
	return flash_write(flash, FIRST_OFFSET + offset, bytes, count);
}

static int erase_sector(uint32_t offset)
{
	return flash_erase(flash, FIRST_OFFSET + offset, SECTOR_BYTES);
}

const void *sectors_address(uint32_t offset)
{
	return (const void *)(FLASH_ORIGIN + FIRST_OFFSET + offset);
}

bool sectors_configure(struct store_config *config)
{
	config->read = read_bytes;
	config->program = program_bytes;
	config->erase = erase_sector;
	config->sector_bytes = SECTOR_BYTES;
	return device_is_ready(flash) && (uintptr_t)_flash_used <= FIRST_OFFSET;
}
