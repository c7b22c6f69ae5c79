// Runs each elementary function on all 2^32 inputs on a device, and prints its largest error.
// Doubles screen every input; MPFR decides those that could be the largest.
// Usage: sweep_elementary [FUNCTION]
#include "../support/oracle.h"
#include "common/device.h"

#include <string.h>

enum { CHUNK = 1 << 20 };
static float inputs[CHUNK], outputs[CHUNK];

static bool sweep(sb_context *context, sb_tensor x, const elementary_function *function) {
    double largest = 0;
    float worst = 0;
    for (uint64_t first = 0; first < (uint64_t)1 << 32; first += CHUNK) {
        for (uint32_t i = 0; i < CHUNK; i++)
            memcpy(&inputs[i], &(uint32_t){(uint32_t)first + i}, sizeof(float));
        if (!succeeded(context, sb_write(context, x, inputs, sizeof inputs)) ||
            !succeeded(context, function->op(context, x, x)) ||
            !succeeded(context, sb_read(context, outputs, sizeof outputs, x)))
            return false;
        for (size_t i = 0; i < CHUNK; i++) {
            double error = ulp_error(outputs[i], function->in_double(inputs[i]));
            if (error < 0.5 || error < largest - 1e-6)
                continue;
            error = ulp_error(outputs[i], exact_value(function, inputs[i]));
            worst = error > largest ? inputs[i] : worst;
            largest = error > largest ? error : largest;
        }
    }
    print_line(stdout, "%s: %.4f ULP at %a", function->name, largest, (double)worst);
    return largest < function->bound;
}

int main(int argc, char **argv) {
    sb_context *context = open_device(NULL);
    sb_tensor x;
    bool ok =
        context && succeeded(context, sb_tensor_create(context, &x, SB_FLOAT32, SB_SHAPE(CHUNK)));
    size_t swept = 0;
    for (size_t i = 0; ok && i < elementary_function_count; i++) {
        if (argc < 2 || strcmp(argv[1], elementary_functions[i].name) == 0) {
            ok = sweep(context, x, &elementary_functions[i]);
            swept++;
        }
    }
    sb_context_close(context);
    return ok && swept > 0 ? 0 : 1;
}
