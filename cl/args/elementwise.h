// The operations and scalars of the kernels in cl/elementwise.
#pragma once

#include "types.h"

// ---- Operations. A kernel that has several reads its choice from the scalar `operation`. ----

// map_compare tests one of these relations.
enum {
    COMPARE_EQUAL,
    COMPARE_NOT_EQUAL,
    COMPARE_LESS,
    COMPARE_LESS_EQUAL,
    COMPARE_GREATER,
    COMPARE_GREATER_EQUAL
};

// map_logic joins the truth values of two elements.
enum { LOGIC_AND, LOGIC_OR, LOGIC_XOR };

// map_round gives a whole number beside its operand, or the operand's sign.
enum { ROUND_TO_NEAREST, ROUND_DOWN, ROUND_UP, ROUND_TOWARD_ZERO, ROUND_TO_SIGN };

// map_integer_unary takes one of these.
enum { INTEGER_NEGATE, INTEGER_ABS, INTEGER_NOT };

// map_integer_binary takes one of these.
enum {
    INTEGER_ADD,
    INTEGER_SUBTRACT,
    INTEGER_MULTIPLY,
    INTEGER_MAXIMUM,
    INTEGER_MINIMUM,
    INTEGER_AND,
    INTEGER_OR,
    INTEGER_XOR,
    INTEGER_SHIFT_LEFT,
    INTEGER_SHIFT_RIGHT,
};

// map_integer_divide returns one result of a division that rounds down or toward zero.
enum { FLOOR_QUOTIENT, FLOOR_REMAINDER, TRUNCATED_QUOTIENT, TRUNCATED_REMAINDER };

// map_add_term computes fma(a * factor, b, x), fma(a / b, factor, x) or a * b + x.
enum { ADD_FUSED_PRODUCT, ADD_QUOTIENT, ADD_ROUNDED_PRODUCT };

// map_piecewise takes the first four of these, and map_piecewise_backward takes them all.
enum {
    PIECEWISE_LEAKY_RELU,
    PIECEWISE_HARDSIGMOID,
    PIECEWISE_HARDSWISH,
    PIECEWISE_CLAMP,
    PIECEWISE_PRELU_SLOPE,
    PIECEWISE_LOGIT,
};

// map_regression_terms takes the first three of these, and map_terms_backward takes them all.
enum { TERM_SQUARED, TERM_HUBER, TERM_SMOOTH_L1, TERM_PROBABILITY };

// ---- Scalars ----

typedef struct affine_scalars {
    real_arg factor, shift;
} affine_scalars;

typedef struct term_scalars {
    u32 operation; // an ADD_ constant
    real_arg factor;
} term_scalars;

typedef struct piecewise_scalars {
    u32 operation;      // a PIECEWISE_ constant
    real_arg value;     // leaky ReLU's slope, or the gradient of logit outside its bounds
    real_arg low, high; // the bounds of clamp and logit
} piecewise_scalars;

typedef struct softplus_scalars {
    real_arg beta, threshold;
} softplus_scalars;

typedef struct scaled_elu_scalars {
    real_arg alpha, scale, rate;
    real_arg depth; // alpha * scale, for the gradient
} scaled_elu_scalars;

typedef struct loss_term_scalars {
    u32 operation;   // a TERM_ constant
    real_arg delta;  // the error at which the loss turns linear
    real_arg factor; // multiplies the gradient
} loss_term_scalars;

typedef struct pow_backward_scalars {
    i32 of_base; // 1 for the gradient of the base, and 0 for that of the exponent
} pow_backward_scalars;
