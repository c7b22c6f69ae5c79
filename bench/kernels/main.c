// Times single ops against BLAS libraries and plain OpenCL kernels, on the chosen device.
// Usage: bench_kernels [--json] [FILTER]
#include "common/device.h"
#include "harness.h"

#include <string.h>

int main(int argc, char **argv) {
    pin_driver_threads();
    bench b = {.context = open_device(NULL), .filter = ""};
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
    b.on_cpu = device->type == SB_DEVICE_CPU;
    bench_gemms(&b);
    bench_plain_kernels(&b);
    bench_copy_rate(&b);
    bench_overhead(&b);
    sb_context_close(b.context);
    return 0;
}
