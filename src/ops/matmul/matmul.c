// The entries and checks of matrix multiplication, for every float type.
#include "schedule/matmul/matmul.h"
#include "ops/compose.h"

// Returns x broadcast to the leading dimensions of c.
static sb_tensor check_batch(sb_call *call, const char *name, sb_tensor x, sb_tensor c) {
    c.shape[c.rank - 2] = x.shape[x.rank - 2];
    c.shape[c.rank - 1] = x.shape[x.rank - 1];
    return sb_check_broadcast(call, name, x, c.rank, c.shape);
}

static sb_status gemm(sb_context *context, const char *op, sb_dtype dtype, sb_tensor c, float alpha,
                      sb_tensor a, sb_tensor b, float beta) {
    sb_call call = sb_call_begin_with_halves(context, op);
    sb_check(&call, "c", c, dtype, SB_OUT);
    sb_check(&call, "a", a, dtype, SB_IN);
    sb_check(&call, "b", b, dtype, SB_IN);
    sb_check_rank(&call, "c", c, 2, SB_MAX_RANK);
    sb_check_rank(&call, "a", a, 2, c.rank);
    sb_check_rank(&call, "b", b, 2, c.rank);
    // The leading axes of c may be wider than those of the product.
    const sb_tensor product = sb_matmul_shape(a, b);
    sb_require_cause(&call, SB_CAUSE_SHAPE,
                     !product.flaw && product.shape[product.rank - 2] == c.shape[c.rank - 2] &&
                         product.shape[product.rank - 1] == c.shape[c.rank - 1],
                     "a %s times b %s does not give c %s", sb_shape_text(a).text,
                     sb_shape_text(b).text, sb_shape_text(c).text);
    if (sb_call_ok(&call)) {
        a = check_batch(&call, "a", a, c);
        b = check_batch(&call, "b", b, c);
        if (dtype == SB_FLOAT64)
            sb_run_float64_matmul(&call, c, a, b);
        else
            sb_run_gemm(&call,
                        (sb_matmul_args){.c = c, .a = a, .b = b, .alpha = alpha, .beta = beta});
    }
    return sb_call_end(&call);
}

sb_status sb_gemm(sb_context *context, sb_tensor c, float alpha, sb_tensor a, sb_tensor b,
                  float beta) {
    return gemm(context, "sb_gemm", SB_FLOAT32, c, alpha, a, b, beta);
}

sb_status sb_matmul(sb_context *context, sb_tensor c, sb_tensor a, sb_tensor b) {
    return gemm(context, "sb_matmul", c.dtype == SB_FLOAT64 ? SB_FLOAT64 : SB_FLOAT32, c, 1, a, b,
                0);
}

// Checks the operands. Returns c * beta in the working type of y, or SB_NONE if beta is zero.
static sb_tensor check_summand(sb_call *call, sb_tensor y, sb_tensor c, sb_tensor a, sb_tensor b,
                               double beta) {
    sb_check_kind(call, "y", y, TYPE_KIND_FLOAT, SB_OUT);
    sb_check_kind(call, "c", c, TYPE_KIND_FLOAT, SB_IN);
    sb_check_kind(call, "a", a, TYPE_KIND_FLOAT, SB_IN);
    sb_check_kind(call, "b", b, TYPE_KIND_FLOAT, SB_IN);
    sb_check_broadcast(call, "c", c, y.rank, y.shape);
    if (!sb_call_ok(call) || sb_is_zero_double(beta))
        return SB_NONE;
    return sb_with_number(call, sb_multiply, sb_as_type(call, c, sb_working_type(y)), beta);
}

sb_status sb_add_matmul(sb_context *context, sb_tensor y, sb_tensor c, sb_tensor a, sb_tensor b,
                        double alpha, double beta) {
    sb_call call = sb_call_begin(context, "sb_add_matmul");
    const sb_tensor summand = check_summand(&call, y, c, a, b, beta);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_dtype type = sb_working_type(y);
    const sb_tensor product = sb_scratch(&call, type, y.rank, y.shape);
    SB_STEP(&call, sb_matmul, product, sb_as_type(&call, a, type), sb_as_type(&call, b, type));
    SB_STEP(&call, sb_fma, y, product, sb_number(&call, type, alpha),
            sb_is_present(summand) ? summand : sb_number(&call, type, 0));
    return sb_call_end(&call);
}

sb_status sb_add_outer_product(sb_context *context, sb_tensor y, sb_tensor c, sb_tensor a,
                               sb_tensor b, double alpha, double beta) {
    sb_call call = sb_call_begin(context, "sb_add_outer_product");
    const sb_tensor summand = check_summand(&call, y, c, a, b, beta);
    sb_check_rank(&call, "a", a, 1, 1);
    sb_check_rank(&call, "b", b, 1, 1);
    sb_check_shape(&call, "y", y, SB_SHAPE(a.shape[0], b.shape[0]));
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_dtype type = sb_working_type(y);
    const sb_tensor column = sb_insert_axis(sb_as_type(&call, a, type), 1);
    const sb_tensor product = sb_binary(&call, sb_multiply, column, sb_as_type(&call, b, type));
    SB_STEP(&call, sb_multiply, product, product, sb_number(&call, type, alpha));
    if (sb_is_present(summand))
        SB_STEP(&call, sb_add, product, product, summand);
    sb_store(&call, y, product);
    return sb_call_end(&call);
}
