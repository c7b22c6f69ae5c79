// A string set numbers its strings in the order of their first appearance. It starts as {0}.
#pragma once

#include "common/messages.h"

#include <jansson.h>

typedef struct string_set {
    json_t *numbers; // an object from each string to its number
    buffer texts;    // of const char *, pointing at that object's keys
} string_set;

// Returns the text's number, and adds the text if it is new. It must be UTF-8.
int32_t string_set_add(string_set *set, const char *text);
// Returns -1 if the text is not in the set.
int32_t string_set_find(const string_set *set, const char *text);
int32_t string_set_size(const string_set *set);
const char *string_set_at(const string_set *set, int32_t number);
void string_set_free(string_set *set);

// Metadata holds only strings, so this returns a JSON string whose text is a JSON array.
json_t *string_set_to_metadata(const string_set *set);
// Adds the strings of a JSON array's text. Fails silently if there are none, or if one repeats.
bool string_set_from_metadata(string_set *set, const char *text);
