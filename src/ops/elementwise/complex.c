// Products and quotients of complex numbers, computed by the real ops on their parts.
#include "ops/elementwise/arithmetic.h"

#include <samebits/signal.h>

typedef struct parts {
    sb_tensor re, im;
} parts;

typedef enum complex_op { MULTIPLY, DIVIDE } complex_op;
typedef enum sign { PLUS, MINUS } sign;

static parts parts_of(sb_tensor x) {
    return (parts){.re = sb_select(x, -1, 0), .im = sb_select(x, -1, 1)};
}

// Computes y = fma(a, b, c * d) or y = fma(a, b, -(c * d)).
static void two_products(sb_call *call, sb_tensor y, sb_tensor a, sb_tensor b, sign second_sign,
                         sb_tensor c, sb_tensor d) {
    const sb_tensor second = sb_scratch(call, SB_FLOAT32, y.rank, y.shape);
    sb_map(call, SB_MAP(map_multiply), SB_TENSORS(second, c, d));
    if (second_sign == MINUS)
        sb_run_affine(call, second, second, -1, -0.0F);
    sb_map(call, SB_MAP(map_fma), SB_TENSORS(y, a, b, second));
}

// A quotient is the product with the conjugate, divided by the squared magnitude.
static sb_status run(sb_context *context, complex_op op, sb_tensor y, sb_tensor a, sb_tensor b) {
    sb_call call =
        sb_call_begin(context, op == DIVIDE ? "sb_complex_divide" : "sb_complex_multiply");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_check(&call, "a", a, SB_FLOAT32, SB_IN);
    sb_check(&call, "b", b, SB_FLOAT32, SB_IN);
    sb_require_cause(&call, SB_CAUSE_SHAPE, y.rank > 0 && y.shape[y.rank - 1] == 2,
                     "y has shape %s, and its last axis must have two parts",
                     sb_shape_text(y).text);
    const parts p = parts_of(sb_check_broadcast(&call, "a", a, y.rank, y.shape));
    const parts q = parts_of(sb_check_broadcast(&call, "b", b, y.rank, y.shape)), r = parts_of(y);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    two_products(&call, r.re, p.re, q.re, op == DIVIDE ? PLUS : MINUS, p.im, q.im);
    two_products(&call, r.im, p.im, q.re, op == DIVIDE ? MINUS : PLUS, p.re, q.im);
    if (op == DIVIDE) {
        const sb_tensor squares = sb_scratch(&call, SB_FLOAT32, r.re.rank, r.re.shape);
        two_products(&call, squares, q.re, q.re, PLUS, q.im, q.im);
        sb_map(&call, SB_MAP(map_divide), SB_TENSORS(y, y, sb_insert_axis(squares, -1)));
    }
    return sb_call_end(&call);
}

sb_status sb_complex_multiply(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return run(context, MULTIPLY, y, a, b);
}

sb_status sb_complex_divide(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return run(context, DIVIDE, y, a, b);
}
