#include "ops/elementwise/arithmetic.h"
#include "schedule/elementwise/copy.h"

#include <samebits/scalar.h>

void sb_run_divide_by(sb_call *call, sb_tensor y, sb_tensor x, int64_t count) {
    sb_map(call, SB_MAP_WITH(map_divide_by, .value = sb_scalar_from_int(count)), SB_TENSORS(y, x));
}

void sb_run_reciprocal(sb_call *call, sb_tensor y, sb_tensor x) {
    sb_map(call, SB_MAP(map_divide), SB_TENSORS(y, sb_constant(call, sb_float_bits(1)), x));
}

void sb_run_affine(sb_call *call, sb_tensor y, sb_tensor x, float factor, float shift) {
    sb_map(call, SB_MAP_WITH(map_affine, .factor = factor, .shift = shift), SB_TENSORS(y, x));
}

void sb_run_multiply_then_add(sb_call *call, sb_tensor y, sb_tensor a, sb_tensor b, sb_tensor c) {
    sb_map(call, SB_MAP_WITH(map_piecewise_triple, MULTIPLY_THEN_ADD), SB_TENSORS(y, a, b, c));
}
