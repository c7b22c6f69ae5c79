// Recordings give the bits of their ops on other buffers, or are refused.
#include "shim/shim.h"
#include "support.h"

TestSuite(recording, .fini = close_context);

typedef struct operands {
    sb_tensor y, x, weight;
} operands;
#define BUFFERS(o) ((const cl_mem[]){(o).y.buffer, (o).x.buffer, (o).weight.buffer})

static operands new_operands(void) {
    return (operands){empty_floats(SB_SHAPE(67, 19)), random_floats(SB_SHAPE(67, 300)),
                      random_floats(SB_SHAPE(19, 300))};
}

// Its temporaries take one buffer in i, and the ops have working memory of their own.
static void compute(operands o) {
    OK(sb_fill(context, o.y, 1));
    for (int i = 0; i < 2; i++) {
        sb_tensor product;
        OK(sb_tensor_create(context, &product, SB_FLOAT32, 2, o.y.shape));
        OK(sb_linear(context, product, o.x, o.weight, SB_NONE));
        OK(sb_softmax(context, sb_transpose(product, 0, 1), sb_transpose(product, 0, 1), 1));
        OK(sb_add(context, o.y, o.y, product));
        sb_tensor_release(context, &product);
    }
}

static sb_recording *recorded(operands o) {
    sb_recording *recording = sb_recording_begin(context);
    cr_assert_null(sb_recording_begin(context));
    compute(o);
    cr_assert(sb_recording_end(recording, BUFFERS(o), 3));
    return recording;
}

Test(recording, a_replay_gives_the_bits_of_the_ops_and_frees_its_memory) {
    setenv("SAMEBITS_DIRECT_CALLS", "off", 1);
    open_context();
    operands first = new_operands(), second = new_operands(), direct = second;
    direct.y = empty_floats(2, first.y.shape);
    sb_recording *recording = recorded(first);
    const uint64_t in_use = sb_context_pool(context).in_use;
    shim = (shim_tally){0};
    OK(sb_replay(context, recording, BUFFERS(second)));
    cr_expect_eq(shim.waits, 0);
    cr_expect_eq(sb_context_pool(context).in_use, in_use);
    compute(direct);
    cr_expect(same_bits(second.y, direct.y) && !same_bits(second.y, first.y));
    sb_recording_destroy(recording);
}

Test(recording, a_replay_can_be_recorded_and_reports_a_bad_index) {
    open_context();
    sb_tensor y = empty_floats(SB_SHAPE(1)), x = random_floats(SB_SHAPE(3));
    sb_tensor good = ints_of((int32_t[]){2}, SB_SHAPE(1)),
              bad = ints_of((int32_t[]){3}, SB_SHAPE(1));
    cl_mem buffers[] = {y.buffer, x.buffer, good.buffer};
    sb_recording *inner = sb_recording_begin(context);
    OK(sb_index(context, y, x, &good, 1, 0));
    cr_assert(sb_recording_end(inner, buffers, 3));
    sb_recording *outer = sb_recording_begin(context);
    OK(sb_replay(context, inner, buffers));
    cr_assert(sb_recording_end(outer, buffers, 3));
    OK(sb_finish(context));
    buffers[2] = bad.buffer;
    OK(sb_replay(context, outer, buffers));
    REFUSED(sb_finish(context), SB_ERROR_INDEX, "sb_index: the index at position 0 is 3");
    sb_recording_destroy(inner);
    sb_recording_destroy(outer);
}

static sb_status ignore(void *user, const char *op, const char *operand, sb_tensor result) {
    (void)user, (void)op, (void)operand, (void)result;
    return SB_OK;
}

Test(recording, what_a_replay_would_leave_out_spoils_it) {
    enum { READS, WRITES, WAITS, FAILS, LACKS_A_BUFFER, IS_LONG, IS_OBSERVED, KINDS };
    open_context();
    sb_tensor x = random_floats(SB_SHAPE(1));
    for (int kind = 0; kind < KINDS; kind++) {
        sb_context_observe(context, kind == IS_OBSERVED ? ignore : NULL, NULL);
        sb_recording *recording = sb_recording_begin(context);
        for (int i = 0; i < (kind == IS_LONG ? 65 : 1); i++)
            OK(sb_add(context, x, x, x));
        float value = 1;
        if (kind == READS)
            OK(sb_read(context, &value, sizeof value, x));
        if (kind == WRITES)
            OK(sb_write(context, x, &value, sizeof value));
        if (kind == WAITS)
            OK(sb_finish(context));
        if (kind == FAILS)
            cr_expect_neq(sb_add(context, x, x, SB_NONE), SB_OK);
        cr_expect_not(sb_recording_end(recording, &x.buffer, kind != LACKS_A_BUFFER), "%d", kind);
    }
}

Test(recording, a_replay_refuses_other_buffers_an_observer_and_a_new_tuning) {
    open_context();
    operands o = new_operands(), wrong = o;
    sb_recording *recording = recorded(o);
    shim = (shim_tally){0};
    OK(sb_memory_create(context, &wrong.y.buffer, sizeof(float) * 67 * 19 - 1));
    REFUSED(sb_replay(context, recording, BUFFERS(wrong)), SB_ERROR_ARGUMENT, "is smaller");
    sb_memory_release(context, wrong.y.buffer);
    wrong.y = o.x;
    REFUSED(sb_replay(context, recording, BUFFERS(wrong)), SB_ERROR_ARGUMENT, "given twice");
    sb_context_observe(context, ignore, NULL);
    REFUSED(sb_replay(context, recording, BUFFERS(o)), SB_ERROR_UNSUPPORTED, "observer");
    sb_context_observe(context, NULL, NULL);
    cr_expect_eq(shim.launches, 0);
    OK(sb_context_set_tuning(context, NULL));
    REFUSED(sb_replay(context, recording, BUFFERS(o)), SB_ERROR_UNSUPPORTED, "tuning");
    sb_recording_destroy(recording);
}
