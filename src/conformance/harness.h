// Runs cases on a device, in a chosen memory layout, between guard regions.
#pragma once

#include "conformance/case.h"

typedef enum sb_layout {
    SB_LAYOUT_DENSE,
    SB_LAYOUT_PADDED,     // an odd offset, and gaps after every dimension
    SB_LAYOUT_TRANSPOSED, // column-major
    SB_LAYOUT_REVERSED,   // negative strides, and every second element
    SB_LAYOUT_MIXED,      // each operand in another of the four
    SB_LAYOUT_COUNT
} sb_layout;

typedef enum sb_verdict { SB_EQUAL, SB_DIFFERENT, SB_COULD_NOT_RUN } sb_verdict;

typedef struct sb_outcome {
    sb_verdict verdict;
    sb_case_digest digest; // of what the device computed
    char detail[1200];     // unless equal: the case, and the first element at fault or the error
} sb_outcome;

// Replaces the problem's outputs with the device's. A write outside them counts as different.
sb_outcome sb_run_on_device(sb_context *context, sb_problem *problem, sb_layout layout);

// Compares the device with the golden digest. The reference runs only to explain a mismatch.
sb_outcome sb_verify_case(sb_context *context, const sb_case *spec, sb_layout layout);
