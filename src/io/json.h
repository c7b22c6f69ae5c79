// Parses the JSON of a safetensors header, because the library may link no JSON library. The rules
// are those of RFC 8259, with the limits of the parser in the official safetensors reader.
#pragma once

#include <samebits/base.h>
#include <stddef.h>
#include <stdint.h>

typedef enum sb_json_kind {
    SB_JSON_OTHER, // a boolean, or a number that is not SB_JSON_UINT64
    SB_JSON_NULL,
    SB_JSON_UINT64,
    SB_JSON_STRING,
    SB_JSON_ARRAY,
    SB_JSON_OBJECT,
} sb_json_kind;

// A document is an array of nodes in the order of the text. An array's items follow it, and so do
// an object's keys and values, alternately. The node after all that x contains is x + x->extent.
typedef struct sb_json {
    sb_json_kind kind;
    size_t extent;
    size_t count; // of an array's items, or an object's members
    union {
        uint64_t number;
        const char *string; // U+0000 is the two bytes C0 80, so that it does not end the string.
    };
} sb_json;

// Parses `size` bytes that a zero byte follows, and unescapes their strings in place. Returns
// SB_ERROR_FILE if they are not JSON. It does not check their encoding. The caller frees *document,
// also after a failure.
sb_status sb_parse_json(sb_json **document, char *text, size_t size);

// Returns the number of bytes before the first one that is zero or is not valid UTF-8.
size_t sb_valid_utf8_length(const char *text);
