// Layers refuse what does not fit, name it in the message, and give a code for the cause.
#include "ops/compose.h"
#include "support.h"

TestSuite(layer_errors, .init = open_context, .fini = close_context);

#define FLOATS(...) random_floats(SB_SHAPE(__VA_ARGS__))
#define NAMES(call, part) REFUSED(call, SB_ERROR_ARGUMENT, part)

Test(layer_errors, vision) {
    sb_tensor x = FLOATS(1, 4, 5, 5), y = FLOATS(1, 2, 3, 3), weight = FLOATS(2, 4, 3, 3);
    OK(sb_convolution(context, y, x, weight, SB_NONE, NULL));
    NAMES(sb_convolution(context, y, x, weight, SB_NONE, &(sb_convolution_options){.groups = 2}),
          "do not fit each other in 2 groups");
    NAMES(sb_convolution(context, y, x, weight, SB_NONE, &(sb_convolution_options){{2, 1}}),
          "must have [1, 2, 2, 3]");
    NAMES(
        sb_convolution(context, y, x, weight, SB_NONE, &(sb_convolution_options){.dilation = {3}}),
        "does not fit into x");
    NAMES(
        sb_convolution(context, y, x, weight, SB_NONE, &(sb_convolution_options){.padding = {-1}}),
        "must be from 0 to");
    NAMES(sb_average_pool(context, y, x, &(sb_pool_options){{2, 2}, .padding = {2}}),
          "half the window");
    NAMES(sb_average_pool(context, y, x, NULL), "must have [1, 4, 3, 3]");
    NAMES(sb_batch_norm(context, FLOATS(1, 3), FLOATS(1, 3), SB_NONE, SB_NONE,
                        &(sb_batch_norm_options){0}),
          "more than one value");
    NAMES(sb_batch_norm(context, FLOATS(2, 3), FLOATS(2, 3), SB_NONE, SB_NONE,
                        &(sb_batch_norm_options){.frozen = true}),
          "running_mean");
    NAMES(sb_interpolate_backward_share(context, FLOATS(1, 4, 2, 2), x, 4,
                                        &(sb_interpolation){.mode = SB_LINEAR}),
          "must be from 0 to 3");
}

Test(layer_errors, text) {
    sb_segments *segments = NULL;
    NAMES(sb_segments_create(&segments, context, (int32_t[]){1, -2}, 2), "length 1 is -2");
    NAMES(sb_segments_create(&segments, context, (int32_t[]){INT32_MAX, 1}, 2),
          "the limit is 2^31 - 1");
    NAMES(sb_segment_sum(context, FLOATS(2, 3), FLOATS(5, 3), NULL), "the segments are NULL");
    OK(sb_segments_create(&segments, context, (int32_t[]){1, 3}, 2));
    NAMES(sb_segment_sum(context, FLOATS(2, 3), FLOATS(5, 3), segments), "must have [4, 3]");
    NAMES(sb_seq2col(context, FLOATS(4, 3), FLOATS(4, 3), -1, segments), "the window is -1");
    NAMES(sb_hash_embed(context, FLOATS(1, 3), FLOATS(0, 3),
                        ints_of((int32_t[]){1, 2}, SB_SHAPE(1, 2)), 0),
          "from 1 to 2^31 - 1 rows");
    sb_segments_destroy(segments);
}

Test(layer_errors, a_bad_length_is_reported_and_counts_as_none) {
    const sb_rnn_flow inputs = {FLOATS(2, 1, 3), FLOATS(1, 2)}, outputs = {.hidden = FLOATS(1, 2)};
    const sb_rnn_weights weights = {FLOATS(6, 3), FLOATS(6, 2)};
    sb_rnn_states states = {FLOATS(3, 1, 2), SB_NONE, FLOATS(2, 1, 8)};
    OK(sb_gru(context, &outputs, &states, &inputs, &weights,
              &(sb_rnn_options){ints_of((int32_t[]){3}, SB_SHAPE(1))}));
    REFUSED(sb_finish(context), SB_ERROR_INDEX, "sb_gru");
    cr_expect(same_bits(outputs.hidden, inputs.hidden));
    states.cell = FLOATS(3, 1, 2);
    NAMES(sb_gru(context, &outputs, &states, &inputs, &weights, NULL), "a GRU has no cell");
}

