#pragma once

#include "schedule/elementwise/map.h"

// The operands have one type, except where the form says otherwise.
typedef enum sb_typed_form {
    SB_FORM_PLAIN,
    SB_FORM_TEST,     // the output is bool
    SB_FORM_CHOICE,   // the first input is bool
    SB_FORM_DIVISION, // the kernel also takes the fault record
} sb_typed_form;

typedef struct sb_typed_op {
    const sb_kernel *kernel;
    uint32_t operation; // see cl/args/operations.h
    sb_typed_form form;
    int kinds;        // of the types that it takes
    bool also_floats; // through another kernel; for the message
} sb_typed_op;

// As sb_map_op.
sb_status sb_typed_map_op(sb_context *context, const char *name, sb_typed_op op,
                          const char *const *names, const sb_map_operands *operands);
