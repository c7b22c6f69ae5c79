// Times GEMM against OpenBLAS, CLBlast, and cuBLAS or rocBLAS.
#include "harness.h"
#include "vendor_blas.h"

#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <clblast_c.h>
#include <dlfcn.h>
#include <string.h>

// Each of these is NULL unless its library is installed and suits the device.
static void (*sgemm)(int, int, int, int, int, int, float, const float *, int, const float *, int,
                     float, float *, int);
static void (*sgemv)(int, int, int, int, float, const float *, int, const float *, int, float,
                     float *, int);
static const vendor_blas *vendor;

typedef struct gemm {
    sb_context *context;
    sb_tensor a, b, c;
    gemm_operands on_host, on_vendor;
} gemm;

// OpenBLAS is loaded at run time, so that the same program runs on a GPU machine that lacks it.
static void load_openblas(int threads) {
    void *library = dlopen("libopenblas.so.0", RTLD_NOW);
    if (!library) {
        note("OpenBLAS is not installed, so CLBlast is the only baseline");
        return;
    }
    void (*set_threads)(int) = NULL;
    char *(*core_name)(void) = NULL;
    *(void **)&set_threads = checked(dlsym(library, "openblas_set_num_threads"));
    *(void **)&core_name = checked(dlsym(library, "openblas_get_corename"));
    *(void **)&sgemv = checked(dlsym(library, "cblas_sgemv"));
    *(void **)&sgemm = checked(dlsym(library, "cblas_sgemm"));
    set_threads(threads);
    note("OpenBLAS runs its %s kernels on %d threads", core_name(), threads);
}

static void our_gemm(void *state) {
    const gemm *g = state;
    RUN(g->context, sb_matmul, g->c, sb_transpose(g->a, 0, g->on_host.transpose_a),
        sb_transpose(g->b, 0, g->on_host.transpose_b));
}

static void openblas_gemm(void *state) {
    enum { ROW_MAJOR = 101, NO_TRANSPOSE = 111 };
    const gemm *g = state;
    const gemm_operands *x = &g->on_host;
    const int lda = (int)g->a.shape[1], ldb = (int)g->b.shape[1];
    if (x->n == 1)
        sgemv(ROW_MAJOR, NO_TRANSPOSE + x->transpose_a, (int)g->a.shape[0], lda, 1, x->a, lda, x->b,
              1, 0, x->c, 1);
    else
        sgemm(ROW_MAJOR, NO_TRANSPOSE + x->transpose_a, NO_TRANSPOSE + x->transpose_b, x->m, x->n,
              x->k, 1, x->a, lda, x->b, ldb, 0, x->c, x->n);
}

static void clblast_gemm(void *state) {
    const gemm *g = state;
    const gemm_operands *x = &g->on_host;
    cl_command_queue queue = sb_context_queue(g->context);
    const CLBlastStatusCode code = CLBlastSgemm(
        CLBlastLayoutRowMajor, x->transpose_a ? CLBlastTransposeYes : CLBlastTransposeNo,
        x->transpose_b ? CLBlastTransposeYes : CLBlastTransposeNo, (size_t)x->m, (size_t)x->n,
        (size_t)x->k, 1, g->a.buffer, 0, (size_t)g->a.shape[1], g->b.buffer, 0,
        (size_t)g->b.shape[1], 0, g->c.buffer, 0, (size_t)x->n, &queue, NULL);
    must_succeed("CLBlast", code);
    must(g->context, sb_finish(g->context));
}

static void vendor_gemm(void *state) {
    run_vendor_gemm(vendor, &((const gemm *)state)->on_vendor);
}

