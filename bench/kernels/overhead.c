// Times what an op costs before it computes anything.
#include "harness.h"

#include <string.h>

enum { OPS = 1000, ELEMENTS = 16, MANY_TENSORS = 80000 };

typedef struct small_op {
    sb_context *context;
    sb_tensor y, a, b;
    cl_kernel empty;
} small_op;

static small_op prepare(const bench *b) {
    small_op op = {b->context, random_tensor(b, 1, ELEMENTS, 0), random_tensor(b, 1, ELEMENTS, 1),
                   random_tensor(b, 1, ELEMENTS, 2)};
    MUST(b->context, sb_add, op.y, op.a, op.b);
    float *sums = host_copy(b, op.y), *left = host_copy(b, op.a), *right = host_copy(b, op.b);
    for (int i = 0; i < ELEMENTS; i++)
        left[i] += right[i];
    must_agree("the host", sums, left, ELEMENTS, 0);
    return op;
}

static void add(void *state) {
    const small_op *op = state;
    for (int i = 0; i < OPS; i++)
        MUST(op->context, sb_add, op->y, op->a, op->b);
    must(op->context, sb_finish(op->context));
}

// These launches have no argument, no event and no flush.
static void launch_nothing(void *state) {
    const small_op *op = state;
    const size_t one = 1;
    for (int i = 0; i < OPS; i++)
        must_launch(op->context, op->empty, one, one);
    must(op->context, sb_finish(op->context));
}

static void add_into_new_tensors(void *state) {
    const small_op *op = state;
    for (int i = 0; i < OPS; i++) {
        sb_tensor y;
        MUST(op->context, sb_tensor_create, &y, SB_FLOAT32, SB_SHAPE(1, ELEMENTS));
        MUST(op->context, sb_add, y, op->a, op->b);
        sb_tensor_release(op->context, &y);
    }
    must(op->context, sb_finish(op->context));
}

// The state is a pair of ops, of which the first has the crowded context.
static void add_among_few(void *state) {
    add_into_new_tensors((small_op *)state + 1);
}

static void bench_enqueue(const bench *b, const char *name) {
    if (!strstr(name, b->filter))
        return;
    small_op op = prepare(b);
    op.empty = plain_kernel(b, "kernel void nothing() {}", "nothing");
    const workload work = {name, OPS * 1e6, "thousand/s", .run = add, .state = &op};
    compare(b, &work, (baseline){"empty launch", launch_nothing});
    release_operands();
    clReleaseKernel(op.empty);
}

static void bench_live_tensors(const bench *b, const char *name) {
    if (!strstr(name, b->filter))
        return;
    bench crowded = *b;
    sb_error error;
    if (sb_context_adopt(&crowded.context, sb_context_queue(b->context), &error) != SB_OK)
        must(b->context, sb_context_fail(b->context, SB_ERROR_OPENCL, "%s", error.message));
    for (int i = 0; i < MANY_TENSORS; i++) {
        sb_tensor live;
        MUST(crowded.context, sb_tensor_create, &live, SB_FLOAT32, SB_SHAPE(1 + i % 300));
    }
    small_op pair[] = {prepare(&crowded), prepare(b)};
    const workload work = {name, OPS * 1e6, "thousand/s", add_into_new_tensors, .state = pair};
    compare(b, &work, (baseline){"among three", add_among_few});
    release_operands();
    sb_context_close(crowded.context);
}

void bench_overhead(const bench *b) {
    bench_enqueue(b, "small add");
    bench_live_tensors(b, "small add among 80,000 tensors");
}
