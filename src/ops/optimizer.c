#include "ops/internal.h"

#include <inttypes.h>
#include <samebits/scalar.h>

sb_adam_settings sb_adam_defaults(void) {
    return (sb_adam_settings){0.001F, 0.9F, 0.999F, 1e-8F};
}

// Joins 1 - x and 1 - y into 1 - x y, without the cancellation that forming x y would bring.
static float join_complements(float a, float b) {
    return sb_scalar_fma(sb_scalar_subtract(1, a), b, a);
}

// 1 - beta^step, by squaring from the lowest bit of the step up.
static float bias_correction(float beta, int64_t step) {
    float result = 0, power = sb_scalar_subtract(1, beta);
    for (; step > 0; step /= 2) {
        if (step % 2)
            result = join_complements(result, power);
        power = join_complements(power, power);
    }
    return result;
}

static void check_settings(sb_call *call, const sb_adam_settings *s) {
    const uint32_t one = sb_float_bits(1);
    sb_require(call,
               sb_is_finite_and_not_negative(s->learning_rate) &&
                   sb_is_finite_and_not_negative(s->epsilon),
               "the learning rate is %g and epsilon %g, and both must be finite and not negative",
               (double)s->learning_rate, (double)s->epsilon);
    sb_require(call, sb_float_bits(s->beta1) < one && sb_float_bits(s->beta2) < one,
               "the betas are %g and %g, and both must be at least 0 and below 1", (double)s->beta1,
               (double)s->beta2);
}

sb_status sb_adam(sb_context *context, sb_tensor weight, sb_tensor first_moment,
                  sb_tensor second_moment, sb_tensor gradient, const sb_adam_settings *settings,
                  int64_t step) {
    static const char *const names[] = {"weight", "first_moment", "second_moment", "gradient"};
    const sb_tensor tensors[] = {weight, first_moment, second_moment, gradient};
    sb_call call = sb_call_begin(context, "sb_adam");
    for (int t = 0; t < 4; t++) {
        sb_check(&call, names[t], tensors[t], SB_FLOAT32, t < 3 ? SB_OUT : SB_IN);
        sb_check_shape(&call, names[t], tensors[t], weight.rank, weight.shape);
    }
    sb_require(&call, step >= 1, "the step is %" PRId64 ", and must be 1 or more", step);
    sb_require(&call, settings != NULL, "the settings are NULL");
    if (!sb_call_ok(&call) || !settings)
        return sb_call_end(&call);
    check_settings(&call, settings);

    const float scalars[] = {
        sb_scalar_subtract(1, settings->beta1),
        settings->beta2,
        sb_scalar_subtract(1, settings->beta2),
        sb_scalar_divide(1, sb_scalar_sqrt(bias_correction(settings->beta2, step))),
        settings->epsilon,
        sb_scalar_divide(settings->learning_rate, bias_correction(settings->beta1, step))};
    sb_map_operands operands = {.tensors = {weight, first_moment, second_moment, gradient}};
    memcpy(operands.scalars, scalars, sizeof scalars);
    sb_map(&call, (sb_kernel){&sb_program_optimizer, "map_adam"}, operands);
    return sb_call_end(&call);
}
