// What ops use of each other. These take a call whose operands are already checked.
#ifndef SB_OPS_INTERNAL_H
#define SB_OPS_INTERNAL_H

#include "programs.h"
#include "runtime/launch.h"

// ---- map.c ----

// The operands y, a, b and c of a MAP kernel, as many as it uses, and its scalars as bits. The
// others broadcast to the first.
typedef struct sb_map_operands {
    sb_tensor tensors[4];
    uint32_t scalars[8];
} sb_map_operands;
void sb_map(sb_call *call, sb_kernel kernel, sb_map_operands operands);
// For 32-bit types. On a CPU it has a faster way to transpose.
void sb_map_copy(sb_call *call, sb_tensor y, sb_tensor x);
#define SB_TENSORS(...) ((sb_map_operands){.tensors = {__VA_ARGS__}})
// A whole public op. `names` are the operands', output first, and end with NULL.
sb_status sb_map_op(sb_context *context, const char *op, sb_kernel kernel, const char *const *names,
                    sb_map_operands operands);

// ---- copy.c ----

void sb_run_copy(sb_call *call, sb_tensor y, sb_tensor x);
void sb_run_fill(sb_call *call, sb_tensor y, uint32_t bits);
// Copies x, or fills with +0 where x is absent.
void sb_run_copy_or_zero(sb_call *call, sb_tensor y, sb_tensor x);

// Scratch of rank 0.
sb_tensor sb_constant(sb_call *call, uint32_t bits);

// x itself if it is dense or absent, else a dense copy.
sb_tensor sb_dense_input(sb_call *call, sb_tensor x);
// y itself if it is dense or absent, else scratch that sb_commit_output copies to y.
sb_tensor sb_dense_output(sb_call *call, sb_tensor y);
void sb_commit_output(sb_call *call, sb_tensor y, sb_tensor dense);
// x[..., n] as [rows, n]: a view where the strides allow, and else flawed.
sb_tensor sb_rows_view(sb_tensor x);
// The same, through a dense copy where they do not.
sb_tensor sb_rows_input(sb_call *call, sb_tensor x);

// Any view of x's buffer that starts `skip` elements after x.
sb_tensor sb_strided(sb_tensor x, int64_t skip, int rank, const int64_t *shape,
                     const int64_t *strides);
#define SB_STRIDES(...) ((const int64_t[]){__VA_ARGS__})

// ---- cast.c ----

void sb_run_cast(sb_call *call, sb_tensor y, sb_tensor x);

// ---- places.c ----

// Scratch integers: for each element of a view of rank 1 to 3, in row-major order, its distance
// from the first plus `start`.
sb_tensor sb_offsets(sb_call *call, int64_t start, int rank, const int64_t *shape,
                     const int64_t *strides);
// 0 to n - 1.
sb_tensor sb_counting(sb_call *call, int64_t n);
// Runs a MAP kernel of places.cl.
void sb_run_places(sb_call *call, const char *kernel, sb_map_operands operands);
// y = a where the integers b and c pass the test, which is a sum of WHERE_ flags.
void sb_run_where(sb_call *call, int test, sb_map_operands operands);

// ---- elementwise.c ----

// Runs a kernel of elementwise.cl.
void sb_run_elementwise(sb_call *call, const char *kernel, sb_map_operands operands);
void sb_run_divide_by(sb_call *call, sb_tensor y, sb_tensor x, int64_t count);

// y = 1 / x.
void sb_run_reciprocal(sb_call *call, sb_tensor y, sb_tensor x);
void sb_run_affine(sb_call *call, sb_tensor y, sb_tensor x, float factor, float shift);

// ---- reduce.c ----

// Dense operands, seen as [outer, n, inner] and reduced along n.
typedef struct sb_reduction {
    int64_t outer, n, inner;
} sb_reduction;
sb_reduction sb_check_reduction(sb_call *call, sb_tensor y, sb_tensor x, const char *name,
                                int axis);
// The sum of a, or of a * b where b is present.
void sb_run_sum(sb_call *call, sb_tensor y, sb_tensor a, sb_tensor b, sb_reduction shape);
// y[n], which may be absent or strided, from a[rows, n], or from a * b with a dense b.
void sb_run_sum_of_rows(sb_call *call, sb_tensor y, sb_tensor a, sb_tensor b);
void sb_run_mean(sb_call *call, sb_tensor y, sb_tensor x, sb_reduction shape);
// Either output may be absent.
void sb_run_extreme(sb_call *call, sb_tensor y, sb_tensor places, sb_tensor x, sb_reduction shape,
                    bool minimum);

// ---- matmul.c ----

