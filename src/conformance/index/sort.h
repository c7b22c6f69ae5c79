// Gives the order of a sort to the references that sort numbers of any type. -0 is below +0, and
// NaN is above everything.
#pragma once

#include "conformance/numbers.h"

typedef struct sort_entry {
    long double key;
    int64_t index;
} sort_entry;

// These two comparisons for qsort make it stable, as the lower index wins a tie.
static inline int ascending(const void *left, const void *right) {
    const sort_entry *a = left, *b = right;
    const int order = beats(a->key, b->key, false) - beats(b->key, a->key, false);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}
static inline int descending(const void *left, const void *right) {
    const sort_entry *a = left, *b = right;
    return beats(a->key, b->key, false) ? -1 : beats(b->key, a->key, false) ? 1 : ascending(a, b);
}
