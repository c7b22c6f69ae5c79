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
#define SB_TENSORS(...) ((sb_map_operands){.tensors = {__VA_ARGS__}})
// A whole public op. `names` are the operands', output first, and end with NULL.
sb_status sb_map_op(sb_context *context, const char *op, sb_kernel kernel, const char *const *names,
                    sb_map_operands operands);

// ---- copy.c ----

void sb_run_copy(sb_call *call, sb_tensor y, sb_tensor x);
void sb_run_fill(sb_call *call, sb_tensor y, uint32_t bits);
// Copies x, or fills with +0 where x is absent.
void sb_run_copy_or_zero(sb_call *call, sb_tensor y, sb_tensor x);

// x itself if it is dense or absent, else a dense copy.
sb_tensor sb_dense_input(sb_call *call, sb_tensor x);
// y itself if it is dense or absent, else scratch that sb_commit_output copies to y.
sb_tensor sb_dense_output(sb_call *call, sb_tensor y);
void sb_commit_output(sb_call *call, sb_tensor y, sb_tensor dense);
// x[..., n] as [rows, n]: a view where the strides allow, and else flawed.
sb_tensor sb_rows_view(sb_tensor x);
// The same, through a dense copy where they do not.
sb_tensor sb_rows_input(sb_call *call, sb_tensor x);

// ---- elementwise.c ----

// Runs a kernel of elementwise.cl.
void sb_run_elementwise(sb_call *call, const char *kernel, sb_map_operands operands);
void sb_run_divide_by(sb_call *call, sb_tensor y, sb_tensor x, int64_t count);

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
} sb_product;
void sb_run_product(sb_call *call, sb_product product);
void sb_run_matmul(sb_call *call, sb_tensor c, sb_tensor a, sb_tensor b);
// CPU schedule: x[batch, k, n] as scratch [batch, panels, k, width].
sb_tensor sb_pack_panels(sb_call *call, sb_tensor x, int64_t width);
// Loop turns of one work-item for one tile of a product.
int64_t sb_tile_turns(int64_t depth);

// ---- linear.c ----

void sb_run_linear(sb_call *call, sb_tensor y, sb_tensor x, sb_tensor weight, sb_tensor bias);
void sb_run_linear_backward(sb_call *call, sb_tensor dx, sb_tensor d_weight, sb_tensor d_bias,
                            sb_tensor dy, sb_tensor x, sb_tensor weight);

// ---- softmax.c ----

// For each row, [rows, 1]: its maximum, and the sum of its exponentials.
typedef struct sb_row_statistics {
    sb_tensor tops, totals;
} sb_row_statistics;
// y and x are dense [rows, n], with n above zero.
sb_row_statistics sb_run_softmax(sb_call *call, sb_tensor y, sb_tensor x);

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
void sb_run_gather(sb_call *call, sb_tensor rows, sb_tensor table, sb_tensor indices,
                   int64_t ignore);

// By its bits, which the caller's flush-to-zero cannot bend. -0 counts as not negative.
static inline bool sb_is_finite_and_not_negative(float x) {
    return sb_float_bits(x) < 0x7f800000U || sb_float_bits(x) == 0x80000000U;
}

#endif
