#include "ptx/parser.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

void refuse(const parser *p, const char *problem, const char *text) {
    fail("%s \"%s\" in %s, at line %d of its PTX", problem, text, p->kernel->signature.name,
         p->line);
}

static bool is_in_word(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '%' || c == '.';
}

static void skip_space_and_comments(parser *p) {
    for (;;) {
        if (p->rest[0] == '/' && p->rest[1] == '/')
            p->rest += strcspn(p->rest, "\n");
        else if (isspace((unsigned char)*p->rest))
            p->line += *p->rest++ == '\n';
        else
            return;
    }
}

void advance(parser *p) {
    skip_space_and_comments(p);
    size_t length = 0;
    while (is_in_word(p->rest[length]))
        length++;
    if (length == 0 && *p->rest)
        length = 1;
    if (length >= TOKEN_SIZE)
        refuse(p, "a name that is too long follows", p->token);
    memcpy(p->token, p->rest, length);
    p->token[length] = '\0';
    p->rest += length;
}

bool is_at(const parser *p, const char *token) {
    if (!*p->token)
        refuse(p, "the text ends before", token);
    return strcmp(p->token, token) == 0;
}

bool accept(parser *p, const char *token) {
    bool found = is_at(p, token);
    if (found)
        advance(p);
    return found;
}

void expect(parser *p, const char *token) {
    if (!accept(p, token))
        refuse(p, "unexpected", p->token);
}

void take_word(parser *p, char word[TOKEN_SIZE]) {
    if (!is_in_word(*p->token))
        refuse(p, "unexpected", p->token);
    memcpy(word, p->token, TOKEN_SIZE);
    advance(p);
}

bool is_at_number(const parser *p) {
    return isdigit((unsigned char)*p->token) || *p->token == '-';
}

// A float is written as 0f and its bits, and a double as 0d and its bits.
uint64_t take_number(parser *p) {
    const bool is_negative = accept(p, "-");
    const int mark = p->token[0] == '0' ? tolower((unsigned char)p->token[1]) : 0;
    const bool is_float = mark == 'f' || mark == 'd';
    char *end = NULL;
    uint64_t value = is_float ? strtoull(p->token + 2, &end, 16) : strtoull(p->token, &end, 0);
    if (end == p->token || (*end && strcmp(end, "U") != 0) || (is_float && is_negative))
        refuse(p, "unknown kind of number", p->token);
    advance(p);
    return is_negative ? 0 - value : value;
}

bool read_type(type *result, const char *name) {
    static const struct {
        const char *name;
        unsigned kind, bits;
    } types[] = {
        {"pred", PREDICATE, 1}, {"f32", FLOAT, 32},    {"f64", DOUBLE, 64},   {"b8", BITS, 8},
        {"b16", BITS, 16},      {"b32", BITS, 32},     {"b64", BITS, 64},     {"u8", UNSIGNED, 8},
        {"u16", UNSIGNED, 16},  {"u32", UNSIGNED, 32}, {"u64", UNSIGNED, 64}, {"s8", SIGNED, 8},
        {"s16", SIGNED, 16},    {"s32", SIGNED, 32},   {"s64", SIGNED, 64},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(name, types[i].name) != 0)
            continue;
        const uint64_t top = (uint64_t)1 << (types[i].bits - 1);
        *result = (type){types[i].kind, types[i].bits, top | (top - 1),
                         types[i].kind == SIGNED ? top : 0};
        return true;
    }
    return false;
}
