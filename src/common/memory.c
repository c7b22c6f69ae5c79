#include "common/memory.h"

#include <stdio.h>

int out_of_memory_status = 2;

void *checked(void *memory) {
    if (!memory) {
        fputs("samebits: out of memory\n", stderr);
        exit(out_of_memory_status);
    }
    return memory;
}

void *allocate(size_t count, size_t size) {
    return checked(calloc(count ? count : 1, size));
}

void *reallocate(void *memory, size_t size) {
    return checked(realloc(memory, size));
}

char *copy_text(const char *text, size_t length) {
    return memcpy(allocate(length + 1, 1), text, length);
}

char *format_text(const char *format, ...) {
    buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return text.bytes;
}

bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

int compare_texts(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void *buffer_append(buffer *to, const void *bytes, size_t size) {
    if (to->size + size >= to->capacity) {
        to->capacity = (to->size + size) / 2 * 3 + 64;
        to->bytes = reallocate(to->bytes, to->capacity);
    }
    char *start = to->bytes + to->size;
    if (bytes)
        memcpy(start, bytes, size);
    else
        memset(start, 0, size);
    to->size += size;
    to->bytes[to->size] = 0;
    return start;
}

void buffer_free(buffer *owned) {
    free(owned->bytes);
    *owned = (buffer){0};
}

void buffer_vprintf(buffer *to, const char *format, va_list arguments) {
    va_list copy;
    va_copy(copy, arguments);
    const int length = vsnprintf(NULL, 0, format, copy);
    va_end(copy);
    char *start = checked(length < 0 ? NULL : buffer_append(to, NULL, (size_t)length));
    vsnprintf(start, (size_t)length + 1, format, arguments);
}

void buffer_printf(buffer *to, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(to, format, arguments);
    va_end(arguments);
}
