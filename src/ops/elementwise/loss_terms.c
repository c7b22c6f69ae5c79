// The terms of losses, one for each element, and their gradients.
#include "ops/elementwise/map.h"

SB_BINARY_OP(sb_squared_terms, y, x, target,
             .float32 = SB_MAP_WITH(map_regression_terms, .operation = TERM_SQUARED))
sb_status sb_squared_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                    sb_tensor target, float factor) {
    return SB_MAP_OP(
        context, (dx, dy, x, target),
        .float32 = SB_MAP_WITH(map_terms_backward, .operation = TERM_SQUARED, .factor = factor));
}

sb_status sb_huber_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target,
                         float delta) {
    return SB_MAP_OP(
        context, (y, x, target),
        .float32 = SB_MAP_WITH(map_regression_terms, .operation = TERM_HUBER, .delta = delta));
}
sb_status sb_huber_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                  sb_tensor target, float delta, float factor) {
    return SB_MAP_OP(context, (dx, dy, x, target),
                     .float32 = SB_MAP_WITH(map_terms_backward, .operation = TERM_HUBER,
                                            .delta = delta, .factor = factor));
}

sb_status sb_smooth_l1_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target,
                             float beta) {
    return SB_MAP_OP(
        context, (y, x, target),
        .float32 = SB_MAP_WITH(map_regression_terms, .operation = TERM_SMOOTH_L1, .delta = beta));
}
sb_status sb_smooth_l1_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x,
                                      sb_tensor target, float beta, float factor) {
    return SB_MAP_OP(context, (dx, dy, x, target),
                     .float32 = SB_MAP_WITH(map_terms_backward, .operation = TERM_SMOOTH_L1,
                                            .delta = beta, .factor = factor));
}

SB_BINARY_OP(sb_soft_margin_terms, y, x, target, .float32 = SB_MAP(map_soft_margin_terms))
SB_TERNARY_OP(sb_soft_margin_terms_backward, dx, dy, x, target,
              .float32 = SB_MAP(map_soft_margin_backward))

SB_BINARY_OP(sb_probability_terms, y, x, target, .float32 = SB_MAP(map_probability_terms))
SB_TERNARY_OP(sb_probability_terms_backward, dx, dy, x, target,
              .float32 = SB_MAP_WITH(map_terms_backward, .operation = TERM_PROBABILITY))

SB_TERNARY_OP(sb_logit_terms, y, x, target, positive_weight, .float32 = SB_MAP(map_logit_terms))
