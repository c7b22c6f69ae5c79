// Times ops against OpenCL kernels that keep no order: a plain read, bare FMAs and float atomics.
#include "harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The read takes long runs on a CPU, and is interleaved on a GPU.
static const char *source =
    "kernel void read_all(global const uint16 *x, global uint16 *y, global int *unused, int n) {\n"
    "    size_t group = get_local_size(0);\n"
    "    x += get_group_id(0) * group * n + get_local_id(0);\n"
    "    uint16 all = 0;\n"
    "    for (int i = 0; i < n; i++) all ^= x[i * group];\n"
    "    if (all.s0 == 12345) y[0] = all;\n"
    "}\n"
    "kernel void fma_only(global const VECTOR *x, global VECTOR *y, global int *unused, int n) {\n"
    "    VECTOR a = x[0], b = x[1], s[12];\n"
    "    _Pragma(\"unroll\") for (int j = 0; j < 12; j++) s[j] = x[j];\n"
    "    for (int i = 0; i < n; i++)\n"
    "        _Pragma(\"unroll\") for (int j = 0; j < 12; j++) s[j] = fma(a, b, s[j]);\n"
    "    _Pragma(\"unroll\") for (int j = 0; j < 12; j++) a += s[j];\n"
    "    if (get_global_id(0) == (size_t)x[2].s0 + 9) y[0] = a;\n"
    "}\n"
    "kernel void add_atomically(global const float *x, global uint *y, global int *rows, int "
    "width) {\n"
    "    uint i = get_global_id(0), row = i / width, old;\n"
    "    volatile global uint *to = y + rows[row] * width + i - row * width;\n"
    "    do old = *to; while (atomic_cmpxchg(to, old, as_uint(as_float(old) + x[i])) != old);\n"
    "}\n";

enum { SIDE = 8192 };
typedef enum reduction_kind { SUM, DOT, NORM, ROWS, COLUMNS } reduction_kind;

typedef struct plain_work {
    sb_context *context;
    sb_tensor x, y, indices;
    cl_kernel kernel;
    size_t items, group;
    reduction_kind kind; // for reductions
} plain_work;

static void build_kernel(plain_work *c, const bench *b, const char *name, cl_int last) {
    c->kernel = plain_kernel(b, source, name);
    const cl_mem buffers[] = {c->x.buffer, c->y.buffer,
                              c->indices.buffer ? c->indices.buffer : c->x.buffer};
    for (cl_uint i = 0; i < COUNT_OF(buffers); i++)
        clSetKernelArg(c->kernel, i, sizeof(cl_mem), &buffers[i]);
    clSetKernelArg(c->kernel, 3, sizeof last, &last);
}

static void run_kernel(void *state) {
    const plain_work *c = state;
    must_launch(c->context, c->kernel, c->items, c->group);
    must(c->context, sb_finish(c->context));
}

static void our_reduction(void *state) {
    const plain_work *r = state;
    sb_context *context = r->context;
    sb_tensor x = r->x, line = sb_select(r->y, 0, 0), one = sb_select(line, 0, 0);
    if (r->kind == DOT)
        RUN(context, sb_dot, one, sb_slice(x, 0, 0, SIDE), sb_slice(x, 0, SIDE, SIDE), SB_ALL_AXES);
    else if (r->kind >= ROWS)
        RUN(context, sb_sum, line, x, r->kind == ROWS);
    else
        RUN(context, r->kind == SUM ? sb_sum : sb_norm, one, x, SB_ALL_AXES);
}

// Returns the first output, summed in double.
static float expected(const float *x, reduction_kind kind) {
    const size_t all = (size_t)SIDE * SIDE;
    double total = 0;
    for (size_t i = 0; i < (kind >= ROWS ? SIDE : all); i++)
        total += (double)x[kind == COLUMNS ? i * SIDE : i] * (kind == DOT    ? (double)x[all + i]
                                                              : kind == NORM ? (double)x[i]
                                                                             : 1);
    return (float)(kind == NORM ? sqrt(total) : total);
}

