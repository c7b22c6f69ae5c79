// Loads cuBLAS or rocBLAS at run time, so that the program needs neither to build or to run. The
// two vendors' functions differ only in their names.
#include "vendor_blas.h"

#include <dlfcn.h>
#include <string.h>

enum { TO_DEVICE = 1, TO_HOST = 2, VERSIONS = 4 };

typedef struct vendor {
    const char *name, *platform_word;
    const char *runtimes[VERSIONS], *libraries[VERSIONS];
    const char *allocate, *release, *copy, *wait, *create, *sgemm;
    int no_transpose; // the library's constant for that; the next one is for a transpose
} vendor;

static const vendor vendors[] = {
    {.name = "cuBLAS",
     .platform_word = "NVIDIA",
     .runtimes = {"libcudart.so.13", "libcudart.so.12", "libcudart.so.11.0", "libcudart.so"},
     .libraries = {"libcublas.so.13", "libcublas.so.12", "libcublas.so.11", "libcublas.so"},
     .allocate = "cudaMalloc",
     .release = "cudaFree",
     .copy = "cudaMemcpy",
     .wait = "cudaDeviceSynchronize",
     .create = "cublasCreate_v2",
     .sgemm = "cublasSgemm_v2",
     .no_transpose = 0},
    {.name = "rocBLAS",
     .platform_word = "AMD",
     .runtimes = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", "libamdhip64.so"},
     .libraries = {"librocblas.so.5", "librocblas.so.4", "librocblas.so.3", "librocblas.so"},
     .allocate = "hipMalloc",
     .release = "hipFree",
     .copy = "hipMemcpy",
     .wait = "hipDeviceSynchronize",
     .create = "rocblas_create_handle",
     .sgemm = "rocblas_sgemm",
     .no_transpose = 111},
};

struct vendor_blas {
    const vendor *vendor;
    void *handle;
    int (*allocate)(float **, size_t);
    int (*release)(void *);
    int (*copy)(void *, const void *, size_t, int);
    int (*wait)(void);
    int (*sgemm)(void *, int, int, int, int, int, const float *, const float *, int, const float *,
                 int, const float *, float *, int);
};

static void *open_any(const char *const names[VERSIONS]) {
    void *library = NULL;
    for (int i = 0; i < VERSIONS && !library; i++)
        library = dlopen(names[i], RTLD_NOW);
    return library;
}

const vendor_blas *load_vendor_blas(const sb_device_info *device) {
    static vendor_blas blas;
    for (size_t i = 0; i < COUNT_OF(vendors); i++)
        if (strstr(device->platform, vendors[i].platform_word))
            blas.vendor = &vendors[i];
    const vendor *v = blas.vendor;
    void *runtime = v ? open_any(v->runtimes) : NULL, *library = v ? open_any(v->libraries) : NULL;
    if (!runtime || !library) {
        note("%s is not installed, so CLBlast is the only baseline",
             v ? v->name : "a vendor's BLAS");
        return NULL;
    }
    int (*create)(void **) = NULL;
    *(void **)&create = checked(dlsym(library, v->create));
    *(void **)&blas.sgemm = checked(dlsym(library, v->sgemm));
    *(void **)&blas.allocate = checked(dlsym(runtime, v->allocate));
    *(void **)&blas.release = checked(dlsym(runtime, v->release));
    *(void **)&blas.copy = checked(dlsym(runtime, v->copy));
    *(void **)&blas.wait = checked(dlsym(runtime, v->wait));
    // A new handle's mode is plain float32, without TF32.
    must_succeed(v->create, create(&blas.handle));
    return &blas;
}

const char *vendor_blas_name(const vendor_blas *blas) {
    return blas->vendor->name;
}

static size_t bytes_of(int rows, int columns) {
    return (size_t)rows * (size_t)columns * sizeof(float);
}

static float *on_device(const vendor_blas *blas, const float *values, size_t bytes) {
    float *memory = NULL;
    must_succeed(blas->vendor->allocate, blas->allocate(&memory, bytes));
    if (values)
        must_succeed(blas->vendor->copy, blas->copy(memory, values, bytes, TO_DEVICE));
    return memory;
}

gemm_operands upload_vendor_gemm(const vendor_blas *blas, gemm_operands on_host) {
    gemm_operands x = on_host;
    x.a = on_device(blas, on_host.a, bytes_of(x.m, x.k));
    x.b = on_device(blas, on_host.b, bytes_of(x.k, x.n));
    x.c = on_device(blas, NULL, bytes_of(x.m, x.n));
    return x;
}

// The libraries are column-major, so they compute the transpose of c, from b and then a.
void run_vendor_gemm(const vendor_blas *blas, const gemm_operands *x) {
    const float one = 1, zero = 0;
    int no_transpose = blas->vendor->no_transpose;
    must_succeed(blas->vendor->sgemm, blas->sgemm(blas->handle, no_transpose + x->transpose_b,
                                                  no_transpose + x->transpose_a, x->n, x->m, x->k,
                                                  &one, x->b, x->transpose_b ? x->k : x->n, x->a,
                                                  x->transpose_a ? x->m : x->k, &zero, x->c, x->n));
    must_succeed(blas->vendor->wait, blas->wait());
}

void read_vendor_gemm(const vendor_blas *blas, const gemm_operands *x, float *c) {
    must_succeed(blas->vendor->copy, blas->copy(c, x->c, bytes_of(x->m, x->n), TO_HOST));
}

void release_vendor_gemm(const vendor_blas *blas, const gemm_operands *x) {
    float *buffers[] = {x->a, x->b, x->c};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        must_succeed(blas->vendor->release, blas->release(buffers[i]));
}
