// Chooses the kernel of a copy, a cast or a fill by the types of its operands.
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/typed_map.h"

void sb_run_cast(sb_call *call, sb_tensor y, sb_tensor x) {
    bool has_64_bits = sb_element_size(y.dtype) == 8 || sb_element_size(x.dtype) == 8;
    bool has_float32 = y.dtype == SB_FLOAT32 || x.dtype == SB_FLOAT32;
    // A cast of a bool gives 0 or 1, where a copy would keep any byte.
    if (y.dtype == x.dtype && x.dtype != SB_BOOL)
        sb_run_copy(call, y, x);
    else if (has_float32 && (sb_is_half(y.dtype) || sb_is_half(x.dtype)))
        sb_map(call, SB_MAP(map_convert), SB_TENSORS(y, x));
    else
        sb_map_typed(call,
                     sb_with_define(SB_MAP_WITH(map_cast, 0), "WORD_BITS", has_64_bits ? 64 : 32),
                     SB_TENSORS(y, x));
}

void sb_run_copy(sb_call *call, sb_tensor y, sb_tensor x) {
    if (!sb_is_present(y))
        return;
    if (sb_element_size(y.dtype) != sb_element_size(x.dtype))
        sb_run_cast(call, y, x);
    else if (sb_element_size(y.dtype) == sizeof(float))
        sb_map(call, SB_MAP(map_copy), SB_TENSORS(y, x));
    else
        sb_map_typed(call, SB_MAP_WITH(map_copy_typed, 0), SB_TENSORS(y, x));
}

void sb_run_fill(sb_call *call, sb_tensor y, uint64_t bits) {
    if (sb_element_size(y.dtype) == sizeof(float))
        sb_map(call, SB_MAP_WITH(map_fill, .bits = (uint32_t)bits), SB_TENSORS(y));
    else
        sb_run_fill_converted(call, y, bits, y.dtype);
}

void sb_run_fill_converted(sb_call *call, sb_tensor y, uint64_t bits, sb_dtype from) {
    sb_map_typed(call, SB_MAP_WITH(map_fill_typed, .operation = from, .value = bits),
                 SB_TENSORS(y));
}

void sb_run_copy_or_zero(sb_call *call, sb_tensor y, sb_tensor x) {
    if (sb_is_present(x))
        sb_run_copy(call, y, x);
    else
        sb_run_fill(call, y, 0);
}

sb_tensor sb_constant(sb_call *call, uint32_t bits) {
    sb_tensor constant = sb_scratch(call, SB_FLOAT32, 0, NULL);
    sb_run_fill(call, constant, bits);
    return constant;
}
