// Compiles the kernels' float64 functions for the host.
#include "conformance/shared.h"

#define SB_KIND KIND_NATIVE
#define SB_DOUBLES 1
#include "lib/float64/operations.h"

double sb_shared_float64(uint32_t operation, double a, double b, double c) {
    if (operation >= F64_FIRST_SPECIAL)
        return d_special(operation, a, b, c);
    return operation == F64_HYPOT ? d_hypot(a, b) : d_elementary(operation, a, b);
}

void sb_shared_sincospi(double x, double *sine, double *cosine) {
    const rotation r = d_sincospi(x);
    *sine = r.sine;
    *cosine = r.cosine;
}
