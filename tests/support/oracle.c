#include "oracle.h"

#include <math.h>
#include <string.h>

static int exact_sigmoid(mpfr_ptr y, mpfr_srcptr x, mpfr_rnd_t rounding) {
    mpfr_neg(y, x, rounding);
    mpfr_exp(y, y, rounding);
    mpfr_add_ui(y, y, 1, rounding);
    return mpfr_ui_div(y, 1, y, rounding);
}

// Spares libm its slow paths for overflow and domain errors.
static double quick_exp(double x) {
    return x > 200 ? INFINITY : x < -200 ? 0 : exp(x);
}
static double quick_log(double x) {
    return x < 0 ? NAN : log(x);
}
static double quick_sigmoid(double x) {
    return 1 / (1 + quick_exp(-x));
}

const elementary_function elementary_functions[] = {
    {"exp", sb_exp, mpfr_exp, quick_exp, 1, -0x1.765026p+2F},
    {"log", sb_log, mpfr_log, quick_log, 1, 0x1.4574e2p-1F},
    {"tanh", sb_tanh, mpfr_tanh, tanh, 2.5, 0x1.429024p-1F},
    {"sigmoid", sb_sigmoid, exact_sigmoid, quick_sigmoid, 2.5, -0x1.0a111ap+2F},
    {"expm1", sb_expm1, mpfr_expm1, expm1, 2.5, 0x1.8c4394p-2F},
    {"erf", sb_erf, mpfr_erf, erf, 2.5, 0x1.1468ep+0F},
    {"sin", sb_sin, mpfr_sin, sin, 2.5, 0x1.e202ccp+21F},
    {"cos", sb_cos, mpfr_cos, cos, 2.5, 0x1.ae5e26p+98F},
};
const size_t elementary_function_count =
    sizeof elementary_functions / sizeof elementary_functions[0];

double exact_value(const elementary_function *function, float x) {
    MPFR_DECL_INIT(value, 96);
    mpfr_set_flt(value, x, MPFR_RNDN);
    function->exact(value, value, MPFR_RNDN);
    return mpfr_get_d(value, MPFR_RNDN);
}

double ulp_error(float got, double exact) {
    uint32_t bits = 0;
    memcpy(&bits, &got, sizeof bits);
    if (isnan(exact) || isnan(got))
        return isnan(exact) && bits == 0x7fc00000U ? 0 : HUGE_VAL;
    if (isinf((float)exact) || exact == 0)
        return got == (float)exact && !signbit(got) == !signbit(exact) ? 0 : HUGE_VAL;
    int exponent = ilogb(exact);
    return ldexp(fabs((double)got - exact), 23 - (exponent < -126 ? -126 : exponent));
}
