// The keys by which elements of any type are sorted. The kernel is element-wise.
#include "../lib/typed_map.h"

// A key is an unsigned number of the width of x, and NaN has the largest. s.value has the bits to
// flip for a descending order.
MAP map_typed_sort_key(element key, element x, typed_scalars s) {
    ulong bits = load_bits(x), sign = sign_bit(x.type);
    bool has_sign = type_kind(x.type) & (TYPE_KIND_SIGNED | TYPE_KIND_FLOAT);
    ulong order = (ulong)order_of_bits(bits, x.type) + (has_sign ? sign : 0);
    store_bits(key, (is_nan_of_type(bits, x.type) ? 2 * sign - 1 : order) ^ s.value);
}