// `form` has a letter for each operand: T if it is stored transposed, and otherwise N.
static void bench_gemm(const bench *b, int m, int n, int k, const char *form) {
    char name[64];
    snprintf(name, sizeof name, "gemm %dx%dx%d %s", m, n, k, form);
    if (!strstr(name, b->filter))
        return;
    const bool transpose_a = form[0] == 'T', transpose_b = form[1] == 'T';
    gemm g = {.context = b->context,
              .a = random_tensor(b, transpose_a ? k : m, transpose_a ? m : k, 0),
              .b = random_tensor(b, transpose_b ? n : k, transpose_b ? k : n, 1),
              .c = random_tensor(b, m, n, 2),
              .on_host = {m, n, k, transpose_a, transpose_b}};
    g.on_host.a = host_copy(b, g.a);
    g.on_host.b = host_copy(b, g.b);
    g.on_host.c = host_copy(b, g.c);
    our_gemm(&g);
    const float *ours = host_copy(b, g.c);
    const size_t count = (size_t)m * (size_t)n;
    const workload work = {name, .amount = n == 1 ? 4.0 * m * k : 2.0 * m * n * k,
                           .unit = n == 1 ? "GB/s" : "GFLOP/s", .run = our_gemm, .state = &g};
    if (sgemm) {
        openblas_gemm(&g);
        must_agree("OpenBLAS", ours, g.on_host.c, count, 1e-5);
        compare(b, &work, (baseline){"OpenBLAS", openblas_gemm});
    }
    if (vendor) {
        g.on_vendor = upload_vendor_gemm(vendor, g.on_host);
        vendor_gemm(&g);
        read_vendor_gemm(vendor, &g.on_vendor, g.on_host.c);
        // TF32 would not pass this.
        must_agree(vendor_blas_name(vendor), ours, g.on_host.c, count, 2e-5);
        compare(b, &work, (baseline){vendor_blas_name(vendor), vendor_gemm});
        release_vendor_gemm(vendor, &g.on_vendor);
    }
    if ((m == n && n == k) || !(sgemm || vendor)) {
        MUST(b->context, sb_fill, g.c, 0);
        clblast_gemm(&g);
        must_agree("CLBlast", ours, host_copy(b, g.c), count, 1e-4);
        compare(b, &work, (baseline){"CLBlast", clblast_gemm, .is_slow = sgemm});
    }
    release_operands();
}

// The state is a pair of GEMMs, of which our_gemm runs the first.
static void second_gemm(void *state) {
    our_gemm((gemm *)state + 1);
}

// Times a matrix of bfloat16 times a vector, against the same values in float32.
static void bench_bfloat16(const bench *b, const char *name, bool transposed) {
    enum { SIDE = 4096 };
    if (!strstr(name, b->filter))
        return;
    const gemm wide = {.context = b->context,
                       .a = random_tensor(b, SIDE, SIDE, 0),
                       .b = random_tensor(b, SIDE, 1, 1),
                       .c = random_tensor(b, SIDE, 1, 2),
                       .on_host.transpose_a = transposed};
    gemm pair[] = {wide, wide};
    pair[0].a = new_tensor(b, SB_BFLOAT16, SB_SHAPE(SIDE, SIDE));
    MUST(b->context, sb_cast, pair[0].a, wide.a);
    MUST(b->context, sb_cast, wide.a, pair[0].a);
    our_gemm(pair);
    const float *from_bfloat16 = host_copy(b, wide.c);
    second_gemm(pair);
    must_agree("float32", from_bfloat16, host_copy(b, wide.c), SIDE, 0);
    const workload work = {name, 2.0 * SIDE * SIDE, "GFLOP/s", .run = our_gemm, .state = pair};
    compare(b, &work, (baseline){"own float32", second_gemm});
    release_operands();
}

void bench_gemms(const bench *b) {
    static const char *const forms[] = {"NN", "NT", "TN", "TT"};
    if (b->on_cpu)
        load_openblas(sb_context_device(b->context)->compute_units);
    else
        vendor = load_vendor_blas(sb_context_device(b->context));
    for (int n = 1024; n <= (b->on_cpu ? 2048 : 4096); n *= 2)
        for (size_t f = 0; f < COUNT_OF(forms); f++)
            bench_gemm(b, n, n, n, forms[f]);
    // The first three are the large matmuls in a step of the default LSTM.
    bench_gemm(b, 71680, 200, 50, "NT");
    bench_gemm(b, 71680, 50, 200, "NN");
    bench_gemm(b, 200, 50, 71680, "TN");
    bench_gemm(b, 1024, 200, 50, "NT");
    bench_gemm(b, 4096, 288, 288, "NT");
    bench_gemm(b, 1001, 333, 517, "NN");
    bench_gemm(b, 4096, 1, 4096, "NN");
    bench_gemm(b, 4096, 1, 4096, "TN");
    bench_bfloat16(b, "bfloat16 4096x1x4096 NN", false);
    bench_bfloat16(b, "bfloat16 4096x1x4096 TN", true);
}
