#include "io/json.h"

#include <errno.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DEPTH = 127, HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATE_MASK = ~0x3ff };

// Each function moves `at` past what it reads, and returns false if it finds something else.
typedef struct parser {
    char *at;
    sb_json *nodes;
    size_t count, capacity;
    bool is_out_of_memory;
} parser;

size_t sb_valid_utf8_length(const char *text) {
    static const int lowest[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *at = (const unsigned char *)text;
    while (*at && (*at < 0x80 || (*at >= 0xc0 && *at < 0xf8))) {
        const int trailing = (*at >= 0xc0) + (*at >= 0xe0) + (*at >= 0xf0);
        int code = *at & (0x3f >> trailing), length = 1;
        while (length <= trailing && at[length] >> 6 == 2)
            code = code << 6 | (at[length++] & 0x3f);
        if (length <= trailing || code < lowest[trailing] || code > 0x10ffff ||
            (code >= HIGH_SURROGATE && code <= 0xdfff))
            break;
        at += length;
    }
    return (size_t)((const char *)at - text);
}

static bool take(parser *p, const char *word) {
    const bool is_there = strncmp(p->at, word, strlen(word)) == 0;
    p->at += is_there ? strlen(word) : 0;
    return is_there;
}

static bool take_after_space(parser *p, const char *word) {
    p->at += strspn(p->at, " \t\r\n");
    return take(p, word);
}

static bool take_digits(parser *p) {
    const size_t count = strspn(p->at, "0123456789");
    p->at += count;
    return count > 0;
}

// Returns the UTF-16 code unit of an escape \uXXXX, or -1.
static long take_code_unit(parser *p) {
    char digits[5] = "";
    if (!take(p, "\\u") || strspn(strncat(digits, p->at, 4), "0123456789abcdefABCDEF") < 4)
        return -1;
    p->at += 4;
    return strtol(digits, NULL, 16);
}

// Writes the escaped character as UTF-8, which is always shorter than the escape.
static bool unescape_character(parser *p, char **to) {
    static const long lead_bits[] = {0, 0xc0, 0xe0, 0xf0};
    long code = take_code_unit(p);
    if ((code & SURROGATE_MASK) == HIGH_SURROGATE) {
        const long low = take_code_unit(p);
        if ((low & SURROGATE_MASK) != LOW_SURROGATE)
            return false;
        code = 0x10000 + ((code - HIGH_SURROGATE) << 10) + (low - LOW_SURROGATE);
    } else if (code < 0 || (code & SURROGATE_MASK) == LOW_SURROGATE) {
        return false;
    }
    int trailing = (code == 0 || code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
    *(*to)++ = (char)(lead_bits[trailing] | code >> (6 * trailing));
    while (trailing-- > 0)
        *(*to)++ = (char)(0x80 | (code >> (6 * trailing) & 0x3f));
    return true;
}

// Starts after the opening quote.
static bool parse_string(parser *p, sb_json *node) {
    static const char escapes[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    char *to = p->at;
    node->kind = SB_JSON_STRING;
    node->string = to;
    while (*p->at != '"') {
        const char *escape = *p->at == '\\' && p->at[1] ? strchr(escapes, p->at[1]) : NULL;
        if (escape) {
            *to++ = meanings[escape - escapes];
            p->at += 2;
        } else if (*p->at != '\\' && (unsigned char)*p->at >= ' ') {
            *to++ = *p->at++;
        } else if (!unescape_character(p, &to)) {
            return false;
        }
    }
    p->at++;
    *to = 0;
    return true;
}

static bool parse_number(parser *p, sb_json *node) {
    const char *start = p->at;
    take(p, "-");
    bool ok = take(p, "0") || take_digits(p);
    if (take(p, "."))
        ok = ok && take_digits(p);
    if (take(p, "e") || take(p, "E")) {
        p->at += *p->at == '+' || *p->at == '-';
        ok = ok && take_digits(p);
    }
    char *end = NULL;
    errno = 0;
    node->number = strtoull(start, &end, 10);
    if (*start != '-' && end == p->at && errno == 0)
        node->kind = SB_JSON_UINT64;
    return ok && (node->kind == SB_JSON_UINT64 || !isinf(strtod(start, NULL)));
}

static bool add_node(parser *p) {
    if (p->count == p->capacity) {
        p->capacity = 2 * p->capacity + 256;
        sb_json *nodes = realloc(p->nodes, p->capacity * sizeof *nodes);
        p->is_out_of_memory = !nodes;
        if (!nodes)
            return false;
        p->nodes = nodes;
    }
    p->nodes[p->count++] = (sb_json){.kind = SB_JSON_OTHER, .extent = 1};
    return true;
}

static bool parse_value(parser *p, int depth) {
    const size_t index = p->count;
    if (!add_node(p))
        return false;
    if (take_after_space(p, "\""))
        return parse_string(p, &p->nodes[index]);
    if (take(p, "null")) {
        p->nodes[index].kind = SB_JSON_NULL;
        return true;
    }
    const bool is_object = take(p, "{");
    if (!is_object && !take(p, "["))
        return take(p, "true") || take(p, "false") || parse_number(p, &p->nodes[index]);
    size_t count = 0;
    bool ok = depth < MAX_DEPTH;
    for (; ok && !take_after_space(p, is_object ? "}" : "]"); count++) {
        ok = count == 0 || take(p, ",");
        if (ok && is_object)
            ok = take_after_space(p, "\"") && add_node(p) &&
                 parse_string(p, &p->nodes[p->count - 1]) && take_after_space(p, ":");
        ok = ok && parse_value(p, depth + 1);
    }
    p->nodes[index] = (sb_json){.kind = is_object ? SB_JSON_OBJECT : SB_JSON_ARRAY,
                                .extent = p->count - index,
                                .count = count};
    return ok;
}

sb_status sb_parse_json(sb_json **document, char *text, size_t size) {
    parser p = {.at = text};
    const bool ok =
        strlen(text) == size && parse_value(&p, 0) && p.at[strspn(p.at, " \t\r\n")] == 0;
    *document = p.nodes;
    return ok ? SB_OK : p.is_out_of_memory ? SB_ERROR_MEMORY : SB_ERROR_FILE;
}
