#include "common/text.h"

#include <errno.h>
#include <iconv.h>
#include <utf8proc.h>

size_t line_at(const char *text, size_t offset) {
    size_t line = 1;
    for (size_t i = 0; i < offset; i++)
        line += text[i] == '\n';
    return line;
}

static bool starts_with(const buffer *contents, const char *bytes, size_t size) {
    return contents->size >= size && memcmp(contents->bytes, bytes, size) == 0;
}

// By its byte-order mark, or by the zero bytes that UTF-16 gives every Latin letter and comma.
static const char *wide_encoding(const buffer *contents) {
    if (starts_with(contents, "\xff\xfe\0\0", 4) || starts_with(contents, "\0\0\xfe\xff", 4))
        return "UTF-32";
    if (starts_with(contents, "\xff\xfe", 2) || starts_with(contents, "\xfe\xff", 2))
        return "UTF-16";
    size_t zeros[2] = {0}, sample = contents->size < 4096 ? contents->size : 4096;
    for (size_t i = 0; i < sample; i++)
        zeros[i % 2] += contents->bytes[i] == 0;
    for (int odd = 0; odd < 2; odd++)
        if (zeros[odd] > sample / 16 && zeros[odd] > 8 * zeros[!odd])
            return odd ? "UTF-16LE" : "UTF-16BE";
    return NULL;
}

static bool convert(buffer *contents, const char *name, const char *encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return fail("this system cannot read the encoding \"%s\"", encoding);
    buffer converted = {0};
    char *from = contents->bytes, chunk[65536];
    size_t left = contents->size;
    bool ok = true;
    do {
        char *to = chunk;
        size_t room = sizeof chunk;
        ok = iconv(converter, &from, &left, &to, &room) != (size_t)-1 || errno == E2BIG;
        buffer_append(&converted, chunk, sizeof chunk - room);
    } while (ok && left > 0);
    iconv_close(converter);
    buffer_free(contents);
    *contents = converted;
    return ok ||
           fail("%s, line %zu: this is not valid %s; save the file as UTF-8, or give --encoding",
                name, line_at(converted.bytes, converted.size), encoding);
}

// Bytes that are never UTF-8 are Windows-1252. A mix of both has no one reading.
static bool convert_unless_utf8(buffer *contents, const char *name) {
    size_t invalid = 0, sequences = 0, first_invalid = 0;
    for (size_t at = 0; at < contents->size;) {
        int32_t c = 0;
        utf8proc_ssize_t length =
            (unsigned char)contents->bytes[at] < 0x80
                ? 1
                : utf8proc_iterate((const uint8_t *)contents->bytes + at,
                                   (utf8proc_ssize_t)(contents->size - at), &c);
        if (length < 0 && invalid++ == 0)
            first_invalid = at;
        sequences += length > 1;
        at += length > 0 ? (size_t)length : 1;
    }
    if (invalid == 0)
        return true;
    // A few pairs of Windows-1252 letters happen to be valid UTF-8.
    if (sequences * 50 > invalid)
        return fail("%s, line %zu: the file is partly UTF-8, but the byte 0x%02x here is not; "
                    "repair the file, or give --encoding",
                    name, line_at(contents->bytes, first_invalid),
                    (unsigned char)contents->bytes[first_invalid]);
    note("%s is not UTF-8, and is read as Windows-1252; --encoding names another", name);
    return convert(contents, name, "WINDOWS-1252");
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
    if (starts_with(contents, "PK\3\4", 4) || starts_with(contents, "\xd0\xcf\x11\xe0", 4))
        return fail("%s is a spreadsheet or a ZIP archive; save the table as CSV", name);
    if (starts_with(contents, "\x1f\x8b", 2))
        return fail(
            "%s is compressed with gzip; unpack it, or pipe it in with zcat and give - as the file",
            name);
    encoding = encoding ? encoding : wide_encoding(contents);
    if (encoding && !convert(contents, name, encoding))
        return false;
    if (strlen(contents->bytes) < contents->size)
        return fail("%s, line %zu: there is a NUL byte, so this is not a text file", name,
                    line_at(contents->bytes, strlen(contents->bytes)));
    if (!convert_unless_utf8(contents, name))
        return false;
    unify_line_ends(contents);
    return true;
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

static char *normalise(const char *text, int options) {
    uint8_t *result = NULL;
    utf8proc_map(
        (const uint8_t *)text, 0, &result,
        (utf8proc_option_t)(UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE | options));
    return checked(result);
}

char *tidy_text(const char *text) {
    char *composed = normalise(text, 0);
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
        return normalise(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
    char *folded = copy_text(text, strlen(text));
    for (char *c = folded; *c; c++)
        if (*c >= 'A' && *c <= 'Z')
            *c += 'a' - 'A';
    return folded;
}

bool is_utf8(const char *text) {
    int32_t c = 0;
    for (utf8proc_ssize_t length = 0; *text; text += length)
        if ((length = utf8proc_iterate((const uint8_t *)text, -1, &c)) < 0)
            return false;
    return true;
}
