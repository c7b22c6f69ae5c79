// Converts between any two types. The kernel is a typed MAP function (lib/typed_map.h), so a call
// takes one element of each operand. The variant's WORD_BITS is 32 unless a type has 64 bits: see
// lib/convert.h. copy.cl converts between float32 and the 16-bit floats, in vectors.
#include "../lib/typed_map.h"

#include "../lib/convert.h"

MAP map_cast(element y, element x, typed_scalars s) {
    store_bits(y, converted(load_bits(x), y.type, x.type));
}
