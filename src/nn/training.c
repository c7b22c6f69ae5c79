// Computes learning rates and the initialisers' scales, in arithmetic that no host can change.
#include "nn/support.h"

#include <samebits/scalar.h>

#define PI 0x1.921fb6p+1F

static float ratio(int64_t a, int64_t b) {
    return sb_scalar_divide(sb_scalar_from_int(a), sb_scalar_from_int(b));
}

// Raises to a power by squaring, from the lowest bit of the exponent up.
static float power(float base, int64_t exponent) {
    float result = 1;
    for (; exponent > 0; exponent /= 2, base = sb_scalar_multiply(base, base))
        result = exponent % 2 ? sb_scalar_multiply(result, base) : result;
    return result;
}

float sb_rate_at(const sb_rate_schedule *schedule, int64_t step) {
    if (step <= schedule->warmup_steps && schedule->warmup_steps > 0)
        return sb_scalar_multiply(schedule->peak,
                                  ratio(step > 0 ? step : 0, schedule->warmup_steps));
    int64_t warmup = schedule->warmup_steps > 0 ? schedule->warmup_steps : 0,
            done = step > warmup ? step - warmup - 1 : 0;
    int64_t period = schedule->period > 0 ? schedule->period : 1;
    float progress = ratio(done < period ? done : period, period), remaining = 1;
    switch (schedule->decay) {
    case SB_DECAY_LINEAR:
        remaining = sb_scalar_subtract(1, progress);
        break;
    case SB_DECAY_COSINE:
        remaining = sb_scalar_fma(sb_scalar_cos(sb_scalar_multiply(PI, progress)), 0.5F, 0.5F);
        break;
    case SB_DECAY_STEPS:
        return sb_scalar_multiply(schedule->peak, power(schedule->factor, done / period));
    default:
        return schedule->peak;
    }
    return sb_scalar_fma(sb_scalar_subtract(schedule->peak, schedule->floor), remaining,
                         schedule->floor);
}

sb_status sb_initialize(sb_context *context, sb_tensor weight, sb_initializer kind, float gain,
                        sb_random source) {
    const bool has_bad_shape = weight.rank < 2 || sb_element_count(weight) == 0;
    if (has_bad_shape || (unsigned)kind > SB_KAIMING_NORMAL)
        return sb_context_refuse(context, has_bad_shape ? SB_CAUSE_SHAPE : SB_CAUSE_VALUE,
                                 "sb_initialize: the weight must have rank 2 or more and some "
                                 "elements, and the kind must be known");
    int64_t fan_in = sb_element_count(weight) / weight.shape[0],
            fan_out = sb_element_count(weight) / weight.shape[1];
    bool is_xavier = kind == SB_XAVIER_UNIFORM || kind == SB_XAVIER_NORMAL,
         is_uniform = kind == SB_XAVIER_UNIFORM || kind == SB_KAIMING_UNIFORM;
    // A uniform value in [-b, b] has the variance b^2 / 3.
    int64_t numerator = (int64_t)(is_xavier ? 2 : 1) * (is_uniform ? 3 : 1);
    float scale = sb_scalar_multiply(
        gain, sb_scalar_sqrt(ratio(numerator, is_xavier ? fan_in + fan_out : fan_in)));
    return is_uniform ? sb_random_uniform(context, weight, -scale, scale, source)
                      : sb_random_normal(context, weight, 0, scale, source);
}
