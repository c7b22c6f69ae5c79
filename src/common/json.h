// Adds to Jansson what the command uses most.
#pragma once

#include <jansson.h>

// Returns the string under that key, or NULL if there is none. The object may be NULL.
static inline const char *text_member(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}
