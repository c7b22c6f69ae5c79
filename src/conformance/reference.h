// Holds the helpers of the scalar reference. Compiled as float, the reference predicts bits.
// Compiled with SB_REFERENCE_DOUBLE, for the tests, it measures error and checks gradients.
#pragma once

#include "conformance/elements.h"
#include "conformance/shared.h"

#include <stdlib.h>
#include <string.h>
#include <tgmath.h>

#ifdef SB_REFERENCE_DOUBLE
#define EXPORTED(name) name##_double
#else
#define EXPORTED(name) name
#endif

// A family of float64 ops defines SB_FLOAT64_FAMILY to share the reference of a float32 family. It
// must use no elementary function, as those are then the host's.
#if defined(SB_REFERENCE_DOUBLE) || defined(SB_FLOAT64_FAMILY)
typedef double scalar;
#define ELEMENTARY(function) (function)
static inline scalar sigmoid(scalar x) {
    return 1 / (1 + exp(-x));
}
#else
typedef float scalar;
#define ELEMENTARY(function) sb_shared_##function
#endif

#define exp_of ELEMENTARY(exp)
#define log_of ELEMENTARY(log)
#define tanh_of ELEMENTARY(tanh)
#define sigmoid_of ELEMENTARY(sigmoid)
#define expm1_of ELEMENTARY(expm1)
#define erf_of ELEMENTARY(erf)
#define sin_of ELEMENTARY(sin)
#define pow_of ELEMENTARY(pow)
#define cos_of ELEMENTARY(cos)

