// Properties that users rely on.
#include "support.h"

#include <fenv.h>
#include <math.h>

TestSuite(promises, .init = open_context, .fini = close_context);

Test(promises, the_mean_of_many_ones_is_one_along_either_axis) {
    const int64_t n = (int64_t)1 << 25;
    sb_tensor x = empty_floats(SB_SHAPE(2, n)), means = empty_floats(SB_SHAPE(2, 2));
    OK(sb_fill(context, x, 1));
    OK(sb_mean(context, sb_select(means, 0, 0), x, 1));
    OK(sb_mean(context, sb_select(means, 0, 1), sb_reshape(x, SB_SHAPE(n, 2)), 0));
    cr_expect_arr_eq(contents_of(means), ((float[]){1, 1, 1, 1}), 4 * sizeof(float));
}

typedef struct network {
    sb_node input_weight, hidden_weight, bias, output_weight;
} network;

static sb_tensor probabilities(sb_tape *tape, const network *net, sb_tensor x) {
    sb_rnn_outputs states =
        sb_tape_recurrent(tape, sb_tape_constant(tape, x),
                          &(sb_rnn_layer){net->input_weight, net->hidden_weight, net->bias}, NULL);
    sb_node y = sb_tape_softmax(
        tape, sb_tape_linear(tape, states.last_hidden, net->output_weight, SB_NO_NODE), -1);
    OK(sb_tape_status(tape));
    return sb_tape_value(tape, y);
}

Test(promises, a_row_does_not_depend_on_its_batch) {
    sb_tape *tape = NULL;
    OK(sb_tape_create(&tape, context));
    const network net = {sb_tape_constant(tape, random_floats(SB_SHAPE(200, 600))),
                         sb_tape_constant(tape, random_floats(SB_SHAPE(200, 50))),
                         sb_tape_constant(tape, random_floats(SB_SHAPE(200))),
                         sb_tape_constant(tape, random_floats(SB_SHAPE(77, 50)))};
    sb_tensor x = random_floats(SB_SHAPE(3, 1024, 600));
    const int64_t row = 700, batches[][2] = {{699, 2}, {680, 33}, {0, 1024}};
    sb_tensor alone = probabilities(tape, &net, sb_slice(x, 1, row, 1));
    for (size_t i = 0; i < COUNT_OF(batches); i++) {
        sb_tensor all = probabilities(tape, &net, sb_slice(x, 1, batches[i][0], batches[i][1]));
        cr_expect(same_bits(alone, sb_select(all, 0, row - batches[i][0])));
        cr_expect_not(same_bits(alone, sb_select(all, 0, 0)));
    }
    sb_tape_destroy(tape);
}

Test(promises, a_short_draw_is_a_prefix_and_pieces_join) {
    sb_tensor longer = empty_floats(SB_SHAPE(40961)), shorter = empty_floats(SB_SHAPE(40960));
    sb_status (*const draws[])(sb_context *, sb_tensor, float, float,
                               sb_random) = {sb_random_uniform, sb_random_normal};
    for (size_t i = 0; i < COUNT_OF(draws); i++) {
        OK(draws[i](context, longer, 0, 1, (sb_random){60, 1}));
        OK(draws[i](context, shorter, 0, 1, (sb_random){60, 1}));
        cr_expect(same_bits(shorter, sb_slice(longer, 0, 0, 40960)));
        OK(draws[i](context, shorter, 0, 1, (sb_random){60, 1, 1}));
        cr_expect(same_bits(shorter, sb_slice(longer, 0, 1, 40960)));
    }
}

Test(promises, scatter_add_goes_in_source_order) {
    sb_tensor table = floats_of((float[]){0, 0}, SB_SHAPE(2));
    OK(sb_scatter_add(context, table, ints_of((int32_t[]){1, 1, 1, 1}, SB_SHAPE(4)),
                      floats_of((float[]){1e8F, 1, -1e8F, 1}, SB_SHAPE(4)), SB_IGNORE_NOTHING));
    cr_expect_arr_eq(contents_of(table), ((float[]){0, 1}), 2 * sizeof(float));
}

Test(promises, dropout_in_place_scales_once_under_the_gpu_schedule) {
    close_context();
    setenv("SAMEBITS_SCHEDULE", "gpu", 1);
    open_context();
    sb_tensor x = random_floats(SB_SHAPE(37)), y = empty_floats(SB_SHAPE(37));
    OK(sb_dropout(context, y, x, 0.5F, (sb_random){0}));
    OK(sb_dropout(context, x, x, 0.5F, (sb_random){0}));
    cr_expect(same_bits(x, y));
}

Test(promises, permutations_are_even_handed) {
    int counts[3][3] = {0};
    sb_tensor order = ints_of(NULL, SB_SHAPE(3));
    for (uint64_t stream = 0; stream < 900; stream++) {
        OK(sb_random_permutation(context, order, (sb_random){1, stream}));
        const int32_t *places = contents_of(order);
        counts[places[0]][places[1]]++;
    }
    for (int i = 0; i < 9; i++)
        cr_expect(i / 3 == i % 3 ? counts[i / 3][i % 3] == 0
                                 : abs(counts[i / 3][i % 3] - 150) < 45);
}

Test(promises, the_hosts_rounding_mode_changes_nothing) {
    sb_tensor results[2];
    const sb_adam_settings settings = sb_adam_defaults();
    for (int i = 0; i < 2; i++) {
        sb_tensor all = results[i] = empty_floats(SB_SHAPE(4, 100));
        fesetround(i ? FE_UPWARD : FE_TONEAREST);
        OK(sb_random_uniform(context, all, 0.1F, 0.7F, (sb_random){0}));
        OK(sb_dropout(context, all, all, 0.3F, (sb_random){1}));
        OK(sb_adam(context, sb_select(all, 0, 0), sb_select(all, 0, 1), sb_select(all, 0, 2),
                   sb_select(all, 0, 3), &settings, 7));
        fesetround(FE_TONEAREST);
    }
    cr_expect(same_bits(results[0], results[1]));
}

Test(promises, host_scalars_are_ieee) {
    const float *x = contents_of(random_floats(SB_SHAPE(3000)));
    for (int i = 0; i < 3000; i += 3) {
        float a = x[i], b = x[i + 1], c = x[i + 2];
        int64_t whole = (int64_t)(a * 1e6F) * 123456789 + i;
        cr_assert(sb_scalar_add(a, b) == a + b && sb_scalar_subtract(a, b) == a - b &&
                  sb_scalar_multiply(a, b) == a * b && sb_scalar_divide(a, b) == a / b);
        cr_assert(sb_scalar_fma(a, b, c) == fmaf(a, b, c) &&
                  sb_scalar_sqrt(fabsf(a)) == sqrtf(fabsf(a)) &&
                  sb_scalar_from_int(whole) == (float)whole);
        cr_assert(fabsf(sb_scalar_log(sb_scalar_exp(a)) - a) < 2e-7F);
    }
}

Test(promises, a_digest_sees_one_bit_a_swap_and_a_trailing_zero) {
    static const int32_t variants[][6] = {
        {1, 2, 3, 4, 5}, {1, 2, 3, 4, 4}, {5, 2, 3, 4, 1}, {1, 2, 3, 4, 5, 0}};
    sb_digest digests[COUNT_OF(variants)];
    for (size_t i = 0; i < COUNT_OF(variants); i++) {
        OK(sb_tensor_digest(context, &digests[i], ints_of(variants[i], SB_SHAPE(i == 3 ? 6 : 5))));
        cr_expect(i == 0 || strcmp(digests[i].hex, digests[0].hex) != 0);
    }
}
