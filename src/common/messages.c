#include "common/messages.h"

#include "conformance/sha256.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <utf8proc.h>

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

static char *format_arguments(const char *format, va_list arguments) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = checked(open_memstream(&text, &size));
    vfprintf(stream, format, arguments);
    return checked(fclose(stream) == 0 ? text : NULL);
}

char *format_text(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = format_arguments(format, arguments);
    va_end(arguments);
    return text;
}

static bool steers_terminal(int32_t c) {
    bool reorders = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || reorders;
}

static void print_safely(FILE *stream, const char *prefix, const char *format, va_list arguments) {
    char *text = format_arguments(format, arguments);
    buffer line = {0};
    buffer_append(&line, prefix, strlen(prefix));
    for (size_t at = 0, size = strlen(text); at < size;) {
        int32_t c = 0;
        utf8proc_ssize_t length =
            utf8proc_iterate((const uint8_t *)text + at, (utf8proc_ssize_t)(size - at), &c);
        if (length > 0 && !steers_terminal(c)) {
            buffer_append(&line, text + at, (size_t)length);
            at += (size_t)length;
        } else {
            snprintf(buffer_append(&line, NULL, 4), 5, "\\x%02x", (unsigned char)text[at++]);
        }
    }
    fprintf(stream, "%s\n", line.bytes);
    fflush(stream);
    buffer_free(&line);
    free(text);
}

void print_line(FILE *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_safely(stream, "", format, arguments);
    va_end(arguments);
}

void note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_safely(stderr, "samebits: ", format, arguments);
    va_end(arguments);
}

bool ends_with(const char *text, const char *end) {
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

bool succeeded(const sb_context *context, sb_status status) {
    return status == SB_OK || fail("%s", sb_context_error(context));
}

void *buffer_append(buffer *to, const void *bytes, size_t size) {
    if (to->size + size >= to->capacity) {
        to->capacity = (to->size + size) / 2 * 3 + 64;
        to->bytes = reallocate(to->bytes, to->capacity);
    }
    char *place = to->bytes + to->size;
    if (bytes)
        memcpy(place, bytes, size);
    else
        memset(place, 0, size);
    to->size += size;
    to->bytes[to->size] = 0;
    return place;
}

void buffer_free(buffer *owned) {
    free(owned->bytes);
    *owned = (buffer){0};
}

sha256_text sha256_of(const void *bytes, size_t size) {
    struct sha256_ctx hash;
    uint8_t digest[SHA256_DIGEST_SIZE];
    sha256_init(&hash);
    sha256_update(&hash, size, bytes);
    sb_finish_sha256(&hash, digest);
    sha256_text text;
    for (size_t i = 0; i < sizeof digest; i++)
        snprintf(text.hex + 2 * i, 3, "%02x", digest[i]);
    return text;
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
