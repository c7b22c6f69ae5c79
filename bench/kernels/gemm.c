// GEMM against OpenBLAS, CLBlast, and cuBLAS or rocBLAS.
#include "bench.h"

#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <clblast_c.h>
#include <stdlib.h>
#include <string.h>

// a and b are as they are stored: transposed where the form says T.
typedef struct product {
    const bench *b;
    int m, n, k;
    bool transpose_a, transpose_b;
    sb_tensor a, b_matrix, c;
    float *host_a, *host_b, *host_c;
    vendor_product vendors;
} product;

static void our_gemm(void *state) {
    const product *p = state;
    sb_context *context = p->b->context;
    must(context, sb_matmul(context, p->c, sb_transpose(p->a, 0, p->transpose_a),
                            sb_transpose(p->b_matrix, 0, p->transpose_b)));
    must(context, sb_finish(context));
}

static void openblas_gemm(void *state) {
    enum { ROW_MAJOR = 101, AS_IS = 111 };
    const product *p = state;
    if (p->n == 1)
        p->b->sgemv(ROW_MAJOR, AS_IS + p->transpose_a, (int)p->a.shape[0], (int)p->a.shape[1], 1,
                    p->host_a, (int)p->a.shape[1], p->host_b, 1, 0, p->host_c, 1);
    else
        p->b->sgemm(ROW_MAJOR, AS_IS + p->transpose_a, AS_IS + p->transpose_b, p->m, p->n, p->k, 1,
                    p->host_a, (int)p->a.shape[1], p->host_b, (int)p->b_matrix.shape[1], 0,
                    p->host_c, p->n);
}

static void clblast_gemm(void *state) {
    const product *p = state;
    cl_command_queue queue = sb_context_queue(p->b->context);
    CLBlastStatusCode code = CLBlastSgemm(
        CLBlastLayoutRowMajor, p->transpose_a ? CLBlastTransposeYes : CLBlastTransposeNo,
        p->transpose_b ? CLBlastTransposeYes : CLBlastTransposeNo, (size_t)p->m, (size_t)p->n,
        (size_t)p->k, 1, p->a.buffer, 0, (size_t)p->a.shape[1], p->b_matrix.buffer, 0,
        (size_t)p->b_matrix.shape[1], 0, p->c.buffer, 0, (size_t)p->n, &queue, NULL);
    if (code != CLBlastSuccess)
        must(p->b->context, sb_context_fail(p->b->context, SB_ERROR_OPENCL,
                                            "CLBlast failed with status %d", code));
    must(p->b->context, sb_finish(p->b->context));
}

static void vendor_gemm(void *state) {
    run_vendor_product(&((const product *)state)->vendors);
}

static void compare_with_vendor(product *p, comparison task, const float *ours) {
    p->vendors =
        (vendor_product){p->b->vendor_blas, p->m, p->n, p->k, p->transpose_a, p->transpose_b};
    task.peer = (contender){vendor_blas_name(p->b->vendor_blas), vendor_gemm};
    upload_vendor_product(&p->vendors, p->host_a, p->host_b);
    vendor_gemm(p);
    read_vendor_product(&p->vendors, p->host_c);
    // TF32 would not pass this.
    must_agree(task.peer.name, ours, p->host_c, (size_t)p->m * (size_t)p->n, 2e-5);
    compare(&task, p->b->as_json);
    release_vendor_product(&p->vendors);
}

