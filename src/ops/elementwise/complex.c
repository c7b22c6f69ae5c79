// Products and quotients of complex numbers, from the real ops on their parts.
#include "ops/elementwise/arithmetic.h"

#include <samebits/signal.h>

typedef struct parts {
    sb_tensor re, im;
} parts;

static parts parts_of(sb_tensor x) {
    return (parts){sb_select(x, -1, 0), sb_select(x, -1, 1)};
}

// y = fma(a, b, c * d), or with that product negated.
static void add_products(sb_call *call, const sb_map_operands *operands, bool subtracts) {
    const sb_tensor *t = operands->tensors, y = t[0];
    const sb_tensor second = sb_scratch(call, SB_FLOAT32, y.rank, y.shape);
    sb_map(call, SB_MAP(map_multiply), SB_TENSORS(second, t[3], t[4]));
    if (subtracts)
        sb_run_affine(call, second, second, -1, -0.0F);
    sb_map(call, SB_MAP(map_fma), SB_TENSORS(y, t[1], t[2], second));
}

// A quotient is the product with the conjugate, over the squared magnitude.
static sb_status multiply(sb_context *context, bool divides, sb_tensor y, sb_tensor a,
                          sb_tensor b) {
    sb_call call = sb_call_begin(context, divides ? "sb_complex_divide" : "sb_complex_multiply");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_check(&call, "a", a, SB_FLOAT32, SB_IN);
    sb_check(&call, "b", b, SB_FLOAT32, SB_IN);
    sb_require(&call, y.rank > 0 && y.shape[y.rank - 1] == 2,
               "y has shape %s, and its last axis must have two parts", sb_shape_text(y).text);
    const parts p = parts_of(sb_check_broadcast(&call, "a", a, y.rank, y.shape));
    const parts q = parts_of(sb_check_broadcast(&call, "b", b, y.rank, y.shape)), r = parts_of(y);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    add_products(&call, SB_TENSORS(r.re, p.re, q.re, p.im, q.im), !divides);
    add_products(&call, SB_TENSORS(r.im, p.im, q.re, p.re, q.im), divides);
    if (divides) {
        const sb_tensor squares = sb_scratch(&call, SB_FLOAT32, r.re.rank, r.re.shape);
        add_products(&call, SB_TENSORS(squares, q.re, q.re, q.im, q.im), false);
        sb_map(&call, SB_MAP(map_divide), SB_TENSORS(y, y, sb_insert_axis(squares, -1)));
    }
    return sb_call_end(&call);
}

sb_status sb_complex_multiply(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return multiply(context, false, y, a, b);
}

sb_status sb_complex_divide(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    return multiply(context, true, y, a, b);
}
