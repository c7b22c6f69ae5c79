// Declares float arithmetic for the host, for learning rates, scales and the like. It runs in
// integer operations, so the compiler, flush-to-zero and the rounding mode cannot change a result.
#ifndef SAMEBITS_SCALAR_H
#define SAMEBITS_SCALAR_H

#include <samebits/base.h>

SB_API float sb_scalar_add(float a, float b);
SB_API float sb_scalar_subtract(float a, float b);
SB_API float sb_scalar_multiply(float a, float b);
SB_API float sb_scalar_fma(float a, float b, float c);
SB_API float sb_scalar_divide(float a, float b);
SB_API float sb_scalar_sqrt(float x);
SB_API float sb_scalar_exp(float x);
SB_API float sb_scalar_log(float x);
SB_API float sb_scalar_cos(float x);
SB_API float sb_scalar_from_int(int64_t i);

#endif
