// Times the CLBlast drop-in against the real CLBlast, on a small and a large size of each routine.
// Usage: bench_clblast [FILTER]
#include "common/device.h"
#include "kernels/harness.h"

#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <clblast_c.h>
#include <dlfcn.h>
#include <string.h>

// Each library is opened locally, so neither takes the other's symbols.
static void *drop_in, *clblast;

// All operands are [n, n], and a vector is the first row. Each routine writes to c.
typedef struct problem {
    sb_context *context;
    CLBlastStatusCode (*routine)(void *library, const struct problem *p, cl_command_queue *queue);
    size_t n;
    sb_tensor a, b, c;
} problem;

// Defines a function that calls the routine of that name in a library.
#define ROUTINE(name, ...)                                                                         \
    static CLBlastStatusCode name(void *library, const problem *p, cl_command_queue *queue) {      \
        __typeof__(CLBlastS##name) *routine;                                                       \
        *(void **)&routine = dlsym(library, "CLBlastS" #name);                                     \
        return routine(__VA_ARGS__, queue, NULL);                                                  \
    }
#define MATRIX(x) p->x.buffer, 0, p->n
#define VECTOR(x) p->x.buffer, 0, 1
#define ELEMENTS (p->n * p->n)
#define ROWS CLBlastLayoutRowMajor
#define LOWER CLBlastTriangleLower
#define AS_IS CLBlastTransposeNo
#define UNIT CLBlastDiagonalUnit

ROUTINE(swap, ELEMENTS, VECTOR(b), VECTOR(c))
ROUTINE(axpy, ELEMENTS, 1, VECTOR(b), VECTOR(c))
ROUTINE(dot, ELEMENTS, p->c.buffer, 0, VECTOR(b), VECTOR(b))
ROUTINE(gemv, ROWS, AS_IS, p->n, p->n, 1, MATRIX(a), VECTOR(b), 0, VECTOR(c))
ROUTINE(symv, ROWS, LOWER, p->n, 1, MATRIX(a), VECTOR(b), 0, VECTOR(c))
ROUTINE(trsv, ROWS, LOWER, AS_IS, UNIT, p->n, MATRIX(a), VECTOR(c))
ROUTINE(syr2, ROWS, LOWER, p->n, 1, VECTOR(a), VECTOR(b), MATRIX(c))
ROUTINE(spr, ROWS, LOWER, p->n, 1, VECTOR(b), p->c.buffer, 0)
ROUTINE(gemm, ROWS, AS_IS, AS_IS, p->n, p->n, p->n, 1, MATRIX(a), MATRIX(b), 0, MATRIX(c))
ROUTINE(syrk, ROWS, LOWER, AS_IS, p->n, p->n, 1, MATRIX(b), 0, MATRIX(c))
ROUTINE(trmm, ROWS, CLBlastSideLeft, LOWER, AS_IS, UNIT, p->n, p->n, 1, MATRIX(a), MATRIX(c))
ROUTINE(trsm, ROWS, CLBlastSideLeft, LOWER, AS_IS, UNIT, p->n, p->n, 1, MATRIX(a), MATRIX(c))

static void run_in(void *library, const problem *p) {
    cl_command_queue queue = sb_context_queue(p->context);
    must_succeed("CLBlast's API", p->routine(library, p, &queue));
    must_succeed("clFinish", clFinish(queue));
}

static void run_drop_in(void *state) {
    run_in(drop_in, state);
}

static void run_clblast(void *state) {
    run_in(clblast, state);
}

// The elements of a are tiny, so that c stays finite through many multiplications and solves.
static const float *first_result(const bench *b, void *library, const problem *p) {
    RUN(b->context, sb_random_normal, p->a, 0, 1e-5F, (sb_random){.stream = 1});
    RUN(b->context, sb_random_normal, p->b, 0, 1, (sb_random){.stream = 2});
    RUN(b->context, sb_random_normal, p->c, 0, 1, (sb_random){.stream = 3});
    run_in(library, p);
    return host_copy(b, p->c);
}

static void bench_routine(const bench *b, const char *routine, problem p) {
    char name[64];
    snprintf(name, sizeof name, "%s %zux%zu", routine, p.n, p.n);
    if (!strstr(name, b->filter))
        return;
    const int64_t n = (int64_t)p.n;
    p.context = b->context;
    p.a = new_tensor(b, SB_FLOAT32, SB_SHAPE(n, n));
    p.b = new_tensor(b, SB_FLOAT32, SB_SHAPE(n, n));
    p.c = new_tensor(b, SB_FLOAT32, SB_SHAPE(n, n));
    const float *ours = first_result(b, drop_in, &p);
    must_agree("CLBlast", ours, first_result(b, clblast, &p), p.n * p.n, 1e-4);
    compare(b, &(workload){name, 1e9, "calls/s", run_drop_in, &p},
            (baseline){"CLBlast", run_clblast, .is_slow = true});
    release_operands();
}

int main(int argc, char **argv) {
    pin_driver_threads();
    drop_in = dlopen(DROP_IN_PATH, RTLD_NOW | RTLD_LOCAL);
    clblast = drop_in ? dlopen("libclblast.so.1", RTLD_NOW | RTLD_LOCAL) : NULL;
    if (!clblast) {
        note("%s", dlerror());
        return 1;
    }
    bench b = {.context = open_device(NULL), .filter = argc > 1 ? argv[1] : ""};
    if (!b.context)
        return 1;
    b.on_cpu = sb_context_device(b.context)->type == SB_DEVICE_CPU;
    enum { SMALL = 60, LARGE = 2048, LARGE_FOR_LEVEL_3 = 768 };
#define BENCH(name, large)                                                                         \
    bench_routine(&b, #name, (problem){.routine = (name), .n = SMALL});                            \
    bench_routine(&b, #name, (problem){.routine = (name), .n = (large)})
    BENCH(swap, LARGE);
    BENCH(axpy, LARGE);
    BENCH(dot, LARGE);
    BENCH(gemv, LARGE);
    BENCH(symv, LARGE);
    BENCH(trsv, LARGE);
    BENCH(syr2, LARGE);
    BENCH(spr, LARGE);
    BENCH(gemm, LARGE_FOR_LEVEL_3);
    BENCH(syrk, LARGE_FOR_LEVEL_3);
    BENCH(trmm, LARGE_FOR_LEVEL_3);
    BENCH(trsm, LARGE_FOR_LEVEL_3);
    sb_context_close(b.context);
    return 0;
}
