// Element-wise ops that compute in float64, on operands of any float types.
#include "../lib/typed_map.h"

#include "../lib/float64/elements.h"
#include "../lib/float64/operations.h"

MAP map_float64_arithmetic(element y, element a, element b, element c, typed_scalars s) {
    d_store(y, d_arithmetic(s.operation, d_load(a), d_load(b), d_load(c)));
}

MAP map_float64_elementary(element y, element a, element b, typed_scalars s) {
    d_store(y, d_elementary(s.operation, d_load(a), d_load(b)));
}

MAP map_float64_special(element y, element a, element b, element c, typed_scalars s) {
    d_store(y, d_special(s.operation, d_load(a), d_load(b), d_load(c)));
}