// c = alpha a b + beta c + bias. a and b have the leading dimensions of c; the optional bias is
// [n].
typedef struct sb_product {
    sb_tensor c, a, b, bias;
    float alpha, beta;
    // Optional tables, for a of rank 3: a[batch, i, k] is then a_rows[i] + a_columns[k] elements
    // after the start of its matrix.
    sb_tensor a_rows, a_columns;
} sb_product;
void sb_run_product(sb_call *call, sb_product product);
void sb_run_matmul(sb_call *call, sb_tensor c, sb_tensor a, sb_tensor b);
// CPU schedule: x[batch, k, n] as scratch [batch, panels, k, width].
sb_tensor sb_pack_panels(sb_call *call, sb_tensor x, int64_t width);
static inline int64_t sb_tile_rows(const sb_call *call) {
    return sb_target_of(call)->tile_rows;
}
// Loop turns of one work-item for one tile of a product.
int64_t sb_tile_turns(int64_t depth);

// ---- linear.c ----

void sb_run_linear(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor weight, sb_tensor bias);
void sb_run_linear_backward(sb_call *call, sb_tensor dx, sb_tensor d_weight, sb_tensor d_bias,
                            sb_tensor dy, sb_tensor x, sb_tensor weight);

// ---- normalization.c ----

void sb_check_epsilon(sb_call *call, float epsilon);
// y = 1 / sqrt(squares / count + epsilon)
void sb_run_inverse_deviation(sb_call *call, sb_tensor y, sb_tensor squares, int64_t count,
                              float epsilon);
// z = fma(z, weight, bias), where either may be absent
void sb_run_scale_and_shift(sb_call *call, sb_tensor z, sb_tensor weight, sb_tensor bias);
// g = gains * fma(-z, overlaps, g)
void sb_run_normalization_gradient(sb_call *call, sb_tensor g, sb_tensor z, sb_tensor overlaps,
                                   sb_tensor gains);

// ---- batch_norm.c, convolution.c ----

// y[channels] from dense a[batch, channels, ...], or a * b: each plane's sum, then the sum of
// those.
void sb_run_channel_sum(sb_call *call, sb_tensor y, sb_tensor a, sb_tensor b);
// Gives [batch, channels, length] a width of 1.
sb_tensor sb_as_image(sb_tensor x);

// ---- softmax.c ----

// For each row, [rows, 1]: its maximum, and the sum of its exponentials.
typedef struct sb_row_statistics {
    sb_tensor tops, totals;
} sb_row_statistics;
// The operands are dense [rows, n], here with n above zero. `form` is a SOFTMAX_ constant.
sb_row_statistics sb_run_softmax(sb_call *call, sb_tensor y, sb_tensor x, int form);
void sb_run_softmax_backward(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor y);
// Its last step, with any strides: y * (dy - overlaps).
void sb_run_softmax_gradient(sb_call *call, sb_tensor dx, sb_tensor dy, sb_tensor y,
                             sb_tensor overlaps);

// ---- sort.c ----

typedef struct sb_sorted {
    sb_tensor keys, payload;
} sb_sorted;
// A stable sort of dense [n] keys as unsigned integers capped at `ceiling`, into scratch. Without a
// payload, each key carries its place.
sb_sorted sb_run_sort(sb_call *call, sb_tensor keys, sb_tensor payload, uint32_t ceiling);

// ---- indexing.c ----

// Arranges for a dense index outside [0, limit), other than `ignore`, to be reported.
void sb_run_index_check(sb_call *call, sb_tensor indices, int64_t limit, int64_t ignore);
// The operands of these three are dense, and a bad index is only skipped.
void sb_run_gather(sb_call *call, sb_tensor rows, sb_tensor table, sb_tensor indices,
                   int64_t ignore);
// indices is [rows, k].
void sb_run_gather_add(sb_call *call, sb_tensor rows, sb_tensor table, sb_tensor indices,
                       int64_t ignore);
// Each of the rows serves `repeat` consecutive indices.
void sb_run_scatter_add(sb_call *call, sb_tensor table, sb_tensor indices, sb_tensor rows,
                        int64_t repeat, int64_t ignore);

// ---- random.c ----

// y and x are dense, and element 0 takes word source.offset.
void sb_run_dropout(sb_call *call, sb_tensor y, sb_tensor x, float p, sb_random source);
void sb_check_probability(sb_call *call, const char *name, float p);

// These go by the bits, which the caller's flush-to-zero cannot bend.
static inline bool sb_is_zero(float x) {
    return (sb_float_bits(x) << 1) == 0;
}
static inline bool sb_is_finite_and_not_negative(float x) {
    return sb_float_bits(x) < 0x7f800000U || sb_is_zero(x);
}

#define SB_MINUS_INFINITY 0xff800000U

#endif
