// Messages, memory and text for all commands.
#pragma once

#include <samebits/samebits.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

// Prints a line. Control characters and invalid UTF-8 in it become \xHH, so that text from a file
// or a driver cannot steer the terminal.
void print_line(FILE *stream, const char *format, ...) PRINTF_LIKE(2);
// Both print to standard error. fail returns false, for `return fail(...)`.
void note(const char *format, ...) PRINTF_LIKE(1);
#define fail(...) (note(__VA_ARGS__), false)
// Whether the status is SB_OK; prints the context's message if not.
bool succeeded(const sb_context *context, sb_status status);

// These end the program with a message, and with this status, when memory runs out.
extern int out_of_memory_status;
void *checked(void *memory);
void *allocate(size_t count, size_t size); // zeroed
void *reallocate(void *memory, size_t size);
char *copy_text(const char *text, size_t length);
bool ends_with(const char *text, const char *end);
char *format_text(const char *format, ...) PRINTF_LIKE(1);

// A growing run of bytes, always followed by a zero byte once it is not empty.
typedef struct buffer {
    char *bytes;
    size_t size, capacity;
} buffer;
// Returns the place of the new bytes. They are zeros if `bytes` is NULL.
void *buffer_append(buffer *to, const void *bytes, size_t size);
void buffer_free(buffer *owned);

typedef struct sha256_text {
    char hex[65];
} sha256_text;
sha256_text sha256_of(const void *bytes, size_t size);

double seconds_now(void);
