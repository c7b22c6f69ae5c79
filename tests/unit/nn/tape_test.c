// The tape's gradients against finite differences, their order, and how the tape fails.
#include "support.h"

#include <math.h>

static sb_tape *tape;

static void open_tape(void) {
    open_context();
    OK(sb_tape_create(&tape, context));
}

static void close_tape(void) {
    sb_tape_destroy(tape);
    close_context();
}

TestSuite(tape, .init = open_tape, .fini = close_tape);

typedef struct variable {
    sb_tensor value, gradient;
} variable;

static variable random_variable(int rank, const int64_t *shape) {
    return (variable){random_floats(rank, shape), random_floats(rank, shape)};
}

static sb_node use(variable v) {
    return sb_tape_variable(tape, v.value, v.gradient);
}

static void expect_gradients(sb_node (*model)(const variable *), const variable *variables,
                             size_t count) {
    const float step = 1.0F / 64;
    OK(sb_tape_backward(tape, model(variables)));
    for (const variable *v = variables; v < variables + count; v++) {
        int64_t n = sb_element_count(v->value);
        const float *gradient = contents_of(v->gradient), *original = contents_of(v->value);
        float largest = 0;
        for (int64_t i = 0; i < n; i++)
            largest = fmaxf(largest, fabsf(gradient[i]));
        cr_expect_gt(largest, 1e-3F, "variable %ld has no gradient to speak of",
                     (long)(v - variables));
        for (int64_t i = 0; i < n; i++) {
            sb_tensor element = sb_select(sb_reshape(v->value, SB_SHAPE(n)), 0, i);
            float losses[2];
            for (int side = 0; side < 2; side++) {
                OK(sb_fill(context, element, original[i] + (side ? step : -step)));
                sb_tape_reset(tape);
                losses[side] = value_of(sb_tape_value(tape, model(variables)));
            }
            OK(sb_fill(context, element, original[i]));
            float slope = (losses[1] - losses[0]) / (2 * step);
            cr_expect_leq(fabsf(slope - gradient[i]), 0.005F * largest + 3e-5F,
                          "variable %ld[%ld]: %g against the slope %g", (long)(v - variables),
                          (long)i, (double)gradient[i], (double)slope);
        }
    }
}

static sb_node arithmetic_model(const variable *v) {
    sb_node product = sb_tape_matmul(tape, use(v[0]), use(v[1])); // [2, 3, 2]
    sb_node y =
        sb_tape_multiply(tape, sb_tape_add(tape, product, use(v[2])), sb_tape_tanh(tape, product));
    y = sb_tape_divide(tape, sb_tape_subtract(tape, y, use(v[3])), sb_tape_exp(tape, use(v[2])));
    y = sb_tape_join(tape,
                     (sb_node[]){sb_tape_softmax(tape, y, 1),
                                 sb_tape_slice(tape, sb_tape_sigmoid(tape, y), 2, 1, 1)},
                     2, -1);
    y = sb_tape_reshape(tape, sb_tape_transpose(tape, sb_tape_log(tape, y), 0, 2), SB_SHAPE(9, 2));
    y = sb_tape_dropout(tape, sb_tape_mean(tape, y, -1), 0.25F, (sb_random){3});
    return sb_tape_scale(tape, sb_tape_sum(tape, y, SB_ALL_AXES), 0.1F);
}

Test(tape, arithmetic_and_views_have_the_right_gradients) {
    const variable v[] = {random_variable(SB_SHAPE(2, 3, 4)), random_variable(SB_SHAPE(4, 2)),
                          random_variable(SB_SHAPE(3, 1)), random_variable(SB_SHAPE(2, 3, 2))};
    expect_gradients(arithmetic_model, v, COUNT_OF(v));
}

static sb_tensor targets;

