// A growing list, and the parts of a collection of parameters that are private to the library.
#pragma once

#include "status.h"

#include <samebits/nn.h>
#include <stdlib.h>
#include <string.h>

// A growing array whose items are all of one size.
typedef struct sb_list {
    void *items;
    size_t count, capacity;
} sb_list;

// Returns room for one more item at the end, or NULL without memory.
static inline void *sb_list_append(sb_list *list, size_t item_size) {
    if (list->count == list->capacity) {
        size_t capacity = 2 * list->capacity + 16;
        void *items = realloc(list->items, capacity * item_size);
        if (!items)
            return NULL;
        list->items = items;
        list->capacity = capacity;
    }
    return (char *)list->items + list->count++ * item_size;
}

sb_context *sb_parameters_context(const sb_parameters *parameters);
// A tape retains the collections that it has met, so that either may be destroyed first. A
// destroyed collection is empty until its last release.
sb_parameters *sb_parameters_retain(sb_parameters *parameters);
void sb_parameters_release(sb_parameters *parameters);
// A backward pass says here whether the optimisers are to skip that parameter.
void sb_parameters_set_resting(sb_parameters *parameters, size_t index, bool rests);
// Returns whether an optimiser has run since the last call of sb_parameters_set_resting.
bool sb_parameters_were_updated(const sb_parameters *parameters);
