// Defines the instructions that compute on floats and doubles. A new one also needs a row in the
// table.
#include "ptx/machine.h"

#include <math.h>
#include <string.h>

static float real(uint64_t a) {
    uint32_t bits = (uint32_t)a;
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// NVIDIA's arithmetic gives this one NaN, whatever its operands were.
static uint64_t bits_of(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? 0x7fffffff : bits;
}

static float integer_as_real(uint64_t a, type t) {
    return t.kind == SIGNED ? (float)(int64_t)widened(a, t) : (float)widened(a, t);
}

LANEWISE(float_add, bits_of(real(a) + real(b)))
LANEWISE(float_subtract, bits_of(real(a) - real(b)))
LANEWISE(float_multiply, bits_of(real(a) * real(b)))
LANEWISE(float_fma, bits_of(fmaf(real(a), real(b), real(c))))
LANEWISE(float_divide, bits_of(real(a) / real(b)))
LANEWISE(float_reciprocal, bits_of(1 / real(a)))
LANEWISE(float_root, bits_of(sqrtf(real(a))))
LANEWISE(float_negate, bits_of(-real(a)))
LANEWISE(float_absolute, bits_of(fabsf(real(a))))
LANEWISE(float_from_integer, bits_of(integer_as_real(a, t)))

static double wide(uint64_t a) {
    double value = 0;
    memcpy(&value, &a, sizeof value);
    return value;
}

// No result may depend on a NaN's sign or payload, so this one is unlike the library's own.
static uint64_t wide_bits(double value) {
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? UINT64_MAX : bits;
}

LANEWISE(double_add, wide_bits(wide(a) + wide(b)))
LANEWISE(double_subtract, wide_bits(wide(a) - wide(b)))
LANEWISE(double_multiply, wide_bits(wide(a) * wide(b)))
LANEWISE(double_fma, wide_bits(fma(wide(a), wide(b), wide(c))))
LANEWISE(double_divide, wide_bits(wide(a) / wide(b)))
LANEWISE(double_reciprocal, wide_bits(1 / wide(a)))
LANEWISE(double_root, wide_bits(sqrt(wide(a))))
LANEWISE(double_negate, wide_bits(-wide(a)))
LANEWISE(double_absolute, wide_bits(fabs(wide(a))))
LANEWISE(widen, wide_bits((double)real(a)))
LANEWISE(narrow, bits_of((float)wide(a)))
// A comparison whose name ends in u also holds where an operand is NaN.
LANEWISE(less, wide(a) < wide(b))
LANEWISE(at_most, wide(a) <= wide(b))
LANEWISE(greater, wide(a) > wide(b))
LANEWISE(at_least, wide(a) >= wide(b))
LANEWISE(not_less, !(wide(a) < wide(b)))
LANEWISE(not_at_most, !(wide(a) <= wide(b)))
LANEWISE(not_greater, !(wide(a) > wide(b)))
LANEWISE(not_at_least, !(wide(a) >= wide(b)))

// Left out on purpose is all that has no one right result: .approx, .full, and a mul without
// .rn, which the assembler may fuse. A bare add or sub then has nothing to fuse with.
const opcode float_opcodes[] = {
    {"add", "rrr", float_add, FLOAT},
    {"add.rn", "rrr", float_add, FLOAT},
    {"sub", "rrr", float_subtract, FLOAT},
    {"sub.rn", "rrr", float_subtract, FLOAT},
    {"mul.rn", "rrr", float_multiply, FLOAT},
    {"fma.rn", "rrrr", float_fma, FLOAT},
    {"div.rn", "rrr", float_divide, FLOAT},
    {"rcp.rn", "rr", float_reciprocal, FLOAT},
    {"sqrt.rn", "rr", float_root, FLOAT},
    {"neg", "rr", float_negate, FLOAT},
    {"abs", "rr", float_absolute, FLOAT},
    {"cvt.rn", "rr", float_from_integer, FLOAT | INTEGER},
    {"add", "rrr", double_add, DOUBLE},
    {"add.rn", "rrr", double_add, DOUBLE},
    {"sub", "rrr", double_subtract, DOUBLE},
    {"sub.rn", "rrr", double_subtract, DOUBLE},
    {"mul.rn", "rrr", double_multiply, DOUBLE},
    {"fma.rn", "rrrr", double_fma, DOUBLE},
    {"div.rn", "rrr", double_divide, DOUBLE},
    {"rcp.rn", "rr", double_reciprocal, DOUBLE},
    {"sqrt.rn", "rr", double_root, DOUBLE},
    {"neg", "rr", double_negate, DOUBLE},
    {"abs", "rr", double_absolute, DOUBLE},
    {"cvt", "rr", widen, DOUBLE | FLOAT},
    {"cvt.rn", "rr", narrow, FLOAT | DOUBLE},
    {"setp.lt", "rrr", less, DOUBLE},
    {"setp.le", "rrr", at_most, DOUBLE},
    {"setp.gt", "rrr", greater, DOUBLE},
    {"setp.ge", "rrr", at_least, DOUBLE},
    {"setp.geu", "rrr", not_less, DOUBLE},
    {"setp.gtu", "rrr", not_at_most, DOUBLE},
    {"setp.leu", "rrr", not_greater, DOUBLE},
    {"setp.ltu", "rrr", not_at_least, DOUBLE},
    {NULL},
};
