// Compiles the kernels' software floating point for the host.
#include <samebits/scalar.h>

#define SB_KIND KIND_SOFT
#include "lib/elementary.h"
#include "lib/trigonometric.h"

float sb_scalar_add(float a, float b) {
    return as_float(v_add(as_uint(a), as_uint(b)));
}
float sb_scalar_subtract(float a, float b) {
    return as_float(v_sub(as_uint(a), as_uint(b)));
}
float sb_scalar_multiply(float a, float b) {
    return as_float(v_mul(as_uint(a), as_uint(b)));
}
float sb_scalar_fma(float a, float b, float c) {
    return as_float(v_fma(as_uint(a), as_uint(b), as_uint(c)));
}
float sb_scalar_divide(float a, float b) {
    return as_float(v_div(as_uint(a), as_uint(b)));
}
float sb_scalar_sqrt(float x) {
    return as_float(v_sqrt(as_uint(x)));
}
float sb_scalar_exp(float x) {
    return as_float(v_exp(as_uint(x)));
}
float sb_scalar_log(float x) {
    return as_float(v_log(as_uint(x)));
}
float sb_scalar_cos(float x) {
    return as_float(v_cos(as_uint(x)));
}
float sb_scalar_from_int(int64_t i) {
    return as_float(soft_from_integer(i < 0 ? SIGN_BIT : 0, i < 0 ? 0 - (u64)i : (u64)i));
}
