// Fails each call of the library in turn, while it opens a context and takes a training step.
#include "trials.h"

#include <samebits/samebits.h>
#include <stdio.h>

// The failure of a few calls need not be an error: those that rank devices, the wait in closing,
// and the copies that spare an upload its wait.
enum { MOST_HINTS = 17 };

static sb_context *context;
static char saved_path[4096]; // beside this program

typedef struct owned {
    sb_parameters *parameters;
    sb_tape *tape;
    sb_segments *segments;
    sb_trace *trace;
    sb_partial_sum *sum;
} owned;

static sb_node layers(sb_tape *tape, sb_node x, sb_node weight, const sb_segments *segments) {
    x = sb_tape_recurrent(tape, x, &(sb_rnn_layer){weight, weight}, NULL).sequence;
    x = sb_tape_convolution(tape, x, sb_tape_reshape(tape, weight, SB_SHAPE(4, 2, 2)), SB_NO_NODE,
                            NULL);
    x = sb_tape_dropout(tape, sb_tape_reshape(tape, x, SB_SHAPE(3, 4)), 0.2F, (sb_random){1});
    x = sb_tape_segment_max(tape, sb_tape_layer_norm(tape, x, SB_NO_NODE, SB_NO_NODE, 0.1F),
                            segments);
    return sb_tape_mean(tape, sb_tape_top_k(tape, sb_tape_softmax(tape, x, 1), 1, 2, false),
                        SB_ALL_AXES);
}

static sb_status train(owned *o, sb_digest *digest) {
    static int32_t tokens[] = {0, 1, 7, 3, 1, 2};
    const sb_parameter *weight = NULL, *unused = NULL;
    const sb_adam_settings adam = sb_adam_defaults();
    sb_tensor indices = sb_tensor_wrap(NULL, 0, SB_INT32, SB_SHAPE(3, 2));
    SB_TRY(sb_trace_open(&o->trace, context, "/dev/null", SB_TRACE_STEPS));
    SB_TRY(sb_parameters_create(&o->parameters, context));
    SB_TRY(sb_parameters_add(o->parameters, &weight, "weight", SB_SHAPE(8, 2)));
    SB_TRY(sb_parameters_add(o->parameters, &unused, "unused", 0, NULL));
    SB_TRY(sb_random_normal(context, weight->value, 0, 1, (sb_random){0}));
    SB_TRY(sb_segments_create(&o->segments, context, (int32_t[]){1, 2}, 2));
    SB_TRY(sb_tensor_borrow(context, &indices, tokens, true));
    SB_TRY(sb_tape_create(&o->tape, context));
    sb_node w = sb_tape_parameter(o->tape, weight);
    SB_TRY(sb_tape_backward(
        o->tape, layers(o->tape, sb_tape_embedding(o->tape, w, indices, 0), w, o->segments)));
    SB_TRY(sb_return_borrowed(context));
    SB_TRY(sb_parameters_clip(o->parameters, SB_NONE, 0.1F));
    SB_TRY(sb_parameters_adam(o->parameters, &adam, 1));
    SB_TRY(sb_limit_norms(context, weight->gradient, weight->value, 1, 2, 0.5));
    int64_t step = 1;
    SB_TRY(sb_parameters_save(o->parameters, saved_path, &step));
    SB_TRY(sb_parameters_load(o->parameters, saved_path, &step));
    SB_TRY(sb_trace_parameters(o->trace, o->parameters));
    SB_TRY(sb_partial_sum_create(&o->sum, context, 16, 0));
    SB_TRY(sb_partial_sum_add(o->sum, sb_reshape(weight->gradient, SB_SHAPE(16)), 1));
    SB_TRY(sb_partial_sum_add(o->sum, sb_reshape(weight->value, SB_SHAPE(16)), 1));
    return sb_tensor_digest(context, digest, sb_partial_sum_piece(o->sum, 0).sum);
}

static sb_status training_step(sb_digest *digest, sb_error *error) {
    owned o = {0};
    sb_context_fail(context, SB_OK, "%s", "");
    sb_status status = train(&o, digest);
    snprintf(error->message, sizeof error->message, "%s", sb_context_error(context));
    long later = calls_left;
    calls_left = -1;
    sb_return_borrowed(context);
    calls_left = later;
    sb_partial_sum_destroy(o.sum);
    sb_tape_destroy(o.tape);
    sb_segments_destroy(o.segments);
    sb_parameters_destroy(o.parameters);
    sb_trace_close(o.trace);
    sb_context_trim(context);
    return status;
}

static sb_status opening(sb_digest *digest, sb_error *error) {
    sb_context *opened = NULL;
    SB_TRY(sb_context_open(&opened, NULL, error));
    snprintf(digest->hex, sizeof digest->hex, "%s",
             sb_arithmetic_name(sb_context_arithmetic(opened)));
    sb_context_close(opened);
    return SB_OK;
}

static bool recover(void) {
    return replace_if_lost(&context, training_step);
}

int main(int argc, char **argv) {
    snprintf(saved_path, sizeof saved_path, "%s.safetensors", argv[argc - 1]);
    if (!fail_each(&(trials){"opening a context", opening, NULL, MOST_HINTS}) ||
        sb_context_open(&context, NULL, NULL) != SB_OK)
        return 1;
    bool ok = fail_each(&(trials){"a training step", training_step, recover, MOST_HINTS});
    sb_context_close(context);
    return ok && held == 0 ? 0 : 1;
}
