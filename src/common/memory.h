// Allocation, strings and growing buffers. When memory runs out, the program ends with a message.
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

extern int out_of_memory_status;
// Returns its argument, or exits with out_of_memory_status if that is NULL.
void *checked(void *memory);
void *allocate(size_t count, size_t size); // The memory is zeroed.
void *reallocate(void *memory, size_t size);

bool ends_with(const char *text, const char *end);
// Orders pointers to strings by the strings' bytes, for qsort.
int compare_texts(const void *left, const void *right);
// The caller frees the strings that these two return.
char *copy_text(const char *text, size_t length);
char *format_text(const char *format, ...) PRINTF_LIKE(1);

// A buffer starts as {0}. After the first append, a zero byte always follows its contents.
typedef struct buffer {
    char *bytes;
    size_t size, capacity;
} buffer;
// Appends the bytes, or zeros if `bytes` is NULL, and returns where they start.
void *buffer_append(buffer *to, const void *bytes, size_t size);
void buffer_printf(buffer *to, const char *format, ...) PRINTF_LIKE(2);
void buffer_vprintf(buffer *to, const char *format, va_list arguments);
void buffer_free(buffer *owned);
// Tests whether a buffer starts with a string literal, which may hold zeros.
#define STARTS_WITH(buffer, literal)                                                               \
    ((buffer)->size >= sizeof(literal) - 1 &&                                                      \
     memcmp((buffer)->bytes, literal, sizeof(literal) - 1) == 0)
// Views a buffer as an array of that type.
#define ITEMS(buffer, type) ((type *)(void *)(buffer).bytes)
