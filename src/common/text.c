#include "common/text.h"

#include "io/json.h"

#include <iconv.h>
#include <utf8proc.h>

size_t line_at(const char *text, size_t offset) {
    size_t line = 1;
    for (size_t i = 0; i < offset; i++)
        line += text[i] == '\n';
    return line;
}

const char *marked_encoding(const buffer *contents) {
    if (STARTS_WITH(contents, "\xff\xfe\0\0") || STARTS_WITH(contents, "\0\0\xfe\xff"))
        return "UTF-32";
    if (STARTS_WITH(contents, "\xff\xfe") || STARTS_WITH(contents, "\xfe\xff"))
        return "UTF-16";
    return STARTS_WITH(contents, "\xef\xbb\xbf") ? "UTF-8" : NULL;
}

// Files that were joined end to end have a byte-order mark at the start of a later line.
static void unify_line_ends(buffer *contents) {
    char *text = contents->bytes;
    size_t size = 0;
    for (size_t at = 0; at < contents->size; at++) {
        if (text[at] == '\xef' && (size == 0 || text[size - 1] == '\n') &&
            strncmp(text + at, "\xef\xbb\xbf", 3) == 0)
            at += 2;
        else if (text[at] != '\r')
            text[size++] = text[at];
        else if (text[at + 1] != '\n')
            text[size++] = '\n';
    }
    size -= size > 0 && text[size - 1] == '\x1a'; // the end-of-file mark of DOS
    text[contents->size = size] = 0;
}

bool decode_text(buffer *contents, const char *name, const char *encoding) {
    const char *marked = marked_encoding(contents);
    encoding = marked ? marked : encoding ? encoding : "UTF-8";
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return fail("this system cannot read the encoding \"%s\"", encoding);
    // A character takes at most four bytes in UTF-8.
    size_t left = contents->size, room = strcmp(encoding, "UTF-8") == 0 ? left : 4 * left;
    char *from = contents->bytes, *text = allocate(room + 1, 1), *to = text;
    // The converter may hold the last letter back for an accent, until it is flushed.
    const bool is_converted = iconv(converter, &from, &left, &to, &room) != (size_t)-1 &&
                              iconv(converter, NULL, NULL, &to, &room) != (size_t)-1;
    iconv_close(converter);
    buffer_free(contents);
    // iconv lets zeros pass, which fill UTF-16 that has no mark, and code points past U+10FFFF.
    *contents = (buffer){.bytes = text, .size = sb_valid_utf8_length(text)};
    const bool is_text = is_converted && text + contents->size == to;
    const bool has_zero = text + contents->size < to && text[contents->size] == 0;
    unify_line_ends(contents);
    return is_text ||
           fail("%s, line %zu: this is not %s text%s%s", name, line_at(text, contents->size),
                encoding, has_zero ? " (it has a NUL byte)" : "",
                marked ? ", although its byte-order mark says so"
                       : "; name the file's encoding with --encoding, such as WINDOWS-1252 or "
                         "UTF-16LE");
}

int32_t next_character(const char **text) {
    int32_t c = (unsigned char)**text;
    utf8proc_ssize_t length = c < 0x80 ? c != 0 : utf8proc_iterate((const uint8_t *)*text, -1, &c);
    *text += length < 0 ? 1 : length;
    return length < 0 ? 0xfffd : c;
}

static bool is_ascii(const char *text) {
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

static char *unicode_map(const char *text, int options) {
    uint8_t *result = NULL;
    utf8proc_map(
        (const uint8_t *)text, 0, &result,
        (utf8proc_option_t)(UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE | options));
    return checked(result);
}

char *tidy_text(const char *text) {
    char *composed = unicode_map(text, 0);
    const char *start = NULL, *end = composed;
    for (const char *at = composed; *at;) {
        const char *here = at;
        int32_t c = next_character(&at);
        if (c > ' ' && c != 0x200b && c != 0xfeff && utf8proc_category(c) != UTF8PROC_CATEGORY_ZS) {
            start = start ? start : here;
            end = at;
        }
    }
    char *trimmed = start ? copy_text(start, (size_t)(end - start)) : copy_text("", 0);
    free(composed);
    return trimmed;
}

char *normalize_text(const char *text) {
    if (!is_ascii(text))
        return unicode_map(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
    char *lowered = copy_text(text, strlen(text));
    for (char *c = lowered; *c; c++)
        if (*c >= 'A' && *c <= 'Z')
            *c += 'a' - 'A';
    return lowered;
}

bool is_utf8(const char *text) {
    return text[sb_valid_utf8_length(text)] == 0;
}
