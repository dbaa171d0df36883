#ifndef STANDIN_STRING_H
#define STANDIN_STRING_H

#include <stddef.h>

void *memcpy(void *restrict to, const void *restrict from, size_t count);
void *memmove(void *to, const void *from, size_t count);
void *memset(void *to, int value, size_t count);
int memcmp(const void *a, const void *b, size_t count);

/* A freestanding build would otherwise call the function even to load one word. */
#define memcpy __builtin_memcpy
#define memset __builtin_memset

#endif
