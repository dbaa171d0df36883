/* Zephyr's numbers. */
#ifndef STANDIN_ERRNO_H
#define STANDIN_ERRNO_H

#define EIO 5
#define EBUSY 16
#define EINVAL 22
#define ENOMSG 35

#endif
