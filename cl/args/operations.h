// The operations of the element-wise kernels over any types: see typed_scalars in map.h.
#ifndef SB_CL_ARGS_OPERATIONS_H
#define SB_CL_ARGS_OPERATIONS_H

// Of map_compare.
enum {
    COMPARE_EQUAL,
    COMPARE_NOT_EQUAL,
    COMPARE_LESS,
    COMPARE_LESS_EQUAL,
    COMPARE_GREATER,
    COMPARE_GREATER_EQUAL
};

// Of map_logic.
enum { LOGIC_AND, LOGIC_OR, LOGIC_XOR };

// Of map_integer_unary.
enum { INTEGER_NEGATE, INTEGER_ABS, INTEGER_NOT };

// Of map_integer_binary.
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

// Of map_integer_divide.
enum { FLOOR_QUOTIENT, FLOOR_REMAINDER, TRUNCATED_QUOTIENT, TRUNCATED_REMAINDER };

// Of map_piecewise, and of its forms with two and three inputs.
enum { LEAKY_RELU, HARDSIGMOID, HARDSWISH, CLAMP, INVERSE_ROOT, FRACTION };
enum {
    LEAKY_RELU_GRADIENT,
    HARDSIGMOID_GRADIENT,
    HARDSWISH_GRADIENT,
    CLAMP_GRADIENT,
    LOGIT_GRADIENT,
    PRELU,
    PRELU_SLOPE_TERM,
    SQUARED_TERM,
    HUBER_TERM,
    SMOOTH_L1_TERM,
};
enum {
    ADD_PRODUCT,
    ADD_QUOTIENT,
    MULTIPLY_THEN_ADD,
    PRELU_GRADIENT,
    SCALED_ELU_GRADIENT,
    SQUARED_GRADIENT,
    HUBER_GRADIENT,
    SMOOTH_L1_GRADIENT,
    PROBABILITY_GRADIENT,
};

// Of reduce_chunks and scan_chunks.
enum { REDUCE_SUM, REDUCE_PRODUCT, REDUCE_ANY, REDUCE_ALL, REDUCE_MAXIMUM, REDUCE_MINIMUM };

// Flags of map_follow_index.
enum {
    FOLLOW_FROM_VIEW = 1, // it starts at an element's own address, and not at one that it loads
    FOLLOW_FROM_END = 2,  // a negative index counts from the end
};

// Of the kernels of indexing_writes.cl.
enum {
    WRITE_REPLACE,
    WRITE_ADD,
    WRITE_TO_VALUES, // a gather
    WRITE_MULTIPLY,
    WRITE_MAXIMUM,
    WRITE_MINIMUM,
};

#endif
