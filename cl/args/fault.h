// Defines the record in which kernels report a fault in their data. The host reads it later.
#pragma once

#include "types.h"

enum {
    FAULT_INDEX,        // outside [0, limit)
    FAULT_SIGNED_INDEX, // outside [-limit, limit)
    FAULT_DIVISION,     // of an integer by zero
};

typedef struct fault_record {
    i32 op; // from sb_expect_fault; 0 while there is no fault
    i32 kind;
    i64 value, limit, position; // of an index
} fault_record;
