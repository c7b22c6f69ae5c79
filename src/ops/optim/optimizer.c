// The steps of Adam and SGD, on one tensor or on many.
#include "ops/optim/optimizer_lists.h"
#include "schedule/elementwise/map.h"

#include <inttypes.h>
#include <samebits/scalar.h>

sb_adam_settings sb_adam_defaults(void) {
    return (sb_adam_settings){
        .learning_rate = 0.001F, .beta1 = 0.9F, .beta2 = 0.999F, .epsilon = 1e-8F};
}

// Given 1 - x and 1 - y, returns 1 - x y without the cancellation that forming x y would bring.
static float combine_complements(float a, float b) {
    return sb_scalar_fma(sb_scalar_subtract(1, a), b, a);
}

// Returns 1 - beta^step, by squaring from the lowest bit of the step up.
static float bias_correction(float beta, int64_t step) {
    float result = 0, power = sb_scalar_subtract(1, beta);
    for (; step > 0; step /= 2) {
        if (step % 2)
            result = combine_complements(result, power);
        power = combine_complements(power, power);
    }
    return result;
}

static void check_setting(sb_call *call, const char *name, float value) {
    sb_require(call, sb_is_finite_and_not_negative(value),
               "the %s is %g, and must be finite and not negative", name, (double)value);
}

static void check_settings(sb_call *call, const sb_adam_settings *s) {
    const uint32_t one = sb_float_bits(1);
    check_setting(call, "learning rate", s->learning_rate);
    check_setting(call, "epsilon", s->epsilon);
    check_setting(call, "weight decay", s->weight_decay);
    sb_require(call, (unsigned)s->form <= SB_ADAM_THINC, "the form %d is unknown", (int)s->form);
    sb_require(call, sb_float_bits(s->beta1) < one && sb_float_bits(s->beta2) < one,
               "the betas are %g and %g, and both must be at least 0 and below 1", (double)s->beta1,
               (double)s->beta2);
}

static adam_scalars adam_scalars_of(sb_call *call, const sb_adam_settings *settings, int64_t step) {
    sb_require(call, settings != NULL, "the settings are NULL");
    sb_require(call, step >= 1, "the step is %" PRId64 ", and must be 1 or more", step);
    if (!sb_call_ok(call) || !settings)
        return (adam_scalars){0};
    check_settings(call, settings);
    sb_adam_form form = settings->form;
    float rate = settings->learning_rate,
          root = sb_scalar_sqrt(bias_correction(settings->beta2, step));
    float shrink = sb_scalar_fma(-rate, settings->weight_decay, 1);
    return (adam_scalars){
        .first_rate = sb_scalar_subtract(1, settings->beta1),
        .second_rate = sb_scalar_subtract(1, settings->beta2),
        .beta2 = settings->beta2,
        .root_correction = form == SB_ADAM_THINC ? 1 : sb_scalar_divide(1, root),
        .epsilon = settings->epsilon,
        .step_size = sb_scalar_divide(form == SB_ADAM_THINC ? sb_scalar_multiply(rate, root) : rate,
                                      bias_correction(settings->beta1, step)),
        .decay = form == SB_ADAM_PYTORCH ? settings->weight_decay : 0,
        .shrink_before = form == SB_ADAMW ? shrink : 1,
        .shrink_after = form == SB_ADAM_THINC ? shrink : 1};
}

static sgd_scalars sgd_scalars_of(sb_call *call, const sb_sgd_settings *settings) {
    sb_require(call, settings != NULL, "the settings are NULL");
    if (!settings)
        return (sgd_scalars){0};
    check_setting(call, "learning rate", settings->learning_rate);
    check_setting(call, "momentum", settings->momentum);
    check_setting(call, "weight decay", settings->weight_decay);
    return (sgd_scalars){.rate = settings->learning_rate,
                         .momentum = settings->momentum,
                         .decay = settings->weight_decay,
                         .nesterov = settings->nesterov};
}

