// Single ops against OpenBLAS, CLBlast and a streaming read, on the chosen device.
// Usage: bench_kernels [--json] [FILTER]
#include "cli/commands.h"
#include "compare.h"

#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <clblast_c.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

typedef void (*sgemm_function)(int, int, int, int, int, int, float, const float *, int,
                               const float *, int, float, float *, int);

typedef struct bench {
    sb_context *context;
    const char *filter;
    bool as_json;
    sgemm_function sgemm;
} bench;

static sb_tensor random_tensor(const bench *b, int64_t rows, int64_t columns, uint64_t stream) {
    sb_tensor x;
    must(b->context, sb_tensor_create(b->context, &x, SB_FLOAT32, SB_SHAPE(rows, columns)));
    must(b->context, sb_random_uniform(b->context, x, -1, 1, (sb_random){1, stream}));
    return x;
}

static float *host_copy(const bench *b, sb_tensor x) {
    size_t count = (size_t)sb_element_count(x);
    float *copy = allocate(count, sizeof *copy);
    must(b->context, sb_read(b->context, copy, count * sizeof *copy, x));
    return copy;
}

// a and b are as they are stored: transposed where the form says T.
typedef struct product {
    const bench *b;
    int m, n, k;
    bool transpose_a, transpose_b;
    sb_tensor a, b_matrix, c;
    float *host_a, *host_b, *host_c;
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
    p->b->sgemm(ROW_MAJOR, AS_IS + p->transpose_a, AS_IS + p->transpose_b, p->m, p->n, p->k, 1,
                p->host_a, (int)p->a.shape[1], p->host_b, (int)p->b_matrix.shape[1], 0, p->host_c,
                p->n);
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
    comparison task = {name, 2.0 * m * n * k,        "GFLOP/s",
                       &p,   {"samebits", our_gemm}, {"OpenBLAS", openblas_gemm}};
    if (b->sgemm) {
        openblas_gemm(&p);
        must_agree("OpenBLAS", ours, p.host_c, count, 1e-5);
        compare(&task, b->as_json);
    }
    if (with_clblast || !b->sgemm) {
        must(b->context, sb_fill(b->context, p.c, 0));
        clblast_gemm(&p);
        must(b->context, sb_read(b->context, p.host_c, count * sizeof(float), p.c));
        must_agree("CLBlast", ours, p.host_c, count, 1e-4);
        task.peer = (contender){"CLBlast", clblast_gemm};
        compare(&task, b->as_json);
    }
    float *copies[] = {ours, p.host_a, p.host_b, p.host_c};
    sb_tensor *tensors[] = {&p.a, &p.b_matrix, &p.c};
    for (size_t i = 0; i < COUNT_OF(copies); i++)
        free(copies[i]);
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        sb_tensor_release(b->context, tensors[i]);
}

// Reads every word, with no order to keep: in long runs on a CPU, and interleaved on a GPU.
static const char *read_source =
    "kernel void read_all(global const uint16 *x, global uint16 *y, int turns) {\n"
    "    size_t group = get_local_size(0);\n"
    "    x += get_group_id(0) * group * turns + get_local_id(0);\n"
    "    uint16 all = 0;\n"
    "    for (int i = 0; i < turns; i++) all ^= x[i * group];\n"
    "    if (all.s0 == 12345) y[0] = all;\n"
    "}\n";

typedef struct stream {
    const bench *b;
    sb_tensor x, y;
    cl_kernel kernel;
    size_t items, group;
} stream;

static void our_sum(void *state) {
    const stream *s = state;
    must(s->b->context,
         sb_sum(s->b->context, sb_select(sb_select(s->y, 0, 0), 0, 0), s->x, SB_ALL_AXES));
    must(s->b->context, sb_finish(s->b->context));
}

static void streaming_read(void *state) {
    const stream *s = state;
    cl_int code = clEnqueueNDRangeKernel(sb_context_queue(s->b->context), s->kernel, 1, NULL,
                                         &s->items, &s->group, 0, NULL, NULL);
    if (code != CL_SUCCESS)
        must(s->b->context,
             sb_context_fail(s->b->context, SB_ERROR_OPENCL,
                             "the streaming read failed with OpenCL error %d", code));
    must(s->b->context, sb_finish(s->b->context));
}

