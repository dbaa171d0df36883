#ifndef STANDIN_FLASH_H
#define STANDIN_FLASH_H

#include <stddef.h>
#include <zephyr/device.h>

typedef long off_t;

int flash_read(const struct device *dev, off_t offset, void *data, size_t len);
int flash_write(const struct device *dev, off_t offset, const void *data, size_t len);
int flash_erase(const struct device *dev, off_t offset, size_t size);

#endif
