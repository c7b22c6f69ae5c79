// Finds out whether the many operands of an op on lists overlap.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// An extent is the bytes of a buffer from an operand's lowest element to its highest.
typedef struct sb_byte_range {
    uintptr_t root;
    int64_t start, end;
    bool is_written;
} sb_byte_range;

// Returns whether the extents that are written meet no other. It sorts them.
bool sb_are_independent(sb_byte_range *extents, size_t count);
