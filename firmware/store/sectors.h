/* Where the store lies on the STM32F401: sectors 6 and 7, through Zephyr's flash driver. */
#ifndef FACEHIL_SECTORS_H
#define FACEHIL_SECTORS_H

#include "store.h"

/* Fills in the callbacks and the sector's size. Fails if the image itself reaches into the sectors. */
bool sectors_configure(struct store_config *config);

/* Where the core sees the store's byte at `offset`. */
const void *sectors_address(uint32_t offset);

#endif
