// Small helpers of this layer.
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

// Room for one more item at the end, or NULL.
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
// Whether an optimiser has run since a backward pass last did so.
bool sb_parameters_were_updated(const sb_parameters *parameters);

// A float tensor on the tape with the shape of x.
static inline sb_tensor sb_tape_like(sb_tape *tape, sb_tensor x) {
    return sb_tape_tensor(tape, SB_FLOAT32, x.rank, x.shape);
}

// The axis counted from the first, or -1.
static inline int sb_axis_of(sb_tensor x, int axis) {
    return axis < -x.rank || axis >= x.rank ? -1 : axis < 0 ? axis + x.rank : axis;
}

// Fails the tape.
static inline sb_node sb_tape_refuse(sb_tape *tape, const char *message) {
    return sb_tape_record(
        tape, sb_context_fail(sb_tape_context(tape), SB_ERROR_ARGUMENT, "%s", message), NULL);
}

// By its bits, which the caller's flush-to-zero cannot bend.
static inline bool sb_is_nonzero(float x) {
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits << 1 != 0;
}

#define SB_SAVED(variable) .saved = &(variable), .saved_size = sizeof(variable)
