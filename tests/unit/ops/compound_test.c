// Ops that are formulas of other ops behave as one op.
#include "support.h"

#include <math.h>

TestSuite(compound, .init = open_context, .fini = close_context);

#define FLOATS(...) random_floats(SB_SHAPE(__VA_ARGS__))
#define NAMES(call, part) REFUSED(call, SB_ERROR_ARGUMENT, part)

static sb_status note_op(void *log, const char *op, const char *operand, sb_tensor result) {
    (void)result;
    sprintf((char *)log + strlen(log), "%s %s;", op, operand);
    return SB_OK;
}

Test(compound, an_observer_sees_the_whole_and_then_later_ops) {
    static char log[4096];
    const sb_tensor a = FLOATS(2, 2), y = FLOATS(2, 2), relative = random_floats(0, NULL);
    sb_context_observe(context, note_op, log);
    OK(sb_pseudo_inverse(context, y, a, relative, SB_NONE));
    NAMES(sb_p_norm(context, FLOATS(2), sb_slice(a, 1, 0, 0), 1, HUGE_VAL),
          "nothing along the axis");
    OK(sb_abs(context, y, a));
    cr_expect_str_eq(log, "sb_pseudo_inverse y;sb_random_uniform y;sb_abs y;");
}

Test(compound, refusals_name_the_op_and_the_operand) {
    const sb_tensor x = FLOATS(2, 3), rows = FLOATS(1, 2, 3), y = FLOATS(1, 2, 2);
    const sb_tensor labels = ints_of((int32_t[]){0, 3}, SB_SHAPE(2));
    NAMES(sb_logsumexp(context, FLOATS(3), x, 1), "sb_logsumexp: y has shape [3]");
    NAMES(sb_limit_norms(context, FLOATS(2, 3), x, 1, 0, 1), "p must be above zero");
    NAMES(sb_distances(context, y, rows, FLOATS(1, 2, 4), 2), "b has shape [1, 2, 4]");
    NAMES(sb_distances(context, y, rows, rows, -1), "p is -1");
    NAMES(sb_histogram_bins(context, labels, FLOATS(2), 1, 1, 5), "must be finite, and rise");
    NAMES(sb_window(context, FLOATS(3), (sb_window_shape)9, true, 0, 0), "no sb_window_shape");
    NAMES(sb_matrix_exponential(context, FLOATS(2, 3), x), "must be square");
    NAMES(sb_loss_terms(context, FLOATS(2, 3), x, x, x, SB_HUBER_LOSS, 1), "positive_weight");
    NAMES(sb_loss_terms(context, FLOATS(2), x, x, SB_NONE, (sb_loss_formula)9, 1), "formula");
    NAMES(sb_loss_terms_backward(context, FLOATS(2, 3), x, x, x, SB_LOGIT_LOSS, 0, 1), "gradient");
    NAMES(sb_margin_loss(context, FLOATS(2), x, labels, FLOATS(2), 1, false), "class_weights");
    OK(sb_margin_loss(context, FLOATS(2), x, labels, SB_NONE, 1, false));
    cr_expect_eq(sb_finish(context), SB_ERROR_INDEX);
}

Test(compound, a_partial_sum_of_float64_stays_float64) {
    sb_partial_sum *sum = NULL;
    sb_tensor x = SB_NONE;
    OK(sb_tensor_create(context, &x, SB_FLOAT64, SB_SHAPE(1)));
    OK(sb_partial_sum_create(&sum, context, 1, 0));
    for (int term = 0; term < 3; term++) {
        OK(sb_fill_float64(context, x, ldexp(1, -20 * term)));
        OK(sb_partial_sum_add(sum, x, 1));
    }
    NAMES(sb_partial_sum_add(sum, FLOATS(1), 1), "float64");
    OK(sb_partial_sum_total(sum, x));
    cr_expect_eq(*(double *)contents_of(x), 0x1.0000100001p0);
    sb_partial_sum_destroy(sum);
}
