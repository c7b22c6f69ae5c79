// Rewrites what Python's json module writes and Jansson refuses. Every line keeps its number.
#include "trainer/tables/table.h"

#include <errno.h>
#include <math.h>

// Returns the UTF-16 code unit of the escape \uXXXX that starts there, or -1.
static long code_unit(const char *at) {
    char digits[5] = "";
    if (strncmp(at, "\\u", 2) != 0 ||
        strspn(strncat(digits, at + 2, 4), "0123456789abcdefABCDEF") < 4)
        return -1;
    return strtol(digits, NULL, 16);
}

// A zero and half a surrogate pair become U+FFFD. Returns the end of the string.
static const char *copy_string(buffer *to, const char *at) {
    enum { ESCAPE = 6, HIGH_HALF = 0xd800, LOW_HALF = 0xdc00, HALF_MASK = 0xfc00 };
    buffer_append(to, at++, 1);
    while (*at && *at != '"' && *at != '\n') {
        const long unit = code_unit(at), half = unit < 0 ? 0 : unit & HALF_MASK;
        size_t length = *at == '\\' ? 1 + (at[1] != 0) : strcspn(at, "\\\"\n");
        if (half == HIGH_HALF && (code_unit(at + ESCAPE) & HALF_MASK) == LOW_HALF) {
            length = (size_t)2 * ESCAPE;
        } else if (unit == 0 || half == HIGH_HALF || half == LOW_HALF) {
            buffer_append(to, "\\ufffd", ESCAPE);
            at += ESCAPE;
            continue;
        }
        buffer_append(to, at, length);
        at += length;
    }
    buffer_append(to, at, *at == '"');
    return at + (*at == '"');
}

// NaN is how pandas marks a missing value. A number out of range keeps its digits, as a string.
static void copy_word(buffer *to, const char *at, size_t length) {
    char *word = copy_text(at, length), *end = word;
    errno = 0;
    const bool is_whole = strspn(word, "-0123456789") == length;
    const bool is_huge =
        is_whole ? strtoll(word, &end, 10) && errno == ERANGE : isinf(strtod(word, &end));
    const bool is_quoted = is_huge && !*end;
    const char *text = strcmp(word, "NaN") == 0 ? "null" : word;
    buffer_append(to, "\"", is_quoted);
    buffer_append(to, text, strlen(text));
    buffer_append(to, "\"", is_quoted);
    free(word);
}

buffer as_strict_json(const buffer *text) {
    static const char marks[] = " \t\n{}[],:\"";
    buffer strict = {0};
    for (const char *at = text->bytes; *at;) {
        const size_t length = strcspn(at, marks);
        if (*at == '"') {
            at = copy_string(&strict, at);
        } else if (length > 0) {
            copy_word(&strict, at, length);
            at += length;
        } else {
            buffer_append(&strict, at++, 1);
        }
    }
    return strict;
}
