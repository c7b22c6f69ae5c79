// Times what an op costs before it computes anything.
#include "suites.h"

#include <string.h>

enum { OPS = 1000, ELEMENTS = 16, MANY_TENSORS = 80000 };

typedef struct small_op {
    sb_context *context;
    sb_tensor y, a, b;
} small_op;

typedef struct launches {
    small_op ours, other;
    cl_kernel empty;
} launches;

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
    const small_op *op = &((launches *)state)->ours;
    for (int i = 0; i < OPS; i++)
        MUST(op->context, sb_add, op->y, op->a, op->b);
    must(op->context, sb_finish(op->context));
}

// These launches have no argument, no event and no flush.
static void launch_nothing(void *state) {
    const launches *c = state;
    const size_t one = 1;
    for (int i = 0; i < OPS; i++)
        must_launch(c->ours.context, c->empty, one, one);
    must(c->ours.context, sb_finish(c->ours.context));
}

static void add_into_new_tensors(const small_op *op) {
    for (int i = 0; i < OPS; i++) {
        sb_tensor y;
        MUST(op->context, sb_tensor_create, &y, SB_FLOAT32, SB_SHAPE(1, ELEMENTS));
        MUST(op->context, sb_add, y, op->a, op->b);
        sb_tensor_release(op->context, &y);
    }
    must(op->context, sb_finish(op->context));
}

static void among_many(void *state) {
    add_into_new_tensors(&((launches *)state)->ours);
}

static void among_few(void *state) {
    add_into_new_tensors(&((launches *)state)->other);
}

static void bench_enqueue(const bench *b, const char *name) {
    if (!strstr(name, b->filter))
        return;
    launches c = {prepare(b), .empty = plain_kernel(b, "kernel void nothing() {}", "nothing")};
    const workload work = {name, OPS * 1e6, "thousand/s", .run = add, .state = &c};
    compare(b, &work, (baseline){"empty launch", launch_nothing});
    release_operands();
    clReleaseKernel(c.empty);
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
    launches c = {prepare(&crowded), prepare(b)};
    const workload work = {name, OPS * 1e6, "thousand/s", .run = among_many, .state = &c};
    compare(b, &work, (baseline){"among three", among_few});
    release_operands();
    sb_context_close(crowded.context);
}

void bench_overhead(const bench *b) {
    bench_enqueue(b, "small add");
    bench_live_tensors(b, "small add among 80,000 tensors");
}
