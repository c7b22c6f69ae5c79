// Prepares copy_, the one op whose tensors may lie on two devices.
#pragma once

#include "operands.h"

#include <ATen/ops/aminmax.h>
#include <ATen/ops/empty.h>

namespace samebits {

// PyTorch leaves three kinds of cast to the processor: a float that an integer type cannot hold, a
// NaN that becomes a 16-bit float, and a NaN of float16 that becomes float32. Call this with
// PyTorch's own kernels in force.
inline bool cast_depends_on_processor(const at::Tensor &y, const at::Tensor &x) {
    const at::ScalarType type = y.scalar_type();
    const bool widens_half = x.scalar_type() == at::kHalf && type == at::kFloat;
    const bool is_safe =
        y.is_floating_point() ? y.element_size() > 2 && !widens_half : type == at::kBool;
    if (is_safe || !x.is_floating_point() || x.scalar_type() == type || !x.numel() || !y.numel())
        return false;
    const auto [lowest, highest] = at::aminmax(x);
    const double low = lowest.item<double>(), high = highest.item<double>();
    if (y.is_floating_point())
        return std::isnan(high);
    const int bits = 8 * static_cast<int>(y.element_size());
    const double limit = std::ldexp(1, type == at::kByte ? bits : bits - 1);
    return !(low > (type == at::kByte ? 0 : -limit) - 1 && high < limit);
}

// The host converts and rearranges, so that the library moves only dense bytes of one type. This
// may replace x, and returns true if it has done the whole copy.
inline bool stage_copy(const at::Tensor &y, c10::IValue &source) {
    const at::Tensor x = source.toTensor();
    if (x.is_cpu() && x.scalar_type() != y.scalar_type())
        source = at::empty(x.sizes(), x.options().dtype(y.scalar_type())).copy_(x);
    const bool is_direct =
        x.scalar_type() == y.scalar_type() && x.sizes() == y.sizes() && y.is_contiguous();
    if (x.is_cpu() || is_direct)
        return false;
    y.copy_(at::empty(x.sizes(), y.options().dtype(x.scalar_type())).copy_(x));
    return true;
}

} // namespace samebits
