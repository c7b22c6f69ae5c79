#include "common/messages.h"

#include "common/progress.h"

#include <utf8proc.h>

static bool steers_terminal(int32_t c) {
    bool reorders = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || reorders;
}

static void print_safely(FILE *stream, const char *prefix, const char *format, va_list arguments) {
    buffer text = {0}, line = {0};
    buffer_vprintf(&text, format, arguments);
    buffer_printf(&line, "%s", prefix);
    for (const char *at = text.bytes; *at;) {
        int32_t c = 0;
        const utf8proc_ssize_t length = utf8proc_iterate((const uint8_t *)at, -1, &c);
        if (length > 0 && !steers_terminal(c)) {
            buffer_append(&line, at, (size_t)length);
            at += length;
        } else {
            buffer_printf(&line, "\\x%02x", (unsigned char)*at++);
        }
    }
    fprintf(stream, "%s\n", line.bytes);
    fflush(stream);
    buffer_free(&line);
    buffer_free(&text);
}

void print_line(FILE *stream, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    print_safely(stream, "", format, arguments);
    va_end(arguments);
}

void note(const char *format, ...) {
    clear_progress();
    va_list arguments;
    va_start(arguments, format);
    print_safely(stderr, "samebits: ", format, arguments);
    va_end(arguments);
}

bool succeeded(const sb_context *context, sb_status status) {
    return status == SB_OK || fail("%s", sb_context_error(context));
}
