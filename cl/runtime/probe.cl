// Computes operations whose answers the host knows, in the order of src/runtime/device/probe.c.
//
// It reads operands[3, n] at run time, so that a compiler folds nothing that it could not fold in a
// real kernel, and writes results[PROBE_RESULTS, n]. A work-item takes one vector of each operand.
// The first work-item also writes facts[FACT_COUNT], about loops and the build's options.
#include "../args/probe.h"
#include "../lib/memory.h"

#if SB_KIND != KIND_SOFT && (defined(__FAST_RELAXED_MATH__) || __FINITE_MATH_ONLY__)
#define RELAXED 1
#else
#define RELAXED 0
#endif

INLINE vreal scaled_by(vreal x, vreal factor) {
    return v_mul(x, factor);
}

// These loops are scalar whatever the lanes, because that is what a compiler would vectorise. As in
// the kernels, the chain of fma has no IN_ORDER.
INLINE void store_chains(global uint *facts, global const real *a, global const real *b, int n) {
#if SB_LANES > 1
#define v_add(x, y) ((x) + (y))
#define v_fma fma
#endif
    real sum = REAL(0.0f), dot = REAL(0.0f);
    IN_ORDER
    for (int i = 0; i < n; i++)
        sum = v_add(sum, b[i]);
    for (int i = 0; i < n; i++)
        dot = v_fma(a[i], b[i], dot);
    facts[FACT_SUM] = real_bits(sum);
    facts[FACT_DOT] = real_bits(dot);
#undef v_add
#undef v_fma
}

KERNEL probe(probe_args args, TENSOR(real, results), TENSOR(uint, facts),
             TENSOR(const real, operands)) {
    long n = args.n, at = item_index(args.plan) * SB_LANES;
    if (at >= n)
        return;
    global real *out = DATA(results) + at;
    global const real *in = DATA(operands) + at;
    vreal a = v_load(in), b = v_load(in + n), c = v_load(in + 2 * n);

    // Each product below has one use, or the compiler would have no reason to fuse it.
    vreal chain = c;
    IN_ORDER
    for (int i = 0; i < args.short_loop; i++)
        chain = v_add(v_mul(chain, a), b);
    vreal product = v_mul(a, b);
    vreal answers[PROBE_RESULTS] = {v_add(a, b),
                                    v_sub(a, b),
                                    v_mul(b, c),
                                    v_fma(a, b, c),
                                    v_add(product, c),
                                    chain,
                                    v_sub(b, scaled_by(a, c)),
                                    v_sub(v_add(a, c), a),
                                    v_mul(a, V(0.0f)),
                                    v_add(a, V(0.0f)),
                                    v_from_int(v_signed(v_bits(a)) >> 8),
                                    v_div(a, b),
                                    v_sqrt(a)};
    UNROLL
    for (int i = 0; i < PROBE_RESULTS; i++)
        v_store(out + i * n, v_canonical(answers[i]));

    if (at == 0) {
        store_chains(DATA(facts), in + n / 2, in + n + n / 2, (int)(n / 2));
        uint state = (uint)args.short_loop;
        for (int i = 0; i < args.long_loop; i++)
            state = (state ^ (state >> 15)) * 0x2c1b3c6dU + 1;
        DATA(facts)[FACT_RELAXED] = RELAXED;
        DATA(facts)[FACT_STATE] = state;
    }
}
