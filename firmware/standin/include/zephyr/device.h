/* The stand-in has no devicetree, only the two chosen devices that the application names. */
#ifndef STANDIN_DEVICE_H
#define STANDIN_DEVICE_H

#include <stdbool.h>
#include <stdint.h>

struct device {
	uintptr_t registers;
};

extern const struct device zephyr_shell_uart;
extern const struct device zephyr_flash_controller;

#define DT_CHOSEN(name) name
#define DEVICE_DT_GET(node) (&node)

static inline bool device_is_ready(const struct device *dev)
{
	return dev->registers != 0;
}

#endif
