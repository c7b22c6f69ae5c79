// Layer and RMS normalisation of dense x[rows, n], with an optional weight[n] and bias[n]. A team
// holds a row, as lib/rows.h describes, and the variant gives its layout and the operands' types.
// The MAP functions take statistics that are broadcast to x. They serve batch norm, and rows that
// are too long to hold.
#include "../lib/map.h"
#include "normalization.h"

#if defined(ROW_LAYOUT) || defined(ROW_VEC4S)
#include "../lib/rows.h"

typedef struct {
    vreal mean;    // +0 unless the rule is centred, so that taking it off changes nothing
    vreal inverse; // of the standard deviation
} statistics;

INLINE vreal mean_of(const row_sum *sum, normalize_rule rule) {
    return v_div(end_sum(sum), (vreal)(rule.count));
}

// Leaves x - mean held, unless the row is long. On a GPU a sum has barriers, so it runs even for
// RMS norm, which has no use for it.
INLINE statistics find_statistics(held *d, global const x_element *x, row_cursor row,
                                  normalize_rule rule) {
    row_sum sum;
    begin_sum(&sum);
    FOR_EACH_PART (row) {
        HOLD(*d, x, row);
        if (rule.centred || SB_GPU)
            add_part(sum, row, *d);
    }
    statistics s;
    s.mean = rule.centred ? mean_of(&sum, rule) : V(0.0f);
    begin_sum(&sum);
    FOR_EACH_PART (row) {
        if (is_long(row))
            HOLD(*d, x, row);
        FOR_EACH_SLOT (k, row) {
            PREFETCH_SLOT(x, row, k);
            d->slot[k] = v_sub(d->slot[k], s.mean);
        }
        add_products(sum, row, *d, *d);
    }
    s.inverse = rstd_of(end_sum(&sum), (vreal)(rule.count), (vreal)(rule.epsilon));
    return s;
}

// Holds the part's x - mean.
INLINE void hold_deviations(held *d, global const x_element *x, row_cursor row, statistics s) {
    HOLD(*d, x, row);
    FOR_EACH_SLOT (k, row)
        d->slot[k] = v_sub(d->slot[k], s.mean);
}

#define WEIGHTS(row, k) (PRESENT(weight) ? COLUMN_VALUES(DATA(weight), row, k) : V(1.0f))

KERNEL normalize_rows(normalize_args args, TENSOR(y_element, y), TENSOR(real, means),
                      TENSOR(real, inverses), TENSOR(const x_element, x),
                      TENSOR(const weight_element, weight), TENSOR(const bias_element, bias)) {
    held h;
    FOR_EACH_TEAM_ROW (row) {
        const statistics s = find_statistics(&h, DATA(x), row, args.rule);
        if (PRESENT(means))
            store_row_values(DATA(means), row, v_canonical(s.mean));
        if (PRESENT(inverses))
            store_row_values(DATA(inverses), row, v_canonical(s.inverse));
        FOR_EACH_PART (row) {
            if (is_long(row))
                hold_deviations(&h, DATA(x), row, s);
            FOR_EACH_SLOT (k, row) {
                PREFETCH_SLOT(DATA(y), row, k);
                SET_RESULT(DATA(y), h, row, k,
                           v_fma(v_mul(h.slot[k], s.inverse), WEIGHTS(row, k),
                                 PRESENT(bias) ? COLUMN_VALUES(DATA(bias), row, k) : V_MINUS_ZERO));
            }
            RELEASE(DATA(y), h, row);
        }
    }
}

#ifndef GIVEN_STATISTICS
#define GIVEN_STATISTICS 0
#endif

#define HOLD_Z_AND_G(row)                                                                          \
    if (GIVEN_STATISTICS || is_long(row))                                                          \
        hold_deviations(&z, DATA(x), row, s);                                                      \
    HOLD(g, DATA(dy), row);                                                                        \
    FOR_EACH_SLOT (k, row) {                                                                       \
        if (GIVEN_STATISTICS)                                                                      \
            PREFETCH_SLOT(DATA(x), row, k);                                                        \
        PREFETCH_SLOT(DATA(dy), row, k);                                                           \
        z.slot[k] = v_mul(z.slot[k], s.inverse);                                                   \
        g.slot[k] = v_mul(g.slot[k], WEIGHTS(row, k));                                             \
    }

KERNEL normalize_rows_backward(normalize_backward_args args, TENSOR(dx_element, dx),
                               TENSOR(real, means), TENSOR(real, inverses),
                               TENSOR(const dy_element, dy), TENSOR(const x_element, x),
                               TENSOR(const weight_element, weight)) {
    held z, g;
    FOR_EACH_TEAM_ROW (row) {
#if GIVEN_STATISTICS
        statistics s;
        s.mean = ROW_VALUES(DATA(means), row);
        s.inverse = ROW_VALUES(DATA(inverses), row);
#else
        const statistics s = find_statistics(&z, DATA(x), row, args.rule);
        store_row_values(DATA(means), row, s.mean);
        store_row_values(DATA(inverses), row, s.inverse);
#endif
        row_sum sum_g, sum_gz;
        begin_sum(&sum_g);
        begin_sum(&sum_gz);
        FOR_EACH_PART (row) {
            HOLD_Z_AND_G(row)
            add_products(sum_gz, row, g, z);
            if (args.rule.centred || SB_GPU)
                add_part(sum_g, row, g);
        }
        vreal mean_gz = mean_of(&sum_gz, args.rule),
              mean_g = args.rule.centred ? mean_of(&sum_g, args.rule) : V(0.0f);
        FOR_EACH_PART (row) {
            if (is_long(row)) {
                HOLD_Z_AND_G(row)
            }
            if (PRESENT(dx)) {
                FOR_EACH_SLOT (k, row) {
                    PREFETCH_SLOT(DATA(dx), row, k);
                    SET_RESULT(DATA(dx), g, row, k,
                               input_gradient(g.slot[k], z.slot[k], mean_g, mean_gz, s.inverse));
                }
                RELEASE(DATA(dx), g, row);
            }
        }
    }
}
#endif

MAP map_rstd(span y, span squares, rstd_scalars s) {
    put(y, rstd_of(get(squares), (vreal)(s.count), (vreal)(s.epsilon)));
}

// Moves a running statistic of batch norm toward sum / count.
MAP map_update_running(span running, span sum, running_scalars s) {
    put(running,
        moved_toward(get(running), v_div(get(sum), (vreal)(s.count)), (vreal)(s.momentum)));
}

// Does the work for each channel in batch norm's backward pass. The two sums are the gradients of
// the weight and the bias. It replaces them with the means that map_normalize_backward takes.
MAP map_channel_gradients(span d_weight, span d_bias, span gain, span sum_gz, span sum_g,
                          span inverse, span weight, value_scalars count) {
    const vreal gz = get(sum_gz), g = get(sum_g);
    put(d_weight, gz);
    put(d_bias, g);
    put(gain, v_mul(get(inverse), get(weight)));
    put(sum_gz, v_div(gz, (vreal)(count.value)));
    put(sum_g, v_div(g, (vreal)(count.value)));
}

MAP map_normalize(span y, span x, span mean, span inverse, span weight, span bias) {
    put(y, v_fma(normalized(get(x), get(mean), get(inverse)), get(weight), get(bias)));
}

MAP map_normalize_backward(span dx, span g, span x, span mean, span inverse, span mean_g,
                           span mean_gz, span gain) {
    vreal z = normalized(get(x), get(mean), get(inverse));
    put(dx, input_gradient(get(g), z, get(mean_g), get(mean_gz), get(gain)));
}
