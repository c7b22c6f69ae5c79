// Declares what every part of the emulated GPU uses.
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// Fills memory that nothing has written yet.
#define POISON 0xcd

// Ends the process with status 70. An error code would not do: the library might recover from it.
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

// These fail when memory runs out. New memory is zero, and what `grown` adds is too.
void *allocate(size_t size);
void *grown(void *memory, size_t size, size_t new_size);
char *formatted(const char *format, ...) __attribute__((format(printf, 1, 2)));
