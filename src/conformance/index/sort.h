// The order of a sort, for the references that sort numbers of any type or find their extremes.
#pragma once

#include "conformance/numbers.h"

// Returns whether a comes after b in an ascending sort: -0 is below +0, and NaN above everything.
static inline bool is_above(long double a, long double b) {
    if (isnan(a) || isnan(b))
        return !isnan(b);
    return a == b ? signbit(b) && !signbit(a) : a > b;
}

typedef struct sort_entry {
    long double key;
    int64_t index;
} sort_entry;

// These two comparisons for qsort make it stable, as the lower index wins a tie.
static inline int ascending(const void *left, const void *right) {
    const sort_entry *a = left, *b = right;
    const int order = is_above(a->key, b->key) - is_above(b->key, a->key);
    return order ? order : (a->index > b->index) - (a->index < b->index);
}
static inline int descending(const void *left, const void *right) {
    const sort_entry *a = left, *b = right;
    return is_above(a->key, b->key) ? -1 : is_above(b->key, a->key) ? 1 : ascending(a, b);
}
