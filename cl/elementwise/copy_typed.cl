// Copies elements of any type with their bits. The kernel is a typed MAP function
// (lib/typed_map.h), so a call takes one element of each operand. Elements of 32 bits go through
// copy.cl, in vectors.
#include "../lib/typed_map.h"

MAP map_copy_typed(element y, element x, typed_scalars s) {
    store_bits(y, load_bits(x));
}
