// Declares the arithmetic that other element-wise handlers use. `self` is as in operands.h.
#ifndef SB_TORCH_ELEMENTWISE_ARITHMETIC_H
#define SB_TORCH_ELEMENTWISE_ARITHMETIC_H

#include "torch/handlers/elementwise/operands.h"

// Computes fma(x, factor, shift) in floats.
sb_tensor sb_aten_affine(sb_aten_call *call, const sb_aten_value *self, const sb_aten_value *x,
                         double factor, double shift);

// Computes x * factor in floats.
static inline sb_tensor sb_aten_scale(sb_aten_call *call, const sb_aten_value *self,
                                      const sb_aten_value *x, double factor) {
    return sb_aten_affine(call, self, x, factor, -0.0);
}

// Works as torch.clamp. Either bound may be None.
sb_tensor sb_aten_clamp(sb_aten_call *call, const sb_aten_value *self, const sb_aten_value *low,
                        const sb_aten_value *high);

#endif
