// What the cases of the element-wise ops that compute in float64 share. The sizes are rows and
// columns. The option is the type of the operands, and may have the flag ANY_BITS.
#pragma once

#include "conformance/doubles.h"

enum { Y, A, B, C };
enum { TYPE = 15, ANY_BITS = 16 };

// The variant is an F64_ operation, and one of the last three functions is set.
typedef struct float64_op {
    sb_case_op base;
    double (*formula)(uint32_t operation, double a, double b, double c);
    sb_status (*unary)(sb_context *, sb_tensor, sb_tensor);
    sb_status (*binary)(sb_context *, sb_tensor, sb_tensor, sb_tensor);
    sb_status (*ternary)(sb_context *, sb_tensor, sb_tensor, sb_tensor, sb_tensor);
} float64_op;

static inline const float64_op *op_of(const sb_problem *p) {
    return (const float64_op *)p->spec->op;
}

static inline void declare_float64_map(sb_problem *p, sb_values values) {
    const sb_dtype dtype = (sb_dtype)(p->spec->option & TYPE);
    if (p->spec->option & ANY_BITS)
        values = SB_VALUES_ANY;
    sb_declare(p, "y", SB_OUTPUT, dtype, 2, p->spec->size);
    sb_declare_typed(p, "a", dtype, values, 2, p->spec->size);
    sb_leave_out(sb_declare_typed(p, "b", dtype, values, 2, p->spec->size), op_of(p)->unary);
    sb_leave_out(sb_declare_typed(p, "c", dtype, values, 2, p->spec->size), !op_of(p)->ternary);
}

// As an operand's `adjusted`, this makes three values in four whole numbers.
static inline uint64_t often_whole(const sb_array *x, uint64_t bits, uint32_t choice) {
    return choice % 4 == 0 ? bits : bits_of_number(x, trunc(number_of_bits(x, bits)));
}

static inline sb_status run_float64_map(sb_context *context, const sb_tensor *t,
                                        const sb_problem *p) {
    const float64_op *op = op_of(p);
    if (op->unary)
        return op->unary(context, t[Y], t[A]);
    return op->binary ? op->binary(context, t[Y], t[A], t[B])
                      : op->ternary(context, t[Y], t[A], t[B], t[C]);
}

// Sets each element of y to the formula. The input a stands in for those that are left out.
static inline void solve_float64_map(sb_problem *p) {
    const int second = p->operands[B].data ? B : A, third = p->operands[C].data ? C : A;
    for (int64_t i = 0; i < p->operands[Y].count; i++)
        set_value(p, Y, i,
                  op_of(p)->formula((uint32_t)p->spec->op->variant, value_at(p, A, i),
                                    value_at(p, second, i), value_at(p, third, i)));
}

// A family defines `describe`, `formula` and the cases' FLAGS before it uses these.
// clang-format off
#define F64_OP(arity, name, operation) \
    (&(const float64_op){{#name "_in_float64", describe, run_float64_map, solve_float64_map, \
                          F64_##operation}, .formula = formula, .arity = sb_##name}.base)
#define USUAL(arity, name, operation) \
    {F64_OP(arity, name, operation), {3, 37}, SB_FLOAT64, FLAGS}, \
    {F64_OP(arity, name, operation), {2, 37}, SB_FLOAT64 | ANY_BITS, FLAGS}
// clang-format on