static sb_node activation_model(const variable *v) {
    sb_node y = sb_tape_gelu(tape, sb_tape_layer_norm(tape, use(v[0]), use(v[1]), use(v[2]), 0.1F));
    y = sb_tape_gelu_tanh(tape, y);
    y = sb_tape_silu(tape, sb_tape_rms_norm(tape,
                                            sb_tape_add(tape, sb_tape_sin(tape, y),
                                                        sb_tape_cos(tape, use(v[0]))),
                                            use(v[1]), 0.1F));
    // A log-softmax is negative, so these reach each side of the kinks and stay far from them.
    sb_node negative = sb_tape_log_softmax(tape, y, -1);
    y = sb_tape_add(tape, sb_tape_elu(tape, negative, 2),
                    sb_tape_relu(tape, sb_tape_scale(tape, negative, -0.3F)));
    y = sb_tape_add(tape, y, sb_tape_relu(tape, negative));
    return sb_tape_add(tape, sb_tape_mean_squared_error(tape, y, targets),
                       sb_tape_binary_cross_entropy(tape, y, targets));
}

Test(tape, activations_norms_and_losses_have_the_right_gradients) {
    const variable v[] = {random_variable(SB_SHAPE(2, 5)), random_variable(SB_SHAPE(5)),
                          random_variable(SB_SHAPE(5))};
    targets = random_floats(SB_SHAPE(2, 5));
    expect_gradients(activation_model, v, COUNT_OF(v));
}

static sb_tensor tokens, classes;

// Two layers share their weights, and the second starts from the first one's last state.
static sb_node recurrent_model(const variable *v) {
    sb_node x = sb_tape_embedding(tape, use(v[0]), tokens, SB_IGNORE_NOTHING);
    sb_rnn_outputs first = sb_tape_recurrent(
        tape, x, &(sb_rnn_layer){use(v[1]), use(v[2]), use(v[3]), use(v[3])}, NULL);
    sb_rnn_outputs second =
        sb_tape_recurrent(tape, first.sequence,
                          &(sb_rnn_layer){use(v[1]), use(v[2]), SB_NO_NODE, SB_NO_NODE,
                                          first.last_hidden, first.last_cell},
                          NULL);
    return sb_tape_cross_entropy(tape,
                                 sb_tape_linear(tape, second.last_hidden, use(v[4]), use(v[5])),
                                 classes, &(sb_cross_entropy_options){.smoothing = 0.2F});
}

