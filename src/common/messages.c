#include "common/messages.h"

#include <utf8proc.h>

static bool steers_terminal(int32_t c) {
    bool reorders = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || reorders;
}

static void print_safely(FILE *stream, const char *prefix, const char *format, va_list arguments) {
    char *text = format_arguments(format, arguments);
    buffer line = {0};
    for (size_t at = 0, size = strlen(text); at < size;) {
        int32_t c = 0;
        utf8proc_ssize_t length =
            utf8proc_iterate((const uint8_t *)text + at, (utf8proc_ssize_t)(size - at), &c);
        if (length > 0 && !steers_terminal(c)) {
            buffer_append(&line, text + at, (size_t)length);
            at += (size_t)length;
        } else {
            buffer_printf(&line, "\\x%02x", (unsigned char)text[at++]);
        }
    }
    fprintf(stream, "%s%s\n", prefix, line.bytes ? line.bytes : "");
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

bool succeeded(const sb_context *context, sb_status status) {
    return status == SB_OK || fail("%s", sb_context_error(context));
}