// The last tensor is the gradient, and the others are updated.
static void check_tensors(sb_call *call, const char *const *names, const sb_map_operands *operands,
                          int count) {
    const sb_tensor *tensors = operands->tensors;
    for (int t = 0; t < count; t++)
        sb_check_floats(call, names[t], tensors[t], t < count - 1 ? SB_OUT : SB_IN, tensors[0].rank,
                        tensors[0].shape);
}

sb_status sb_adam(sb_context *context, sb_tensor weight, sb_tensor first_moment,
                  sb_tensor second_moment, sb_tensor gradient, const sb_adam_settings *settings,
                  int64_t step) {
    static const char *const names[] = {"weight", "first_moment", "second_moment", "gradient"};
    const sb_map_operands *operands = SB_TENSORS(weight, first_moment, second_moment, gradient);
    sb_call call = sb_call_begin_with_halves(context, "sb_adam");
    check_tensors(&call, names, operands, 4);
    const adam_scalars scalars = adam_scalars_of(&call, settings, step);
    sb_map(&call, (sb_task){{SB_KERNEL(map_adam)}, .scalars = &scalars}, operands);
    return sb_call_end(&call);
}

sb_status sb_sgd(sb_context *context, sb_tensor weight, sb_tensor velocity, sb_tensor gradient,
                 const sb_sgd_settings *settings) {
    static const char *const names[] = {"weight", "velocity", "gradient"};
    const sb_map_operands *operands = SB_TENSORS(weight, velocity, gradient);
    sb_call call = sb_call_begin_with_halves(context, "sb_sgd");
    check_tensors(&call, names, operands, 3);
    const sgd_scalars scalars = sgd_scalars_of(&call, settings);
    sb_map(&call, (sb_task){{SB_KERNEL(map_sgd)}, .scalars = &scalars}, operands);
    return sb_call_end(&call);
}

sb_status sb_adam_many(sb_context *context, const sb_tensor *weights,
                       const sb_tensor *first_moments, const sb_tensor *second_moments,
                       const sb_tensor *gradients, int count, const sb_adam_settings *settings,
                       int64_t step) {
    static const char *const names[] = {"weights", "first_moments", "second_moments", "gradients"};
    const sb_tensor_list list = {
        {weights, first_moments, second_moments, gradients}, .operand_count = 4, .count = count};
    sb_call call = sb_call_begin_with_halves(context, "sb_adam_many");
    const adam_scalars scalars = adam_scalars_of(&call, settings, step);
    if (sb_check_list(&call, names, list, 3)) {
        sb_update_list(&call, (sb_task){{SB_KERNEL(adam_list)}, .scalars = &scalars}, list,
                       SB_NONE);
        return sb_call_end(&call);
    }
    sb_status status = sb_call_end(&call);
    for (int i = 0; i < count && status == SB_OK; i++)
        status = sb_adam(context, weights[i], first_moments[i], second_moments[i], gradients[i],
                         settings, step);
    return status;
}

sb_status sb_sgd_many(sb_context *context, const sb_tensor *weights, const sb_tensor *velocities,
                      const sb_tensor *gradients, int count, const sb_sgd_settings *settings) {
    static const char *const names[] = {"weights", "velocities", "gradients"};
    const sb_tensor_list list = {
        {weights, velocities, gradients}, .operand_count = 3, .count = count};
    sb_call call = sb_call_begin_with_halves(context, "sb_sgd_many");
    const sgd_scalars scalars = sgd_scalars_of(&call, settings);
    if (sb_check_list(&call, names, list, 2)) {
        sb_update_list(&call, (sb_task){{SB_KERNEL(sgd_list)}, .scalars = &scalars}, list, SB_NONE);
        return sb_call_end(&call);
    }
    sb_status status = sb_call_end(&call);
    for (int i = 0; i < count && status == SB_OK; i++)
        status = sb_sgd(context, weights[i], velocities[i], gradients[i], settings);
    return status;
}
