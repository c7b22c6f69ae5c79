// What the cases of the element-wise ops on float32 share: their operands, and the loop of the
// reference. A case's sizes are the shape of y, up to the last size that is not zero.
#pragma once

#include "conformance/reference.h"

// Every case has these operands, and leaves out those that its op lacks.
enum { Y, A, B, C, DY, DA, DB };

// These are flags of a case's option. Its low three bits may also repeat a rank other than 2, which
// has no effect but stays, since the name of a released case never changes.
enum {
    ANY_BITS = 1, // the matrix a holds any bit patterns
    // a has size 1 in the odd dimensions and b in the even ones, and c has only the last one.
    BROADCAST = 8,
    WHOLE_A = 16, // a is not broadcast
};

typedef struct map_signature {
    int inputs;                   // from 1 to 3
    int gradients;                // 1 for that of a, and 2 for that of b as well
    sb_values a_values, b_values; // SB_VALUES_WIDE by default
} map_signature;

static inline void declare_map(sb_problem *p, map_signature s) {
    const int64_t *shape = p->spec->size;
    int64_t a_shape[SB_COUNT_OF(p->spec->size)], b_shape[SB_COUNT_OF(a_shape)];
    int rank = SB_COUNT_OF(a_shape);
    while (rank > 1 && shape[rank - 1] == 0)
        rank--;
    const bool broadcasts = p->spec->option & BROADCAST, whole_a = p->spec->option & WHOLE_A;
    for (int d = 0; d < rank; d++) {
        a_shape[d] = broadcasts && d % 2 == 1 && !whole_a ? 1 : shape[d];
        b_shape[d] = broadcasts && d % 2 == 0 ? 1 : shape[d];
    }
    const bool has_any_bits = rank == 2 && p->spec->option == ANY_BITS;
    const int c_rank = broadcasts ? 1 : rank;
    sb_declare_output(p, "y", rank, shape);
    sb_declare_input(p, "a", has_any_bits ? SB_VALUES_ANY : s.a_values, rank, a_shape);
    sb_leave_out(sb_declare_input(p, "b", s.b_values, rank, b_shape), s.inputs < 2);
    sb_leave_out(sb_declare_input(p, "c", SB_VALUES_WIDE, c_rank, shape + rank - c_rank),
                 s.inputs < 3);
    if (s.gradients > 0) {
        sb_declare_gradient(p, "dy", &p->operands[Y]);
        sb_declare_gradient(p, "da", &p->operands[A]);
    }
    if (s.gradients > 1)
        sb_declare_gradient(p, "db", &p->operands[B]);
}

static inline uint64_t without_sign(const sb_array *operand, uint64_t bits, uint32_t choice) {
    (void)operand;
    (void)choice;
    return bits & INT32_MAX;
}

// Makes an input lie between 0 and 1, unless the case asks for any bit patterns.
static inline void make_probabilities(sb_array *input) {
    if (input->values == SB_VALUES_ANY)
        return;
    input->values = SB_VALUES_SMALL;
    input->adjusted = without_sign;
}

// Returns the index of the element of an input that element i of y reads.
static inline int64_t broadcast_index(const sb_problem *p, int operand, int64_t i) {
    const sb_tensor *x = &p->operands[operand].form, *y = &p->operands[Y].form;
    int64_t index = 0;
    for (int d = 1; d <= x->rank; i /= y->shape[y->rank - d++])
        index += i % y->shape[y->rank - d] % x->shape[x->rank - d] * x->strides[x->rank - d];
    return index;
}

// Returns what element i of y reads from an input, or 0 if the input is left out.
static inline scalar input_at(const sb_problem *p, int operand, int64_t i) {
    return float_or(p, operand, broadcast_index(p, operand, i), 0);
}

// Sets each element of y to the formula of the case's variant.
static inline void solve_map(sb_problem *p,
                             scalar (*formula)(int variant, scalar a, scalar b, scalar c)) {
    for (int64_t i = 0; i < p->operands[Y].count; i++)
        floats(p, Y)[i] = stored(
            formula(p->spec->op->variant, input_at(p, A, i), input_at(p, B, i), input_at(p, C, i)));
}

static inline scalar maximum(scalar a, scalar b) {
    return beats(b, a, false) ? b : a;
}
static inline scalar minimum(scalar a, scalar b) {
    return beats(b, a, true) ? b : a;
}
static inline scalar log_sigmoid(scalar x) {
    return minimum(x, 0) - log1p_of(exp_of(-fabs(x)));
}

// Each of these gives an op a set of cases. A new op takes USUAL, which has ordinary values,
// special values among any bit patterns, and subnormals.
// clang-format off
#define USUAL(op) {op, {3, 37}}, {op, {3, 67}, ANY_BITS, SB_SPECIAL}, {op, {1, 40}, 0, SB_SUBNORMAL}
#define USUAL_AND_LARGE(op) USUAL(op), {op, {31, 1001}, 0, SB_LARGE}
#define BRIEF(op) {op, {2, 37}}, {op, {2, 67}, ANY_BITS, SB_SPECIAL}
#define BASIC(op) {op, {3, 37}}, {op, {9, 67}, 0, SB_SPECIAL}, {op, {70}, 1, SB_SUBNORMAL}
// clang-format on