static void bench_sum(const bench *b) {
    const size_t count = (size_t)1 << 26;
    if (!strstr("sum 2^26", b->filter))
        return;
    bool is_cpu = sb_context_device(b->context)->type == SB_DEVICE_CPU;
    cl_int turns = is_cpu ? 16384 : 4;
    stream s = {b,
                random_tensor(b, 1, (int64_t)count, 0),
                random_tensor(b, 1, 16, 1),
                NULL,
                count / 16 / (size_t)turns,
                is_cpu ? 1 : 64};
    cl_context context = NULL;
    clGetCommandQueueInfo(sb_context_queue(b->context), CL_QUEUE_CONTEXT, sizeof(cl_context),
                          &context, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &read_source, NULL, NULL);
    clBuildProgram(program, 0, NULL, "-w", NULL, NULL);
    s.kernel = clCreateKernel(program, "read_all", NULL);
    clSetKernelArg(s.kernel, 0, sizeof(cl_mem), &s.x.buffer);
    clSetKernelArg(s.kernel, 1, sizeof(cl_mem), &s.y.buffer);
    clSetKernelArg(s.kernel, 2, sizeof turns, &turns);

    our_sum(&s);
    float *values = host_copy(b, s.x), *ours = host_copy(b, s.y);
    double exact = 0;
    for (size_t i = 0; i < count; i++)
        exact += (double)values[i];
    must_agree("a sum in double", ours, &(float){(float)exact}, 1, 1e-5);
    free(values);
    free(ours);
    compare(&(comparison){"sum 2^26",
                          4.0 * (double)count,
                          "GB/s",
                          &s,
                          {"samebits", our_sum},
                          {"streaming read", streaming_read}},
            b->as_json);
    clReleaseKernel(s.kernel);
    clReleaseProgram(program);
    sb_tensor_release(b->context, &s.x);
    sb_tensor_release(b->context, &s.y);
}

// Loaded at run time, so that the same program runs on a GPU machine that lacks it.
static sgemm_function load_openblas(const sb_device_info *device) {
    void *library = dlopen("libopenblas.so.0", RTLD_NOW);
    if (!library) {
        note("OpenBLAS is not installed, so CLBlast is the only peer");
        return NULL;
    }
    void (*set_threads)(int) = NULL;
    char *(*core_name)(void) = NULL;
    sgemm_function sgemm = NULL;
    *(void **)&set_threads = checked(dlsym(library, "openblas_set_num_threads"));
    *(void **)&core_name = checked(dlsym(library, "openblas_get_corename"));
    *(void **)&sgemm = checked(dlsym(library, "cblas_sgemm"));
    set_threads(device->compute_units);
    note("OpenBLAS runs its %s kernels on %d threads", core_name(), device->compute_units);
    return sgemm;
}

int main(int argc, char **argv) {
    bench b = {open_device(NULL), ""};
    if (!b.context)
        return 1;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--json") == 0)
            b.as_json = true;
        else
            b.filter = argv[i];
    }
    const sb_device_info *device = sb_context_device(b.context);
    note("device: %s, driver %s", device->name, device->driver);
    b.sgemm = device->type == SB_DEVICE_CPU ? load_openblas(device) : NULL;
    static const char *const forms[] = {"NN", "NT", "TN", "TT"};
    for (size_t f = 0; f < COUNT_OF(forms); f++)
        bench_gemm(&b, 1024, 1024, 1024, forms[f], f == 0);
    bench_gemm(&b, 2048, 2048, 2048, "NN", false);
    // The three large products of the review model's step.
    bench_gemm(&b, 71680, 200, 50, "NT", false);
    bench_gemm(&b, 71680, 50, 200, "NN", false);
    bench_gemm(&b, 200, 50, 71680, "TN", false);
    bench_sum(&b);
    sb_context_close(b.context);
    return 0;
}
