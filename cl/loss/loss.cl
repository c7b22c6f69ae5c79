// Cross-entropy of logits x[rows, classes] with labels[rows], and the terms of the losses that are
// a mean over elements. In the row kernels a team holds a row, as lib/rows.h describes, and the
// variant gives its layout and the operands' types.
#include "../args/loss.h"
#include "../lib/elementary.h"
#include "../lib/map.h"

// A row's target distribution: its label gets `on_label`, and every class gets `smoothing` times
// the class's weight. A label out of range makes both NaN.
typedef struct {
    vreal on_label, smoothing;
    vi32 label;
} row_target;

INLINE vi32 is_ignored(vi32 label, target_rule rule) {
    return (label == rule.ignored_label) & ((vi32)(rule.has_ignored_label) != 0);
}

INLINE row_target target_of(vreal label_bits, vreal weight, target_rule rule) {
    vi32 label = v_signed(v_bits(label_bits));
    vreal smoothing =
        v_select(v_unsigned(label) < (uint)rule.classes, (vreal)(rule.smoothing_rate), V_NAN);
    row_target target = {v_mul((vreal)(rule.label_rate), weight),
                         v_select(is_ignored(label, rule), V(0.0f), smoothing), label};
    return target;
}

INLINE vreal class_target(row_target row, vi32 class_number, vreal class_weight) {
    return v_fma(row.smoothing, class_weight,
                 v_select(class_number == row.label, row.on_label, V(0.0f)));
}

// A class without a share adds +0, even if its logit is -infinity.
INLINE vreal loss_term(vreal target, vreal x, vreal maximum, vreal log_total) {
    return v_select(v_magnitude(target) == 0, V(0.0f),
                    v_mul(target, v_sub(log_total, v_sub(x, maximum))));
}

INLINE vreal logit_gradient(row_target row, vreal target, vreal probability, vreal all_weights,
                            vreal scale) {
    return v_mul(
        v_fma(probability, v_fma(row.smoothing, all_weights, row.on_label), v_negate(target)),
        scale);
}

// Writes the weight of each row. The grid is [rows, 1].
KERNEL cross_entropy_weights(cross_entropy_args args, TENSOR(real, y), TENSOR(const int, labels),
                             TENSOR(const real, weights)) {
    patch mine = my_patch(args.plan);
    FOR_EACH_ROW (i, mine) {
        int label = DATA(labels)[i];
        vreal weight = (uint)label >= (uint)args.rule.classes ? V_NAN
                       : PRESENT(weights)                     ? (vreal)(DATA(weights)[label])
                                                              : V(1.0f);
        store_result(DATA(y) + i, 1,
                     v_select(is_ignored((vi32)(label), args.rule), V(0.0f), weight));
    }
}

#if defined(ROW_LAYOUT) || defined(ROW_VEC4S)
#include "../norm/softmax.h"

#define ROW_TARGET(row)                                                                            \
    target_of(ROW_VALUES(DATA(labels), row), ROW_VALUES(DATA(row_weights), row), args.rule)
#define SLOT_TARGET(target, row, k)                                                                \
    class_target(target, slot_indices(row, k),                                                     \
                 PRESENT(weights) ? COLUMN_VALUES(DATA(weights), row, k) : V(1.0f))

// Writes the loss of each row to y[rows].
KERNEL cross_entropy_rows(cross_entropy_args args, TENSOR(y_element, y), TENSOR(const x_element, x),
                          TENSOR(const real, labels), TENSOR(const real, weights),
                          TENSOR(const real, row_weights)) {
    held x, terms;
    FOR_EACH_TEAM_ROW (row) {
        softmax_row s = {DATA(x), (global const y_element *)DATA(x)};
        find_maximum_and_total(&s, &terms, &x, row, (vi32)(ORDER_NONE));
        const row_target target = ROW_TARGET(row);
        vreal log_total = v_log(s.total);
        row_sum sum;
        begin_sum(&sum);
        FOR_EACH_PART (row) {
            if (is_long(row))
                HOLD(x, DATA(x), row);
            FOR_EACH_SLOT (k, row)
                x.slot[k] = loss_term(SLOT_TARGET(target, row, k), x.slot[k], s.maximum, log_total);
            add_part(sum, row, x);
        }
        store_row_values(DATA(y), row, end_sum(&sum));
    }
}

// Writes the gradient of x to y.
KERNEL cross_entropy_rows_backward(cross_entropy_args args, TENSOR(y_element, y),
                                   TENSOR(const x_element, x), TENSOR(const real, labels),
                                   TENSOR(const real, weights), TENSOR(const real, row_weights),
                                   TENSOR(const real, all_weights), TENSOR(const real, scale)) {
    held h;
    FOR_EACH_TEAM_ROW (row) {
        softmax_row s = {DATA(x), DATA(y)};
        find_maximum_and_total(&s, &h, &h, row, (vi32)(ORDER_NONE));
        const row_target target = ROW_TARGET(row);
        const vreal inverse = inverse_total(&s), all_weights = (vreal)(*DATA(all_weights)),
                    scale = (vreal)(*DATA(scale));
        FOR_EACH_PART (row) {
            hold_terms(&h, &s, row);
            FOR_EACH_SLOT (k, row)
                SET_RESULT(DATA(y), h, row, k,
                           logit_gradient(target, SLOT_TARGET(target, row, k),
                                          v_mul(h.slot[k], inverse), all_weights, scale));
            RELEASE(DATA(y), h, row);
        }
    }
}
#endif

// The next two MAP functions serve rows that are too long to hold. Their labels and class numbers
// are integers.
#define ELEMENT_TARGET(row)                                                                        \
    class_target(row, v_signed(v_bits(get(class_number))), get(class_weight))

MAP map_cross_entropy_term(span y, span x, span maximum, span log_total, span label,
                           span row_weight, span class_number, span class_weight,
                           target_scalars s) {
    const row_target row = target_of(get(label), get(row_weight), s.rule);
    put(y, loss_term(ELEMENT_TARGET(row), get(x), get(maximum), get(log_total)));
}

// Replaces the probabilities in y with the gradient.
MAP map_cross_entropy_gradient(span y, span all_weights, span scale, span label, span row_weight,
                               span class_number, span class_weight, target_scalars s) {
    const row_target row = target_of(get(label), get(row_weight), s.rule);
    put(y, logit_gradient(row, ELEMENT_TARGET(row), get(y), get(all_weights), get(scale)));
}

INLINE vreal binary_cross_entropy(vreal x, vreal target) {
    vreal e = v_exp(v_negate(v_abs(x))), sum = v_add(e, V(1.0f));
    // This is log(1 + e), corrected for the part of e that the sum rounded away.
    vreal log1p_e = v_add(v_log(sum), v_div(v_sub(e, v_sub(sum, V(1.0f))), sum));
    return v_add(v_fma(v_negate(x), target, v_select(v_sign(x) != 0U, V(0.0f), x)), log1p_e);
}

MAP map_binary_cross_entropy(span y, span x, span target) {
    put(y, binary_cross_entropy(get(x), get(target)));
}

// The scale is d_loss / n.
MAP map_binary_cross_entropy_backward(span dx, span x, span target, span scale) {
    put(dx, v_mul(v_sub(v_sigmoid(get(x)), get(target)), get(scale)));
}

MAP map_squared_error(span y, span x, span target) {
    vreal error = v_sub(get(x), get(target));
    put(y, v_mul(error, error));
}

MAP map_squared_error_backward(span dx, span x, span target, span scale) {
    put(dx, v_mul(v_sub(get(x), get(target)), v_mul(get(scale), V(2.0f))));
}