static void make_recurrent_model(variable *v) {
    tokens = ints_of((int32_t[]){0, 1, 2, 1, 3, 0}, SB_SHAPE(3, 2));
    classes = ints_of((int32_t[]){2, 0}, SB_SHAPE(2));
    static const int64_t shapes[6][2] = {{4, 3}, {12, 3}, {12, 3}, {12}, {3, 3}, {3}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        v[i] = random_variable(shapes[i][1] ? 2 : 1, shapes[i]);
}

Test(tape, layers_have_the_right_gradients) {
    variable v[6];
    make_recurrent_model(v);
    expect_gradients(recurrent_model, v, COUNT_OF(v));
}

static sb_node stacked_model(const variable *v) {
    const sb_rnn_layer low = {use(v[1]), use(v[2])},
                       high = {use(v[3]), use(v[2]), use(v[4]), use(v[4])};
    const sb_rnn_stack stack = {true, true, 2, tokens, 0.3F, {7}};
    sb_rnn_outputs outputs =
        sb_tape_recurrent(tape, use(v[0]), (sb_rnn_layer[]){low, low, high, high}, &stack);
    return sb_tape_mean_squared_error(
        tape, sb_tape_add(tape, outputs.sequence, outputs.last_hidden), targets);
}

Test(tape, a_stack_with_lengths_and_dropout_has_the_right_gradients) {
    const variable v[] = {random_variable(SB_SHAPE(3, 2, 3)), random_variable(SB_SHAPE(6, 3)),
                          random_variable(SB_SHAPE(6, 2)), random_variable(SB_SHAPE(6, 4)),
                          random_variable(SB_SHAPE(6))};
    tokens = ints_of((int32_t[]){2, 3}, SB_SHAPE(2));
    targets = random_floats(SB_SHAPE(3, 2, 4));
    expect_gradients(stacked_model, v, COUNT_OF(v));
}

// Adds steps of 4 between neighbours, so that a small change never moves a maximum.
static sb_node spread_out(sb_node x) {
    sb_tensor form = sb_tape_value(tape, x),
              steps = sb_tape_tensor(tape, SB_INT32, SB_SHAPE(sb_element_count(form)));
    sb_tensor offsets = sb_tape_tensor(tape, SB_FLOAT32, form.rank, form.shape);
    OK(sb_arange(context, steps, 0, 4));
    OK(sb_cast(context, offsets, sb_reshape(steps, form.rank, form.shape)));
    return sb_tape_add(tape, sb_tape_tanh(tape, x), sb_tape_constant(tape, offsets));
}

static sb_node score(sb_node y) {
    return sb_tape_mean(tape, sb_tape_sin(tape, y), SB_ALL_AXES);
}

static sb_node vision_model(const variable *v) {
    sb_node y = sb_tape_convolution(tape, use(v[0]), use(v[1]), use(v[2]),
                                    &(sb_convolution_options){.padding = {1, 0}});
    sb_node normalised = sb_tape_batch_norm(tape, y, use(v[2]), use(v[2]),
                                            &(sb_batch_norm_options){.epsilon = 0.1F});
    y = sb_tape_average_pool(tape, sb_tape_multiply(tape, y, normalised),
                             &(sb_pool_options){{2, 1}, {1, 1}});
    y = sb_tape_adaptive_average_pool(tape, y, (int64_t[]){2, 1});
    return score(sb_tape_max_pool(tape, spread_out(y), &(sb_pool_options){{2, 1}}));
}

Test(tape, vision_layers_have_the_right_gradients) {
    const variable v[] = {random_variable(SB_SHAPE(2, 1, 3, 3)),
                          random_variable(SB_SHAPE(2, 1, 2, 2)), random_variable(SB_SHAPE(2))};
    expect_gradients(vision_model, v, COUNT_OF(v));
}

static sb_segments *texts;

static sb_node text_model(const variable *v) {
    sb_node x = sb_tape_add(tape, sb_tape_hash_embed(tape, use(v[0]), tokens, 1),
                            sb_tape_gather_add(tape, use(v[0]), tokens, 2));
    x = sb_tape_seq2col(tape, sb_tape_segment_softmax(tape, sb_tape_scale(tape, x, 0.3F), texts), 1,
                        texts);
    sb_node y =
        sb_tape_segment_sum(tape, sb_tape_parametric_attention(tape, x, use(v[1]), texts), texts);
    y = sb_tape_add(
        tape, sb_tape_segment_mean(tape, x, texts),
        sb_tape_add(
            tape, y,
            sb_tape_segment_max(tape, spread_out(sb_tape_multiply(tape, x, use(v[1]))), texts)));
    return sb_tape_add(
        tape, score(y),
        score(sb_tape_sparse_linear(tape, use(v[2]), use(v[3]), tokens, SB_NONE, texts)));
}

Test(tape, text_layers_have_the_right_gradients) {
    const variable v[] = {random_variable(SB_SHAPE(5, 2)), random_variable(SB_SHAPE(6)),
                          random_variable(SB_SHAPE(4, 2)), random_variable(SB_SHAPE(2))};
    tokens = ints_of((int32_t[]){0, 1, 2, 1, 3, 0, 4, 4, 1, 3}, SB_SHAPE(5, 2));
    OK(sb_segments_create(&texts, context, (int32_t[]){2, 0, 3}, 3));
    expect_gradients(text_model, v, COUNT_OF(v));
    sb_segments_destroy(texts);
}

static sb_node attention_model(const variable *v) {
    sb_node y = sb_tape_attention(tape, use(v[0]), use(v[0]), use(v[1]),
                                  &(sb_attention_options){.causal = true});
    y = sb_tape_add(tape, y, sb_tape_masked_attention(tape, y, y, y, use(v[3]), NULL));
    y = sb_tape_cumulative_sum(tape, sb_tape_pow(tape, sb_tape_sigmoid(tape, y), use(v[2])), 1);
    y = spread_out(sb_tape_scale(tape, y, 0.3F));
    return sb_tape_add(tape, score(sb_tape_top_k(tape, y, 1, 2, true)),
                       score(sb_tape_maxout(tape, y, -1)));
}

Test(tape, attention_and_axis_ops_have_the_right_gradients) {
    const variable v[] = {random_variable(SB_SHAPE(2, 3, 4)), random_variable(SB_SHAPE(2, 3, 2)),
                          random_variable(SB_SHAPE(2)), random_variable(SB_SHAPE(3, 3))};
    expect_gradients(attention_model, v, COUNT_OF(v));
}

Test(tape, a_steady_step_allocates_nothing) {
    variable v[6];
    make_recurrent_model(v);
    uint64_t allocations[6];
    for (size_t step = 0; step < COUNT_OF(allocations); step++) {
        sb_tape_reset(tape);
        OK(sb_tape_backward(tape, recurrent_model(v)));
        allocations[step] = sb_context_memory(context).allocations;
    }
    cr_expect_eq(allocations[5], allocations[1]);
    uint64_t held = sb_context_memory(context).bytes;
    sb_tape_reset(tape);
    sb_context_trim(context);
    cr_expect_lt(sb_context_memory(context).bytes, held);
}

Test(tape, gradients_add_up_in_reverse_order_and_unused_ones_are_zero) {
    variable x = random_variable(0, NULL), unused = random_variable(0, NULL);
    static const float factors[] = {1, -1e8F, 1, 1e8F};
    sb_node loss = sb_tape_constant(tape, random_floats(0, NULL));
    use(unused);
    for (size_t i = 0; i < COUNT_OF(factors); i++)
        loss = sb_tape_add(tape, loss, sb_tape_scale(tape, use(x), factors[i]));
    OK(sb_tape_backward(tape, loss));
    cr_expect_eq(value_of(x.gradient), 1);
    cr_expect_eq(value_of(unused.gradient), 0);
}

// The factors are added to x's gradient from the last to the first. In the opposite order the 1
// would be lost beside 1e8.
Test(tape, the_order_of_recording_changes_no_gradient) {
    static const float factors[] = {1, -1e8F, 1e8F};
    static const int orders[][3] = {{0, 1, 2}, {0, 2, 1}, {1, 0, 2},
                                    {1, 2, 0}, {2, 0, 1}, {2, 1, 0}};
    const variable x = random_variable(SB_SHAPE(1));
    for (size_t k = 0; k < COUNT_OF(orders); k++) {
        sb_node branches[3];
        sb_tape_reset(tape);
        for (int i = 0; i < 3; i++)
            branches[orders[k][i]] = sb_tape_scale(tape, use(x), factors[orders[k][i]]);
        OK(sb_tape_backward(tape, sb_tape_sum(tape, sb_tape_join(tape, branches, 3, 0), 0)));
        cr_expect_eq(value_of(x.gradient), 1, "order %zu", k);
    }
}

Test(tape, the_first_failure_sticks_until_a_reset) {
    variable a = random_variable(SB_SHAPE(2, 3));
    sb_node y = sb_tape_linear(tape, use(a), sb_tape_transpose(tape, use(a), 0, 1), SB_NO_NODE);
    y = sb_tape_recurrent(tape, sb_tape_join(tape, (sb_node[]){y, y}, 2, 0), &(sb_rnn_layer){0},
                          NULL)
            .last_cell;
    REFUSED(sb_tape_backward(tape, sb_tape_sum(tape, y, 0)), SB_ERROR_ARGUMENT,
            "sb_linear: weight has shape [3, 2], and must have [3, 3]");
    sb_tape_reset(tape);
    REFUSED(sb_tape_backward(tape, use(a)), SB_ERROR_ARGUMENT, "one element");
    OK(sb_tape_backward(tape, sb_tape_sum(tape, use(a), SB_ALL_AXES)));
    sb_tape_slice(tape, use(a), 0, 1, 5);
    REFUSED(sb_tape_status(tape), SB_ERROR_ARGUMENT, "range outside the axis");
}

Test(tape, parameters_have_distinct_names) {
    sb_parameters *all = NULL;
    const sb_parameter *p = NULL;
    OK(sb_parameters_create(&all, context));
    OK(sb_parameters_add(all, &p, "w", SB_SHAPE(2)));
    REFUSED(sb_parameters_add(all, &p, "w", SB_SHAPE(2)), SB_ERROR_ARGUMENT, "\"w\" is taken");
    cr_expect(sb_parameters_count(all) == 1 && !sb_parameters_at(all, 1));
    sb_parameters_destroy(all);
}
