// What an op costs before it computes anything.
#include "bench.h"

#include <stdlib.h>
#include <string.h>

enum { OPS = 1000, ELEMENTS = 16, MANY_TENSORS = 80000 };

typedef struct small_op {
    sb_context *context;
    sb_tensor y, a, b;
} small_op;

typedef struct contest {
    small_op ours, peer;
    cl_kernel empty;
} contest;

static small_op prepare(const bench *b) {
    small_op op = {b->context, random_tensor(b, 1, ELEMENTS, 0), random_tensor(b, 1, ELEMENTS, 1),
                   random_tensor(b, 1, ELEMENTS, 2)};
    must(b->context, sb_add(b->context, op.y, op.a, op.b));
    float *sums = host_copy(b, op.y), *left = host_copy(b, op.a), *right = host_copy(b, op.b);
    for (int i = 0; i < ELEMENTS; i++)
        left[i] += right[i];
    must_agree("the host", sums, left, ELEMENTS, 0);
    free(sums);
    free(left);
    free(right);
    return op;
}

static void add(void *state) {
    const small_op *op = &((contest *)state)->ours;
    for (int i = 0; i < OPS; i++)
        must(op->context, sb_add(op->context, op->y, op->a, op->b));
    must(op->context, sb_finish(op->context));
}

// With no argument, no event and no flush.
static void launch_nothing(void *state) {
    const contest *c = state;
    const size_t one = 1;
    for (int i = 0; i < OPS; i++)
        must_launch(c->ours.context, c->empty, one, one);
    must(c->ours.context, sb_finish(c->ours.context));
}

static void add_into_new_tensors(const small_op *op) {
    for (int i = 0; i < OPS; i++) {
        sb_tensor y;
        must(op->context, sb_tensor_create(op->context, &y, SB_FLOAT32, SB_SHAPE(1, ELEMENTS)));
        must(op->context, sb_add(op->context, y, op->a, op->b));
        sb_tensor_release(op->context, &y);
    }
    must(op->context, sb_finish(op->context));
}

static void among_many(void *state) {
    add_into_new_tensors(&((contest *)state)->ours);
}

static void among_few(void *state) {
    add_into_new_tensors(&((contest *)state)->peer);
}

static void compare_rates(const bench *b, const char *name, contest *c, contender peer,
                          void (*ours)(void *)) {
    compare(&(comparison){name, OPS * 1e6, "thousand/s", c, {"samebits", ours}, peer}, b->as_json);
}

static void bench_enqueue(const bench *b, const char *name) {
    contest c = {prepare(b), .empty = plain_kernel(b, "kernel void nothing() {}", "nothing")};
    compare_rates(b, name, &c, (contender){"empty launch", launch_nothing}, add);
    clReleaseKernel(c.empty);
}

static void bench_live_tensors(const bench *b, const char *name) {
    bench crowded = *b;
    sb_error error;
    if (sb_context_adopt(&crowded.context, sb_context_queue(b->context), &error) != SB_OK)
        must(b->context, sb_context_fail(b->context, SB_ERROR_OPENCL, "%s", error.message));
    for (int i = 0; i < MANY_TENSORS; i++) {
        sb_tensor live;
        must(crowded.context,
             sb_tensor_create(crowded.context, &live, SB_FLOAT32, SB_SHAPE(1 + i % 300)));
    }
    contest c = {prepare(&crowded), prepare(b)};
    compare_rates(b, name, &c, (contender){"among three", among_few}, among_many);
    sb_context_close(crowded.context);
}

void bench_overhead(const bench *b) {
    static const char enqueue[] = "small add", live[] = "small add among 80,000 tensors";
    if (strstr(enqueue, b->filter))
        bench_enqueue(b, enqueue);
    if (strstr(live, b->filter))
        bench_live_tensors(b, live);
}
