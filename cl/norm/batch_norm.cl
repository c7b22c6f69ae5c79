// Batch normalisation of dense x[batch, channels, plane] on a GPU. A team takes one plane as a row
// of lib/rows.h. A channel's sum is that of its planes' sums, which one launch leaves in a tensor
// [batch, channels]. In the next launch every team adds up those of its own channel, so no launch
// is spent on the channels alone. The team of the first sample stores what belongs to the channel.
#include "../lib/rows.h"
#include "normalization.h"

INLINE real sum_over_batch(global const real *sums, row_cursor row, long channel,
                           batch_norm_rule rule) {
    row.at.first = channel;
    row.at.n = (int)rule.batch;
    row.stride = rule.channels;
    held h;
    row_sum sum;
    begin_sum(&sum);
    FOR_EACH_PART (row) {
        HOLD(h, sums, row);
        add_part(sum, row, h);
    }
    return end_sum(&sum);
}

#define CHANNEL_OF(row) split_index((row).number, args.rule.channels).inner
#define STORES_FOR_CHANNEL (row.number == channel && row.member == 0)

// Finds the means from the planes' sums, and sums each plane's squared deviations.
KERNEL batch_norm_squares(batch_norm_args args, TENSOR(real, squares), TENSOR(real, means),
                          TENSOR(running_mean_element, running_mean), TENSOR(const x_element, x),
                          TENSOR(const real, sums)) {
    FOR_EACH_TEAM_ROW (row) {
        const long channel = CHANNEL_OF(row);
        const real mean =
            v_div(sum_over_batch(DATA(sums), row, channel, args.rule), args.rule.count);
        STORE_FOR_CHANNEL(means, mean);
        UPDATE_RUNNING(running_mean, mean);
        held d;
        row_sum sum;
        begin_sum(&sum);
        FOR_EACH_PART (row) {
            HOLD(d, DATA(x), row);
            FOR_EACH_SLOT (k, row)
                d.slot[k] = v_sub(d.slot[k], mean);
            add_products(sum, row, d, d);
        }
        store_row_values(DATA(squares), row, end_sum(&sum));
    }
}

KERNEL batch_norm_output(batch_norm_args args, TENSOR(y_element, y), TENSOR(real, inverses),
                         TENSOR(running_variance_element, running_variance),
                         TENSOR(const x_element, x), TENSOR(const real, means),
                         TENSOR(const real, squares), TENSOR(const weight_element, weight),
                         TENSOR(const bias_element, bias)) {
    FOR_EACH_TEAM_ROW (row) {
        const long channel = CHANNEL_OF(row);
        const real squares = sum_over_batch(DATA(squares), row, channel, args.rule);
        const real mean = DATA(means)[channel],
                   inverse = rstd_of(squares, args.rule.count, args.rule.epsilon);
        STORE_FOR_CHANNEL(inverses, inverse);
        UPDATE_RUNNING(running_variance, v_div(squares, args.rule.unbiased_count));
        const real weight = OF_CHANNEL(weight, V(1.0f)), bias = OF_CHANNEL(bias, V_MINUS_ZERO);
        held h;
        FOR_EACH_PART (row) {
            HOLD(h, DATA(x), row);
            FOR_EACH_SLOT (k, row)
                h.slot[k] = v_fma(normalized(h.slot[k], mean, inverse), weight, bias);
            RELEASE(DATA(y), h, row);
        }
    }
}

#define HOLD_Z_AND_G(row)                                                                          \
    HOLD(z, DATA(x), row);                                                                         \
    HOLD(g, DATA(dy), row);                                                                        \
    FOR_EACH_SLOT (k, row)                                                                         \
    z.slot[k] = normalized(z.slot[k], mean, inverse)

KERNEL batch_norm_gradient_sums(batch_norm_backward_args args, TENSOR(real, sums_gz),
                                TENSOR(real, sums_g), TENSOR(const dy_element, dy),
                                TENSOR(const x_element, x), TENSOR(const real, means),
                                TENSOR(const real, inverses)) {
    FOR_EACH_TEAM_ROW (row) {
        const long channel = CHANNEL_OF(row);
        const real mean = DATA(means)[channel], inverse = DATA(inverses)[channel];
        held z, g;
        row_sum sum_gz, sum_g;
        begin_sum(&sum_gz);
        begin_sum(&sum_g);
        FOR_EACH_PART (row) {
            HOLD_Z_AND_G(row);
            add_products(sum_gz, row, g, z);
            add_part(sum_g, row, g);
        }
        store_row_values(DATA(sums_gz), row, end_sum(&sum_gz));
        store_row_values(DATA(sums_g), row, end_sum(&sum_g));
    }
}

KERNEL batch_norm_gradients(batch_norm_backward_args args, TENSOR(dx_element, dx),
                            TENSOR(d_weight_element, d_weight), TENSOR(d_bias_element, d_bias),
                            TENSOR(const dy_element, dy), TENSOR(const x_element, x),
                            TENSOR(const weight_element, weight), TENSOR(const real, means),
                            TENSOR(const real, inverses), TENSOR(const real, sums_gz),
                            TENSOR(const real, sums_g)) {
    FOR_EACH_TEAM_ROW (row) {
        const long channel = CHANNEL_OF(row);
        const real sum_gz = sum_over_batch(DATA(sums_gz), row, channel, args.rule),
                   sum_g = sum_over_batch(DATA(sums_g), row, channel, args.rule);
        STORE_FOR_CHANNEL(d_weight, sum_gz);
        STORE_FOR_CHANNEL(d_bias, sum_g);
        const real mean = DATA(means)[channel], inverse = DATA(inverses)[channel],
                   gain = v_mul(inverse, OF_CHANNEL(weight, V(1.0f)));
        const real mean_gz = v_div(sum_gz, args.rule.count), mean_g = v_div(sum_g, args.rule.count);
        row.at.n = PRESENT(dx) ? row.at.n : 0;
        held z, g;
        FOR_EACH_PART (row) {
            HOLD_Z_AND_G(row);
            FOR_EACH_SLOT (k, row)
                g.slot[k] = args.is_frozen
                                ? v_mul(g.slot[k], gain)
                                : input_gradient(g.slot[k], z.slot[k], mean_g, mean_gz, gain);
            RELEASE(DATA(dx), g, row);
        }
    }
}
