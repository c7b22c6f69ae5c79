// Single ops against BLAS libraries and plain OpenCL kernels, on the chosen device.
// Usage: bench_kernels [--json] [FILTER]
#include "bench.h"
#include "common/device.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

sb_tensor random_tensor(const bench *b, int64_t rows, int64_t columns, uint64_t stream) {
    sb_tensor x;
    must(b->context, sb_tensor_create(b->context, &x, SB_FLOAT32, SB_SHAPE(rows, columns)));
    must(b->context, sb_random_uniform(b->context, x, -1, 1, (sb_random){1, stream}));
    return x;
}

float *host_copy(const bench *b, sb_tensor x) {
    size_t count = (size_t)sb_element_count(x);
    float *copy = allocate(count, sizeof *copy);
    must(b->context, sb_read(b->context, copy, count * sizeof *copy, x));
    return copy;
}

// Loaded at run time, so that the same program runs on a GPU machine that lacks it.
static void load_openblas(bench *b, const sb_device_info *device) {
    void *library = dlopen("libopenblas.so.0", RTLD_NOW);
    if (!library) {
        note("OpenBLAS is not installed, so CLBlast is the only peer");
        return;
    }
    void (*set_threads)(int) = NULL;
    char *(*core_name)(void) = NULL;

    *(void **)&set_threads = checked(dlsym(library, "openblas_set_num_threads"));
    *(void **)&core_name = checked(dlsym(library, "openblas_get_corename"));
    *(void **)&b->sgemv = checked(dlsym(library, "cblas_sgemv"));
    *(void **)&b->sgemm = checked(dlsym(library, "cblas_sgemm"));
    set_threads(device->compute_units);
    note("OpenBLAS runs its %s kernels on %d threads", core_name(), device->compute_units);
}

int main(int argc, char **argv) {
    pin_driver_threads();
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
    if (device->type == SB_DEVICE_CPU) {
        load_openblas(&b, device);
    } else {
        b.vendor_blas = load_vendor_blas(device);
        compare_without_pauses();
    }
    bench_products(&b);
    bench_plain_kernels(&b);
    bench_copy_rate(&b);
    bench_overhead(&b);
    sb_context_close(b.context);
    return 0;
}
