// The window functions of Fourier transforms, computed in float64 from other public ops.
#include "ops/compose.h"

#include <samebits/signal.h>

#define PI 0x1.921fb54442d18p+1

// Returns height * cos(t * angle).
static sb_tensor wave(sb_call *call, sb_tensor t, double angle, double height) {
    const sb_tensor cosines = sb_unary(call, sb_cos, sb_with_number(call, sb_multiply, t, angle));
    return sb_with_number(call, sb_multiply, cosines, height);
}

static sb_tensor kaiser(sb_call *call, sb_tensor t, double beta) {
    const sb_tensor y = sb_binary(call, sb_multiply, t, t), peak = sb_number(call, t.dtype, beta);
    SB_STEP(call, sb_subtract, y, sb_number(call, t.dtype, 1), y);
    SB_STEP(call, sb_multiply, y, sb_unary(call, sb_sqrt, y), peak);
    SB_STEP(call, sb_i0, y, y);
    return sb_binary(call, sb_divide, y, sb_unary(call, sb_i0, peak));
}

static sb_tensor heights(sb_call *call, sb_window_shape shape, sb_tensor t, double alpha,
                         double beta) {
    switch (shape) {
    case SB_WINDOW_COSINE:
        return sb_with_number(call, sb_add, wave(call, t, PI, beta), alpha);
    case SB_WINDOW_BLACKMAN: {
        const sb_tensor first = sb_with_number(call, sb_add, wave(call, t, PI, 0.5), 0.42);
        return sb_binary(call, sb_add, first, wave(call, t, 2 * PI, 0.08));
    }
    case SB_WINDOW_BARTLETT:
        return sb_with_number(call, sb_add, sb_unary(call, sb_negate, sb_unary(call, sb_abs, t)),
                              1);
    default:
        return kaiser(call, t, beta);
    }
}

sb_status sb_window(sb_context *context, sb_tensor y, sb_window_shape shape, bool is_periodic,
                    double alpha, double beta) {
    sb_call call = sb_call_begin(context, "sb_window");
    sb_check_any_float(&call, "y", y, SB_OUT, 1, y.shape);
    sb_require(&call, shape >= SB_WINDOW_COSINE && shape <= SB_WINDOW_KAISER,
               "the shape is %d, which is no sb_window_shape", (int)shape);
    if (!sb_call_ok(&call) || y.shape[0] <= 1) {
        SB_STEP(&call, sb_fill_float64, y, 1);
        return sb_call_end(&call);
    }
    const int64_t span = y.shape[0] - !is_periodic;
    const sb_tensor t = sb_scratch(&call, SB_FLOAT64, 1, y.shape);
    SB_STEP(&call, sb_arange, t, -span, 2);
    SB_STEP(&call, sb_divide, t, t, sb_number(&call, SB_FLOAT64, (double)span));
    sb_store(&call, y, heights(&call, shape, t, alpha, beta));
    return sb_call_end(&call);
}
