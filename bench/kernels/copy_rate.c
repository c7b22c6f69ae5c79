// Ops that memory limits, against the driver's copy of as many bytes as they read and write.
#include "bench.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 4096, COUNT = SIDE * SIDE };

typedef enum op_kind { ADD, RELU, SUM } op_kind;

typedef struct traffic {
    sb_context *context;
    op_kind kind;
    sb_tensor x, y; // [2 * SIDE, SIDE] each
    size_t bytes;
} traffic;

static void our_op(void *state) {
    const traffic *t = state;
    sb_tensor a = sb_slice(t->x, 0, 0, SIDE), y = sb_slice(t->y, 0, 0, SIDE);
    if (t->kind == ADD)
        must(t->context, sb_add(t->context, y, a, sb_slice(t->x, 0, SIDE, SIDE)));
    else if (t->kind == RELU)
        must(t->context, sb_relu(t->context, y, a));
    else
        must(t->context, sb_sum(t->context, sb_select(sb_select(y, 0, 0), 0, 0), a, SB_ALL_AXES));
    must(t->context, sb_finish(t->context));
}

static void driver_copy(void *state) {
    const traffic *t = state;
    cl_int code = clEnqueueCopyBuffer(sb_context_queue(t->context), t->x.buffer, t->y.buffer, 0, 0,
                                      t->bytes / 2, 0, NULL, NULL);
    if (code != CL_SUCCESS)
        must(t->context, sb_context_fail(t->context, SB_ERROR_OPENCL,
                                         "the copy failed with OpenCL error %d", code));
    must(t->context, sb_finish(t->context));
}

static void check_result(const bench *b, traffic *t) {
    our_op(t);
    float *x = host_copy(b, t->x), *ours = host_copy(b, t->y);
    double total = 0;
    for (size_t i = 0; i < COUNT; i++) {
        total += (double)x[i];
        x[i] = t->kind == ADD ? x[i] + x[COUNT + i] : fmaxf(x[i], 0);
    }
    if (t->kind == SUM)
        must_agree("a sum in double", ours, &(float){(float)total}, 1, 1e-4);
    else
        must_agree("the host", ours, x, COUNT, 0);
    free(x);
    free(ours);
}

static void bench_op(const bench *b, const char *name, op_kind kind, size_t tensors_moved) {
    if (!strstr(name, b->filter))
        return;
    traffic t = {b->context, kind, random_tensor(b, (int64_t)2 * SIDE, SIDE, 0),
                 random_tensor(b, (int64_t)2 * SIDE, SIDE, 1),
                 tensors_moved * COUNT * sizeof(float)};
    check_result(b, &t);
    compare(&(comparison){name,
                          (double)t.bytes,
                          "GB/s",
                          &t,
                          {"samebits", our_op},
                          {"driver's copy", driver_copy}},
            b->as_json);
    sb_tensor_release(b->context, &t.x);
    sb_tensor_release(b->context, &t.y);
}

void bench_copy_rate(const bench *b) {
    bench_op(b, "copy rate, add 2^24", ADD, 3);
    bench_op(b, "copy rate, ReLU 2^24", RELU, 2);
    bench_op(b, "copy rate, sum 2^24", SUM, 1);
}