static void bench_gemm(const bench *b, int m, int n, int k, const char *form, bool with_clblast) {
    char name[64];
    snprintf(name, sizeof name, "gemm %dx%dx%d %s", m, n, k, form);
    if (!strstr(name, b->filter))
        return;
    product p = {b, m, n, k, form[0] == 'T', form[1] == 'T'};
    p.a = random_tensor(b, p.transpose_a ? k : m, p.transpose_a ? m : k, 0);
    p.b_matrix = random_tensor(b, p.transpose_b ? n : k, p.transpose_b ? k : n, 1);
    p.c = random_tensor(b, m, n, 2);
    p.host_a = host_copy(b, p.a);
    p.host_b = host_copy(b, p.b_matrix);
    p.host_c = host_copy(b, p.c);
    our_gemm(&p);
    float *ours = host_copy(b, p.c);
    size_t count = (size_t)m * (size_t)n;
    comparison task = {name,
                       n == 1 ? 4.0 * m * k : 2.0 * m * n * k,
                       n == 1 ? "GB/s" : "GFLOP/s",
                       &p,
                       {"samebits", our_gemm},
                       {"OpenBLAS", openblas_gemm}};
    if (b->sgemm) {
        openblas_gemm(&p);
        must_agree("OpenBLAS", ours, p.host_c, count, 1e-5);
        compare(&task, b->as_json);
    }
    if (b->vendor_blas)
        compare_with_vendor(&p, task, ours);
    if (with_clblast || !(b->sgemm || b->vendor_blas)) {
        must(b->context, sb_fill(b->context, p.c, 0));
        clblast_gemm(&p);
        must(b->context, sb_read(b->context, p.host_c, count * sizeof(float), p.c));
        must_agree("CLBlast", ours, p.host_c, count, 1e-4);
        task.peer = (contender){"CLBlast", clblast_gemm};
        task.rounds = b->sgemm ? 5 : 0;
        compare(&task, b->as_json);
    }
    float *copies[] = {ours, p.host_a, p.host_b, p.host_c};
    sb_tensor *tensors[] = {&p.a, &p.b_matrix, &p.c};
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        free(copies[i]);
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        sb_tensor_release(b->context, tensors[i]);
}

typedef struct two_types {
    product narrow, wide;
} two_types;

static void narrow_gemm(void *state) {
    our_gemm(&((two_types *)state)->narrow);
}

static void wide_gemm(void *state) {
    our_gemm(&((two_types *)state)->wide);
}

// A matrix of bfloat16 times a vector, against the same values in float32.
static void bench_narrow_weights(const bench *b, const char *name, bool transposed) {
    enum { SIDE = 4096 };
    if (!strstr(name, b->filter))
        return;
    two_types t = {.wide = {b, .transpose_a = transposed, .a = random_tensor(b, SIDE, SIDE, 0),
                            .b_matrix = random_tensor(b, SIDE, 1, 1),
                            .c = random_tensor(b, SIDE, 1, 2)}};
    t.narrow = t.wide;
    must(b->context, sb_tensor_create(b->context, &t.narrow.a, SB_BFLOAT16, SB_SHAPE(SIDE, SIDE)));
    must(b->context, sb_cast(b->context, t.narrow.a, t.wide.a));
    must(b->context, sb_cast(b->context, t.wide.a, t.narrow.a));
    narrow_gemm(&t);
    float *from_narrow = host_copy(b, t.wide.c);
    wide_gemm(&t);
    float *from_wide = host_copy(b, t.wide.c);
    must_agree("float32", from_narrow, from_wide, SIDE, 0);
    compare(&(comparison){name,
                          2.0 * SIDE * SIDE,
                          "GFLOP/s",
                          &t,
                          {"samebits", narrow_gemm},
                          {"own float32", wide_gemm}},
            b->as_json);
    free(from_narrow);
    free(from_wide);
    sb_tensor *tensors[] = {&t.narrow.a, &t.wide.a, &t.wide.b_matrix, &t.wide.c};
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        sb_tensor_release(b->context, tensors[i]);
}

void bench_products(const bench *b) {
    static const char *const forms[] = {"NN", "NT", "TN", "TT"};
    int largest = sb_context_device(b->context)->type == SB_DEVICE_CPU ? 2048 : 4096;
    for (int n = 1024; n <= largest; n *= 2)
        for (size_t f = 0; f < COUNT_OF(forms); f++)
            bench_gemm(b, n, n, n, forms[f], true);
    // The first three are the large products of the review model's step.
    bench_gemm(b, 71680, 200, 50, "NT", false);
    bench_gemm(b, 71680, 50, 200, "NN", false);
    bench_gemm(b, 200, 50, 71680, "TN", false);
    bench_gemm(b, 1024, 200, 50, "NT", false);
    bench_gemm(b, 4096, 288, 288, "NT", false);
    bench_gemm(b, 1001, 333, 517, "NN", false);
    bench_gemm(b, 4096, 1, 4096, "NN", false);
    bench_gemm(b, 4096, 1, 4096, "TN", false);
    bench_narrow_weights(b, "bfloat16 4096x1x4096 NN", false);
    bench_narrow_weights(b, "bfloat16 4096x1x4096 TN", true);
}
