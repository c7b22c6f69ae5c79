// Handles the products of matrices and vectors.
#include "torch/tensors.h"

// The library would broadcast a batch, which these ops of PyTorch do not.
static bool require_factors(sb_aten_call *call, sb_tensor a, int a_rank, sb_tensor b, int b_rank) {
    const bool is_batch = a_rank == 3;
    const char *op = call->request->handler->name;
    if (a.rank != a_rank || b.rank != b_rank)
        return sb_aten_require(
            call, false, SB_CAUSE_SHAPE, "%s needs factors with %d and %d axes, and has %s and %s",
            op, a_rank, b_rank, sb_aten_shape_text(call, a), sb_aten_shape_text(call, b));
    if (a.shape[a_rank - 1] != b.shape[is_batch] || (is_batch && a.shape[0] != b.shape[0]))
        return sb_aten_require(call, false, SB_CAUSE_SHAPE,
                               "%s: the shapes %s and %s cannot be multiplied", op,
                               sb_aten_shape_text(call, a), sb_aten_shape_text(call, b));
    return sb_aten_require(call, a.dtype == b.dtype, SB_CAUSE_DTYPE,
                           "%s needs one type, and has %s and %s", op, sb_dtype_name(a.dtype),
                           sb_dtype_name(b.dtype));
}

static sb_tensor as_column(sb_tensor vector) {
    return sb_insert_axis(vector, -1);
}

static sb_tensor new_product(sb_aten_call *call, sb_tensor a, sb_tensor b) {
    return sb_aten_new_shaped(call, a.dtype, sb_matmul_shape(a, b));
}

static void dot(sb_aten_call *call, sb_tensor a, sb_tensor b) {
    require_factors(call, a, 1, b, 1);
    const sb_tensor y = sb_aten_new(call, a.dtype, 0, NULL);
    SB_ATEN_RUN(call, sb_dot, y, a, b, 0);
    sb_aten_return(call, y);
}

SB_ATEN_HANDLER(dot, self, tensor) {
    dot(call, args->self.tensor, args->tensor.tensor);
}

SB_ATEN_HANDLER(vdot, self, other) {
    dot(call, args->self.tensor, args->other.tensor);
}

static sb_tensor product(sb_aten_call *call, sb_tensor a, sb_tensor b) {
    const sb_tensor y = new_product(call, a, b);
    SB_ATEN_RUN(call, sb_matmul, y, a, b);
    return y;
}

SB_ATEN_HANDLER(mv, self, vec) {
    const sb_tensor a = args->self.tensor, b = args->vec.tensor;
    if (require_factors(call, a, 2, b, 1))
        sb_aten_return(call, sb_select(product(call, a, as_column(b)), 1, 0));
}

SB_ATEN_HANDLER(mm, self, mat2) {
    const sb_tensor a = args->self.tensor, b = args->mat2.tensor;
    if (require_factors(call, a, 2, b, 2))
        sb_aten_return(call, product(call, a, b));
}

SB_ATEN_HANDLER(bmm, self, mat2) {
    const sb_tensor a = args->self.tensor, b = args->mat2.tensor;
    if (require_factors(call, a, 3, b, 3))
        sb_aten_return(call, product(call, a, b));
}

// Returns alpha a b + beta c.
static sb_tensor added_product(sb_aten_call *call, sb_tensor c, sb_tensor a, sb_tensor b,
                               double alpha, double beta) {
    const sb_tensor y = new_product(call, a, b);
    SB_ATEN_RUN(call, sb_add_matmul, y, c, a, b, alpha, beta);
    return y;
}

SB_ATEN_HANDLER(addmv, self, mat, vec, beta, alpha) {
    const sb_tensor c = args->self.tensor, a = args->mat.tensor, b = args->vec.tensor;
    if (!require_factors(call, a, 2, b, 1))
        return;
    const sb_tensor y =
        added_product(call, as_column(c), a, as_column(b), args->alpha.real, args->beta.real);
    sb_aten_return(call, sb_select(y, 1, 0));
}

SB_ATEN_HANDLER(addmm, self, mat1, mat2, beta, alpha) {
    const sb_tensor c = args->self.tensor, a = args->mat1.tensor, b = args->mat2.tensor;
    const double alpha = args->alpha.real, beta = args->beta.real;
    if (!require_factors(call, a, 2, b, 2))
        return;
    const bool is_bias = c.rank == 1 && c.shape[0] == b.shape[1];
    if (is_bias && alpha == 1 && beta == 1 && a.dtype != SB_FLOAT64) {
        const sb_tensor y = new_product(call, a, b);
        SB_ATEN_RUN(call, sb_linear, y, a, sb_transpose(b, 0, 1), c);
        sb_aten_return(call, y);
    } else {
        sb_aten_return(call, added_product(call, c, a, b, alpha, beta));
    }
}

SB_ATEN_HANDLER(baddbmm, self, batch1, batch2, beta, alpha) {
    const sb_tensor c = args->self.tensor, a = args->batch1.tensor, b = args->batch2.tensor;
    if (require_factors(call, a, 3, b, 3))
        sb_aten_return(call, added_product(call, c, a, b, args->alpha.real, args->beta.real));
}
