// Times ops that memory limits, against the driver's copy of as many bytes as they read and write.
#include "harness.h"

#include <math.h>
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
        RUN(t->context, sb_add, y, a, sb_slice(t->x, 0, SIDE, SIDE));
    else if (t->kind == RELU)
        RUN(t->context, sb_relu, y, a);
    else
        RUN(t->context, sb_sum, sb_select(sb_select(y, 0, 0), 0, 0), a, SB_ALL_AXES);
}

static void driver_copy(void *state) {
    const traffic *t = state;
    must_succeed("the copy", clEnqueueCopyBuffer(sb_context_queue(t->context), t->x.buffer,
                                                 t->y.buffer, 0, 0, t->bytes / 2, 0, NULL, NULL));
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
}

static void bench_op(const bench *b, const char *name, op_kind kind, size_t tensors_moved) {
    if (!strstr(name, b->filter))
        return;
    traffic t = {b->context, kind, .x = random_tensor(b, (int64_t)2 * SIDE, SIDE, 0),
                 .y = random_tensor(b, (int64_t)2 * SIDE, SIDE, 1),
                 .bytes = tensors_moved * COUNT * sizeof(float)};
    check_result(b, &t);
    const workload work = {name, (double)t.bytes, "GB/s", .run = our_op, .state = &t};
    compare(b, &work, (baseline){"driver's copy", driver_copy});
    release_operands();
}

void bench_copy_rate(const bench *b) {
    bench_op(b, "copy rate, add 2^24", ADD, 3);
    bench_op(b, "copy rate, ReLU 2^24", RELU, 2);
    bench_op(b, "copy rate, sum 2^24", SUM, 1);
}
