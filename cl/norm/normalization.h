// The formulas that the kernels of all normalisations share.
#pragma once

#include "../args/normalization.h"
#include "../lib/memory.h"

INLINE vreal rstd_of(vreal squares, vreal n, vreal epsilon) {
    return v_div(V(1.0f), v_sqrt(v_add(v_div(squares, n), epsilon)));
}

INLINE vreal normalized(vreal x, vreal mean, vreal inverse) {
    return v_mul(v_sub(x, mean), inverse);
}

// Returns dx from g, which is the gradient of the normalised input z.
INLINE vreal input_gradient(vreal g, vreal z, vreal mean_g, vreal mean_gz, vreal gain) {
    return v_mul(gain, v_fma(v_negate(z), mean_gz, v_sub(g, mean_g)));
}

// Returns the next value of one of batch norm's running statistics.
INLINE vreal moved_toward(vreal old, vreal target, vreal momentum) {
    return v_fma(momentum, v_sub(target, old), old);
}

// These reach an optional tensor [channels] at the variable `channel`. A kernel that stores to one
// defines STORES_FOR_CHANNEL, which holds for one work-item of each channel.
#define OF_CHANNEL(name, neutral)                                                                  \
    (PRESENT(name) ? (vreal)(load_one(DATA(name) + channel)) : (neutral))
#define STORE_FOR_CHANNEL(name, value)                                                             \
    do {                                                                                           \
        if (PRESENT(name) && STORES_FOR_CHANNEL)                                                   \
            store_result(DATA(name) + channel, 1, value);                                          \
    } while (false)
#define UPDATE_RUNNING(name, target)                                                               \
    STORE_FOR_CHANNEL(name, moved_toward((vreal)(load_one(DATA(name) + channel)), target,          \
                                         (vreal)(args.rule.momentum)))
