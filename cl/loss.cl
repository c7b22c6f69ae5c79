#include "lib/elementary.h"
#include "lib/map.h"

// Cross-entropy over logits x[rows, classes]. rates: 1 - smoothing, and smoothing / classes.
#define TARGET_ARGUMENTS                                                                           \
    long classes, long ignore, uint2 rates, TENSOR(const int, labels), TENSOR(const real, weights)

// How much a row counts, and how it shares that out: `own` for its label, and `spread` times a
// class's weight for every class. A label out of range makes them NaN.
typedef struct {
    vreal weight, own, spread;
    int label;
} row_target;

#define ROW_TARGET(i)                                                                              \
    target_of(DATA(labels)[i], classes, ignore, rates, DATA(weights), PRESENT(weights))

INLINE row_target target_of(int label, long classes, long ignore, uint2 rates,
                            global const real *weights, bool weighted) {
    vreal weight = V(0.0f), spread = V(0.0f);
    if (label != ignore) {
        bool known = label >= 0 && label < classes;
        weight = !known ? V_NAN : weighted ? (vreal)(weights[label]) : V(1.0f);
        spread = known ? v_from_bits((vu32)(rates.s1)) : V_NAN;
    }
    row_target target = {weight, v_mul(v_from_bits((vu32)(rates.s0)), weight), spread, label};
    return target;
}

#define CLASS_TARGETS(row, j)                                                                      \
    v_fma((row).spread,                                                                            \
          PRESENT(weights) ? load_span(DATA(weights) + (j), classes - (j)) : V(1.0f),              \
          v_select(LANE_INDEX + (int)(j) == (row).label, (row).own, V(0.0f)))

// The grid is [rows, 1].
KERNEL cross_entropy_weights(long4 grid, TARGET_ARGUMENTS, TENSOR(real, row_weights)) {
    patch mine = my_patch(grid);
    FOR_EACH_ROW (i, mine)
        store_result(DATA(row_weights) + i, 1, ROW_TARGET(i).weight);
}

// The grid is [rows, classes]. A class without a share adds +0, even if its logit is -infinity.
KERNEL cross_entropy_terms(long4 grid, TARGET_ARGUMENTS, TENSOR(real, terms), TENSOR(const real, x),
                           TENSOR(const real, tops), TENSOR(const real, log_totals)) {
    patch mine = my_patch(grid);
    FOR_EACH_ROW (i, mine) {
        row_target row = ROW_TARGET(i);
        FOR_EACH_SPAN (j, mine) {
            vreal target = CLASS_TARGETS(row, j);
            vreal surprise = v_sub(
                (vreal)(DATA(log_totals)[i]),
                v_sub(load_span(DATA(x) + i * classes + j, classes - j), (vreal)(DATA(tops)[i])));
            store_span(DATA(terms) + i * classes + j, classes - j,
                       v_select(v_magnitude(target) == 0, V(0.0f), v_mul(target, surprise)));
        }
    }
}

// Turns the probabilities in p, a grid of [rows, classes], into the gradient.
KERNEL cross_entropy_gradient(long4 grid, TARGET_ARGUMENTS, TENSOR(real, p),
                              TENSOR(const real, all_weights), TENSOR(const real, scale)) {
    patch mine = my_patch(grid);
    FOR_EACH_ROW (i, mine) {
        row_target row = ROW_TARGET(i);
        vreal mass = v_fma(row.spread, (vreal)(*DATA(all_weights)), row.own);
        FOR_EACH_SPAN (j, mine) {
            global real *p = DATA(p) + i * classes + j;
            store_result(
                p, classes - j,
                v_mul(v_fma(load_span(p, classes - j), mass, v_negate(CLASS_TARGETS(row, j))),
                      (vreal)(*DATA(scale))));
        }
    }
}

INLINE vreal binary_cross_entropy(vreal x, vreal target) {
    vreal e = v_exp(v_negate(v_abs(x))), sum = v_add(e, V(1.0f));
    // log(1 + e), with what rounding took from e put back.
    vreal softened = v_add(v_log(sum), v_div(v_sub(e, v_sub(sum, V(1.0f))), sum));
    return v_add(v_fma(v_negate(x), target, v_select(v_sign(x) != 0U, V(0.0f), x)), softened);
}

INLINE vreal squared(vreal x) {
    return v_mul(x, x);
}

// a: the predictions; b: the targets; c: d_loss / n.
MAP(map_binary_cross_entropy, put(y, binary_cross_entropy(get(a), get(b))))
MAP(map_binary_cross_entropy_backward, put(y, v_mul(v_sub(v_sigmoid(get(a)), get(b)), get(c))))
MAP(map_squared_error, put(y, squared(v_sub(get(a), get(b)))))
MAP(map_squared_error_backward, put(y, v_mul(v_sub(get(a), get(b)), v_mul(get(c), V(2.0f)))))
