// Clipping, schedules and initialisers.
#include "support.h"

#include <math.h>

TestSuite(training_tools, .init = open_context, .fini = close_context);

Test(training_tools, clipping_scales_all_gradients_by_their_joint_norm) {
    sb_parameters *all = NULL;
    const sb_parameter *a = NULL, *b = NULL;
    sb_tensor norm = empty_floats(0, NULL);
    OK(sb_parameters_create(&all, context));
    OK(sb_parameters_add(all, &a, "a", SB_SHAPE(3, 3)));
    OK(sb_parameters_add(all, &b, "b", 0, NULL));
    OK(sb_fill(context, a->gradient, 1));
    OK(sb_fill(context, b->gradient, -4));
    OK(sb_parameters_clip(all, norm, 6));
    cr_expect(value_of(norm) == 5 && value_of(a->gradient) == 1);
    OK(sb_parameters_clip(all, SB_NONE, 1));
    float factor = 1 / (5 + 1e-6F);
    cr_expect(value_of(a->gradient) == factor && value_of(b->gradient) == -4 * factor);
    OK(sb_parameters_sgd(all, &(sb_sgd_settings){.learning_rate = 0.5F}));
    cr_expect_eq(value_of(b->value), 2 * factor);
    REFUSED(sb_parameters_clip(all, SB_NONE, -1), SB_ERROR_ARGUMENT, "the limit is -1");
    REFUSED(sb_parameters_sgd(all, &(sb_sgd_settings){.momentum = NAN}), SB_ERROR_ARGUMENT,
            "the momentum is nan");
    sb_parameters_destroy(all);
}

Test(training_tools, schedules_follow_their_formulas) {
    for (int64_t step = 1; step <= 40; step++) {
        double done = (double)step - 5, progress = fmin(done / 20, 1);
        const double wanted[] = {2, 0.5 + 1.5 * (1 - progress),
                                 0.5 + 0.75 * (1 + cos(M_PI * progress)),
                                 2 * pow(0.25, floor(done / 20))};
        for (sb_decay decay = SB_DECAY_NONE; decay <= SB_DECAY_STEPS; decay++) {
            float rate = sb_rate_at(&(sb_rate_schedule){2, 0.5F, 0.25F, 4, 20, decay}, step);
            cr_expect_lt(fabs(rate - (step <= 4 ? (double)step / 2 : wanted[decay])), 5e-7,
                         "decay %d, step %ld: %g", decay, (long)step, (double)rate);
        }
    }
}

Test(training_tools, initialisers_have_their_variance_and_bounds) {
    sb_tensor weight = empty_floats(SB_SHAPE(300, 100, 3)), result = empty_floats(0, NULL);
    const double variances[] = {4 * 2.0 / 1200, 4 * 2.0 / 1200, 4 / 300.0, 4 / 300.0};
    for (sb_initializer kind = SB_XAVIER_UNIFORM; kind <= SB_KAIMING_NORMAL; kind++) {
        OK(sb_initialize(context, weight, kind, 2, (sb_random){1}));
        OK(sb_variance(context, result, weight, SB_ALL_AXES, 0));
        cr_expect_lt(fabs(value_of(result) / variances[kind] - 1), 0.02);
        OK(sb_max(context, result, weight, SB_ALL_AXES));
        cr_expect_eq(value_of(result) < 1.7321 * sqrt(variances[kind]),
                     kind == SB_XAVIER_UNIFORM || kind == SB_KAIMING_UNIFORM);
    }
    REFUSED(sb_initialize(context, result, SB_XAVIER_NORMAL, 1, (sb_random){0}), SB_ERROR_ARGUMENT,
            "rank 2 or more");
}
