// Lists the elementary functions, each with its bound and its exact value from MPFR.
#pragma once

#include <mpfr.h>
#include <samebits/samebits.h>

typedef struct elementary_function {
    const char *name;
    sb_status (*op)(sb_context *, sb_tensor, sb_tensor);
    int (*exact)(mpfr_ptr, mpfr_srcptr, mpfr_rnd_t);
    double (*in_double)(double); // libm's, quick and within 2^-27 of a float's ULP
    double bound;                // in ULP
    float worst_input;
} elementary_function;

extern const elementary_function elementary_functions[];
extern const size_t elementary_function_count;

double exact_value(const elementary_function *function, float x);
// Returns the error in ULP of a float near `exact`. It is huge for a wrong infinity, NaN or signed
// zero.
double ulp_error(float got, double exact);