static void bench_reduction(const bench *b, const char *name, reduction_kind kind) {
    if (!strstr(name, b->filter))
        return;
    const cl_int iterations = b->on_cpu ? 16384 : 4;
    sb_tensor x = random_tensor(b, kind == DOT ? 2 * SIDE : SIDE, SIDE, 0);
    size_t count = (size_t)sb_element_count(x);
    plain_work r = {b->context,
                    x,
                    random_tensor(b, 1, SIDE, 1),
                    .items = count / 16 / (size_t)iterations,
                    .group = b->on_cpu ? 1 : 64,
                    .kind = kind};
    build_kernel(&r, b, "read_all", iterations);
    our_reduction(&r);
    float *values = host_copy(b, x), *ours = host_copy(b, r.y);
    must_agree("a sum in double", ours, &(float){expected(values, kind)}, 1, 1e-4);
    const workload work = {name, 4.0 * (double)count, "GB/s", .run = our_reduction, .state = &r};
    compare(b, &work, (baseline){"streaming read", run_kernel});
    clReleaseKernel(r.kernel);
    release_operands();
}

static void our_scatter(void *state) {
    const plain_work *c = state;
    RUN(c->context, sb_scatter_add, c->y, c->indices, c->x, SB_IGNORE_NOTHING);
}

// The probability of index i is proportional to (i + 1)^-skew.
static void bench_scatter(const bench *b, const char *name, double skew) {
    enum { SOURCES = 200000, WIDTH = 96, TARGETS = 5000 };
    if (!strstr(name, b->filter))
        return;
    plain_work c = {b->context, random_tensor(b, SOURCES, WIDTH, 0),
                    random_tensor(b, TARGETS, WIDTH, 1), .items = (size_t)SOURCES * WIDTH,
                    .group = WIDTH};
    int32_t *indices = allocate(SOURCES, sizeof *indices);
    double below[TARGETS + 1] = {0};
    for (int i = 0; i < TARGETS; i++)
        below[i + 1] = below[i] + pow(i + 1, -skew);
    unsigned seed = 1;
    for (int i = 0; i < SOURCES; i++)
        for (double sample = below[TARGETS] * rand_r(&seed) / RAND_MAX;
             below[indices[i] + 1] < sample && indices[i] < TARGETS - 1;)
            indices[i]++;
    c.indices = new_tensor(b, SB_INT32, SB_SHAPE(SOURCES));
    MUST(b->context, sb_write, c.indices, indices, SOURCES * sizeof *indices);
    free(indices);
    build_kernel(&c, b, "add_atomically", WIDTH);
    float *results[2];
    for (int side = 0; side < 2; side++) {
        MUST(b->context, sb_fill, c.y, 0);
        (side ? run_kernel : our_scatter)(&c);
        results[side] = host_copy(b, c.y);
    }
    must_agree("the atomic kernel", results[0], results[1], (size_t)TARGETS * WIDTH, 1e-4);
    const workload work = {name, 4.0 * SOURCES * WIDTH, "GB/s", .run = our_scatter, .state = &c};
    compare(b, &work, (baseline){"float atomics", run_kernel, .is_slow = true});
    clReleaseKernel(c.kernel);
    release_operands();
}

static void our_matmul(void *state) {
    const plain_work *c = state;
    RUN(c->context, sb_matmul, c->y, c->x, c->x);
}

// The baseline does only as many FMAs as the matmul has, so the ratio is the share of the peak.
static void bench_peak(const bench *b) {
    enum { N = 1536, ITERATIONS = 1 << 12 };
    const char *name = "fma peak, gemm 1536";
    if (!strstr(name, b->filter))
        return;
    plain_work c = {b->context, random_tensor(b, N, N, 0), random_tensor(b, N, N, 1),
                    .items = (size_t)N * N * N / 12 / ITERATIONS / (size_t)vector_width(b),
                    .group = b->on_cpu ? 1 : 64};
    build_kernel(&c, b, "fma_only", ITERATIONS);
    const workload work = {name, 2.0 * N * N * N, "GFLOP/s", .run = our_matmul, .state = &c};
    compare(b, &work, (baseline){"bare fma", run_kernel});
    clReleaseKernel(c.kernel);
    release_operands();
}

void bench_plain_kernels(const bench *b) {
    static const char *const names[] = {"sum 2^26", "dot 2^26", "norm 2^26", "row sums 8192x8192",
                                        "column sums 8192x8192"};
    bench_peak(b);
    for (size_t kind = 0; kind < COUNT_OF(names); kind++)
        bench_reduction(b, names[kind], (reduction_kind)kind);
    bench_scatter(b, "scatter-add uniform", 0);
    bench_scatter(b, "scatter-add Zipf", 1);
    bench_scatter(b, "scatter-add equal", 200);
}
