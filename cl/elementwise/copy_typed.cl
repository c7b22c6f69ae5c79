// Moves elements of any type, keeping their bits. Elements of 32 bits mostly go through copy.cl.
#include "../lib/typed_map.h"

MAP map_copy_typed(element y, element x, typed_scalars s) {
    store_bits(y, load_bits(x));
}