#define HAS_CAUSE(call, cause)                                                                     \
    do {                                                                                           \
        cr_expect_eq(call, SB_ERROR_ARGUMENT);                                                     \
        cr_expect_eq(sb_context_cause(context), cause, "%s", sb_context_error(context));           \
    } while (0)

Test(layer_errors, each_check_gives_its_cause) {
    const sb_tensor x = FLOATS(2, 2), y = FLOATS(2, 2),
                    ints = ints_of((int32_t[]){0, 1, 2, 3}, SB_SHAPE(2, 2));
    cr_expect_eq(sb_context_cause(context), SB_CAUSE_NONE);
    HAS_CAUSE(sb_gelu(context, y, ints), SB_CAUSE_DTYPE);
    HAS_CAUSE(sb_p_norm(context, FLOATS(2, 1), ints, 1, 2), SB_CAUSE_DTYPE);
    HAS_CAUSE(sb_softmax(context, FLOATS(2, 3), x, 1), SB_CAUSE_SHAPE);
    HAS_CAUSE(sb_add(context, y, x, FLOATS(3)), SB_CAUSE_SHAPE);
    HAS_CAUSE(sb_convolution(context, y, x, x, SB_NONE, NULL), SB_CAUSE_SHAPE);
    HAS_CAUSE(sb_softmax(context, y, x, 2), SB_CAUSE_AXIS);
    HAS_CAUSE(sb_gelu(context, x, sb_transpose(x, 0, 1)), SB_CAUSE_OVERLAP);
    HAS_CAUSE(sb_gelu(context, sb_broadcast(FLOATS(2), SB_SHAPE(2, 2)), x), SB_CAUSE_OVERLAP);
    HAS_CAUSE(sb_limit_norms(context, y, x, 1, -1, 1), SB_CAUSE_VALUE);
    cr_expect_eq(sb_context_fail(context, SB_ERROR_FILE, "a file"), SB_ERROR_FILE);
    cr_expect_eq(sb_context_cause(context), SB_CAUSE_NONE);

    sb_error error;
    cr_expect_eq(sb_context_open(NULL, NULL, &error), SB_ERROR_ARGUMENT);
    cr_expect_eq(error.cause, SB_CAUSE_VALUE);
}

Test(layer_errors, a_cause_survives_a_nested_call_and_the_tape) {
    const sb_tensor x = FLOATS(2, 2), y = FLOATS(2, 2);
    sb_call call = sb_call_begin(context, "outer");
    SB_STEP(&call, sb_softmax, y, x, 2);
    sb_require(&call, false, "a later failure");
    HAS_CAUSE(sb_call_end(&call), SB_CAUSE_AXIS);

    sb_tape *tape = NULL;
    OK(sb_tape_create(&tape, context));
    const sb_node ints = sb_tape_constant(tape, ints_of((int32_t[]){1}, SB_SHAPE(1)));
    sb_tape_gelu(tape, sb_tape_gelu(tape, ints));
    HAS_CAUSE(sb_tape_status(tape), SB_CAUSE_DTYPE);
    sb_tape_destroy(tape);
}

Test(layer_errors, resizing) {
    const sb_tensor x = FLOATS(1, 2, 3), y = FLOATS(1, 2, 5);
    const sb_resizing how = {.filter = SB_FILTER_LANCZOS};
    OK(sb_resize(context, y, x, &how));
    HAS_CAUSE(sb_resize(context, y, x, NULL), SB_CAUSE_VALUE);
    HAS_CAUSE(sb_resize(context, y, x, &(sb_resizing){.steps = {-1}}), SB_CAUSE_VALUE);
    HAS_CAUSE(sb_resize(context, y, x, &(sb_resizing){.steps = {1e9}}), SB_CAUSE_VALUE);
    HAS_CAUSE(sb_resize(context, y, FLOATS(1, 2, 0), &how), SB_CAUSE_SHAPE);
    HAS_CAUSE(sb_resize_backward(context, FLOATS(1, 1, 3), y, &how), SB_CAUSE_SHAPE);
}
