// The one entry of the element-wise ops. It checks the operands, and picks a kernel by type.
//
// An op names only the kernels that it has:
// - For float32, write a MAP function. If it has parameters that are not tensors, add a struct
//   NAME_scalars to cl/args/elementwise.h, and write the op as sb_affine is written.
// - For float64, add F64_NAME to its run in cl/args/float64.h: for arithmetic, before
//   F64_TRUNCATED_REMAINDER. Add its case to cl/elementwise/arithmetic_float64.cl, or for a
//   function to cl/lib/float64/operations.h. Its reference goes into arithmetic_float64.c,
//   elementary_float64.c or special.c of src/conformance/elementwise.
// - For integers, bools or the bits of any type, write a typed MAP function like map_select. Only
//   that kind of kernel keeps the bits of a NaN in every float type. Its reference is an
//   sb_case_op, like that of copy_typed.
#pragma once

#include "schedule/elementwise/map.h"

// Says how the operands of a typed MAP function differ from having one type.
typedef enum sb_map_form {
    SB_FORM_PLAIN,
    SB_FORM_PREDICATE, // the output is bool
    SB_FORM_SELECTION, // the first input is bool
    SB_FORM_DIVISION,  // the kernel also takes the fault record, to report a division by zero
} sb_map_form;

// Describes an op by up to three kernels. The type of the output chooses among them: `float32`
// takes float32 and the 16-bit floats, `float64` the remaining floats, and `typed` all the rest.
typedef struct sb_map_op {
    const char *name;
    const char *operand_names[5]; // the output's comes first, and "" ends them
    sb_map_operands operands;

    sb_task float32;  // from SB_MAP or SB_MAP_WITH
    uint32_t float64; // an F64_ operation

    const sb_kernel *typed; // a typed MAP function, which the remaining members describe
    uint32_t operation;     // from cl/args/elementwise.h
    int kinds;              // of the types that it takes
    sb_map_form form;
    int64_t iterations; // an upper estimate for one element, if it has a loop
} sb_map_op;

sb_status sb_run_map_op(sb_context *context, const sb_map_op *op);

// Runs the public op in whose body it stands. `tensors` lists up to four of that function's
// parameters in parentheses, the output first. The rest initialises the kernels of an sb_map_op.
#define SB_MAP_OP(context, tensors, ...)                                                           \
    sb_run_map_op(context,                                                                         \
                  &(const sb_map_op){.name = __func__, SB_NAMED_OPERANDS tensors, __VA_ARGS__})
#define SB_NAMED_OPERANDS(...)                                                                     \
    .operand_names = SB_OPERAND_NAMES(__VA_ARGS__, , , ), .operands = {{__VA_ARGS__}}
#define SB_OPERAND_NAMES(y, a, b, c, ...)                                                          \
    { #y, #a, #b, #c, "" }

// These define a whole public op that takes one, two or three inputs and no other parameter.
#define SB_UNARY_OP(name, y, x, ...)                                                               \
    sb_status name(sb_context *context, sb_tensor y, sb_tensor x) {                                \
        return SB_MAP_OP(context, (y, x), __VA_ARGS__);                                            \
    }
#define SB_BINARY_OP(name, y, a, b, ...)                                                           \
    sb_status name(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {                   \
        return SB_MAP_OP(context, (y, a, b), __VA_ARGS__);                                         \
    }
#define SB_TERNARY_OP(name, y, a, b, c, ...)                                                       \
    sb_status name(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b, sb_tensor c) {      \
        return SB_MAP_OP(context, (y, a, b, c), __VA_ARGS__);                                      \
    }