// A family is named like its file, by which the build finds it.
#define FAMILY(name, cases)                                                                        \
    const sb_family EXPORTED(sb_family_##name) = {#name, cases, SB_COUNT_OF(cases)}

// A family defines `describe`, `run` and `reference` before it uses this.
#define OP(name, variant) (&(const sb_case_op){name, describe, run, reference, variant})

#define TRY SB_TRY

// Declares x, y, dy and dx, in that order. Both shapes have the same rank.
static inline void declare_both_passes(sb_problem *p, sb_values values, int rank,
                                       const int64_t *x_shape, const int64_t *y_shape) {
    const sb_array *x = sb_declare_input(p, "x", values, rank, x_shape);
    sb_declare_gradient(p, "dy", sb_declare_output(p, "y", rank, y_shape));
    sb_declare_gradient(p, "dx", x);
}

// Declares y, dy, dx, d_weight and d_bias, for a layer whose first operands are x, weight and bias.
static inline void declare_layer_results(sb_problem *p, int rank, const int64_t *y_shape) {
    sb_declare_gradient(p, "dy", sb_declare_output(p, "y", rank, y_shape));
    sb_declare_gradient(p, "dx", &p->operands[0]);
    sb_declare_gradient(p, "d_weight", &p->operands[1]);
    sb_declare_gradient(p, "d_bias", &p->operands[2]);
}

// Gives the float32 operands that are declared so far the type of the family.
static inline void retype_for_family(sb_problem *p) {
#ifdef SB_FLOAT64_FAMILY
    for (int k = 0; k < p->operand_count; k++)
        if (p->operands[k].form.dtype == SB_FLOAT32)
            p->operands[k].form.dtype = SB_FLOAT64;
#else
    (void)p;
#endif
}

// These return an operand's elements, or NULL if it is left out.
static inline scalar *floats(const sb_problem *p, int operand) {
    return p->operands[operand].data;
}
static inline int32_t *ints(const sb_problem *p, int operand) {
    return p->operands[operand].data;
}

// Returns element i of an operand, or `fallback` if the operand is left out.
static inline scalar float_or(const sb_problem *p, int operand, int64_t i, scalar fallback) {
    return floats(p, operand) ? floats(p, operand)[i] : fallback;
}

// These access element i of an operand of any integer type, or of bool. Setting wraps, makes a bool
// 0 or 1, and does nothing for an operand that is left out.
static inline int64_t integer_at(const sb_problem *p, int operand, int64_t i) {
    return sb_get_integer(&p->operands[operand], i);
}
static inline void set_integer(const sb_problem *p, int operand, int64_t i, int64_t value) {
    const sb_array *y = &p->operands[operand];
    if (y->data)
        sb_set_bits(y->data, y->form.dtype, i,
                    y->form.dtype == SB_BOOL ? value != 0 : (uint64_t)value);
}

// These access the bits of element i, of any type, even where float32 operands are held as double.
static inline uint64_t bits_at(const sb_problem *p, int operand, int64_t i) {
    const sb_array *x = &p->operands[operand];
    if (x->form.dtype != SB_FLOAT32 || sizeof(scalar) == sizeof(float))
        return sb_get_bits(x->data, x->form.dtype, i);
    return sb_get_bits(&(float){(float)floats(p, operand)[i]}, SB_FLOAT32, 0);
}
static inline void set_bits(const sb_problem *p, int operand, int64_t i, uint64_t bits) {
    const sb_array *y = &p->operands[operand];
    if (y->form.dtype != SB_FLOAT32 || sizeof(scalar) == sizeof(float)) {
        sb_set_bits(y->data, y->form.dtype, i, bits);
        return;
    }
    float value = 0;
    sb_set_bits(&value, SB_FLOAT32, 0, bits);
    floats(p, operand)[i] = value;
}

// Makes a NaN canonical, as a kernel's store does.
static inline scalar stored(scalar x) {
    return isnan(x) ? (scalar)NAN : x;
}

static inline scalar log1p_of(scalar x) {
    const scalar whole = x + 1, lost = (x - (whole - 1)) / whole;
    return x == 0 ? x : log_of(whole) + (isfinite(lost) ? lost : 0);
}

// Returns zeroed working memory. The reference is only a checker, so it aborts without memory.
static inline void *working(int64_t count, size_t size) {
    void *memory = calloc((size_t)count + 1, size);
    if (!memory)
        abort();
    return memory;
}

// Runs `work` with a dense tensor that lives only that long.
static inline sb_status
with_temporary(sb_context *context, const sb_tensor *operands, const sb_problem *p,
               sb_status (*work)(sb_context *, const sb_tensor *, const sb_problem *, sb_tensor),
               sb_dtype dtype, int rank, const int64_t *shape) {
    sb_tensor temporary = SB_NONE;
    TRY(sb_tensor_create(context, &temporary, dtype, rank, shape));
    sb_status status = work(context, operands, p, temporary);
    sb_tensor_release(context, &temporary);
    return status;
}

// Runs `work` with the tile of that class for every shape, so that a small case can reach it.
static inline sb_status
with_tile_of(sb_shape_class shapes,
             sb_status (*work)(sb_context *, const sb_tensor *, const sb_problem *),
             sb_context *context, const sb_tensor *operands, const sb_problem *p) {
    sb_tile before[SB_SHAPE_CLASSES];
    for (int i = 0; i < SB_SHAPE_CLASSES; i++)
        before[i] = sb_context_tile(context, (sb_shape_class)i);
    for (int i = 0; i < SB_SHAPE_CLASSES; i++)
        TRY(sb_context_set_tile(context, (sb_shape_class)i, before[shapes]));
    sb_status status = work(context, operands, p);
    for (int i = 0; i < SB_SHAPE_CLASSES; i++)
        TRY(sb_context_set_tile(context, (sb_shape_class)i, before[i]));
    return status;
}

// A line is a strided vector within an array.
typedef struct line {
    const scalar *first;
    int64_t stride;
} line;

// Returns the offset of line i along the middle axis of a dense [outer, n, inner].
static inline int64_t line_start(int64_t i, int64_t n, int64_t inner) {
    return i / inner * n * inner + i % inner;
}

// Returns the pairwise sum of a[i], or of a[i] * b[i] where b.first is not NULL.
static inline scalar pairwise(line a, line b, int64_t start, int64_t n) {
    if (n == 0 || !a.first)
        return 0;
    if (n == 1)
        return b.first ? a.first[start * a.stride] * b.first[start * b.stride]
                       : a.first[start * a.stride];
    int64_t p = 1;
    while (2 * p < n)
        p *= 2;
    return pairwise(a, b, start, p) + pairwise(a, b, start + p, n - p);
}

static inline scalar sum_of(line x, int64_t n) {
    return pairwise(x, (line){0}, 0, n);
}

// Sums one channel of a[batch, channels, plane], or of a * b: first each plane, then those sums.
static inline scalar channel_sum(const scalar *a, const scalar *b, int64_t channel,
                                 const int64_t shape[3]) {
    scalar *planes = working(shape[0], sizeof *planes);
    for (int64_t i = 0; i < shape[0]; i++)
        planes[i] =
            pairwise((line){a, 1}, (line){b, 1}, (i * shape[1] + channel) * shape[2], shape[2]);
    scalar total = sum_of((line){planes, 1}, shape[0]);
    free(planes);
    return total;
}

// Returns one output of a matmul: a chain of fma for each block of 256, then the blocks in order.
static inline scalar matmul_element(line a, line b, int64_t depth) {
    scalar total = 0;
    for (int64_t start = 0; start < depth; start += 256) {
        scalar block = 0;
        for (int64_t k = start; k < depth && k < start + 256; k++)
            block = fma(a.first[k * a.stride], b.first[k * b.stride], block);
        total = total + block;
    }
    return total;
}

// Returns whether `challenger` replaces `holder` as the maximum, or as the minimum. -0 is below
// +0, and the first NaN always wins.
static inline bool beats(long double challenger, long double holder, bool minimum) {
    if (isnan(challenger) || isnan(holder))
        return !isnan(holder);
    if (challenger == holder)
        return !signbit(challenger) != !signbit(holder) && !signbit(challenger) != minimum;
    return (challenger < holder) == minimum;
}

static inline int64_t index_of_extreme(line x, int64_t n, bool minimum) {
    int64_t best = 0;
    for (int64_t i = 1; i < n; i++)
        if (beats(x.first[i * x.stride], x.first[best * x.stride], minimum))
            best = i;
    return best;
}

static inline scalar sign_of(scalar x) {
    return x > 0 ? 1 : x < 0 ? -1 : x;
}

static inline scalar p_norm_of(line x, int64_t n, double p) {
    if (p == 2)
        return sqrt(pairwise(x, x, 0, n));
    scalar *terms = working(n, sizeof *terms);
    for (int64_t i = 0; i < n; i++) {
        const scalar size = fabs(x.first[i * x.stride]);
        terms[i] = p == 0               ? (scalar)(size != 0)
                   : p == 1 || isinf(p) ? size
                                        : pow_of(size, (scalar)p);
    }
    const line all = {terms, 1};
    const scalar y = isinf(p) ? terms[index_of_extreme(all, n, p < 0)] : sum_of(all, n);
    free(terms);
    return p == 0 || p == 1 || isinf(p) ? y : p == 0.5 ? y * y : pow_of(y, (scalar)(1 / p));
}

// Computes the gradients of y[rows, out] = x[rows, in] w[out, in]^T + bias. Outputs may be NULL.
static inline void linear_gradients(scalar *dx, scalar *dw, scalar *d_bias, const scalar *dy,
                                    const scalar *x, const scalar *w, int64_t rows, int64_t in,
                                    int64_t out) {
    for (int64_t at = 0; dx && at < rows * in; at++)
        dx[at] =
            stored(matmul_element((line){dy + at / in * out, 1}, (line){w + at % in, in}, out));
    for (int64_t at = 0; dw && at < out * in; at++)
        dw[at] = stored(matmul_element((line){dy + at / in, out}, (line){x + at % in, in}, rows));
    for (int64_t o = 0; d_bias && o < out; o++)
        d_bias[o] = stored(sum_of((line){dy + o, out}, rows));
}

typedef struct softmax_stats {
    scalar max, sum;
} softmax_stats;

// Writes the softmax of x to y, which has the stride of x.
static inline softmax_stats softmax_of(scalar *y, line x, int64_t n) {
    softmax_stats s = {.max = x.first[index_of_extreme(x, n, false) * x.stride]};
    for (int64_t j = 0; j < n; j++)
        y[j * x.stride] = exp_of(x.first[j * x.stride] - s.max);
    s.sum = sum_of((line){y, x.stride}, n);
    for (int64_t j = 0; j < n; j++)
        y[j * x.stride] = stored(y[j * x.stride] * (1 / s.sum));
    return s;
}

// Writes the gradient of a softmax's input to dx, which may be dy. Both have the stride of y.
static inline void softmax_gradient(scalar *dx, const scalar *dy, line y, int64_t n) {
    const scalar dot = pairwise(y, (line){dy, y.stride}, 0, n);
    for (int64_t at = 0; at < n * y.stride; at += y.stride)
        dx[at] = stored(y.first[at] * (dy[at] - dot));
}

static inline uint32_t random_word(sb_random source, int64_t i) {
    uint64_t position = source.offset + (uint64_t)i, block = position / 4;
    uint32_t counter[4] = {(uint32_t)block, (uint32_t)(block >> 32), (uint32_t)source.stream,
                           (uint32_t)(source.stream >> 32)};
    sb_shared_philox(counter, (uint32_t)source.seed, (uint32_t)(source.seed >> 32));
    return counter[position % 4];
}

static inline scalar random_fraction(sb_random source, int64_t i) {
    return (scalar)(random_word(source, i) >> 8) / 16777216;
}
