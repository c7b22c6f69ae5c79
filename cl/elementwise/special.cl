// Computes special functions and orthogonal polynomials in float64, on operands of any float types.
// The kernel is a typed MAP function (lib/typed_map.h), so a call takes one element of each
// operand. s.operation is an F64_ constant. The variant's SB_DOUBLES chooses the device's own
// doubles.
#include "../lib/typed_map.h"

#include "../lib/float64/elements.h"
#include "../lib/float64/operations.h"

// Only a negative number needs lgamma's reflection, which costs more than all the rest.
#define HAS_SHORTCUT(operation) ((operation) == F64_LGAMMA)
#define SUITS_SHORTCUT has_no_sign
#define SHORTCUT lgamma_without_sign

INLINE bool has_no_sign(element y, element a, element b, element c) {
    return (load_bits(a) & sign_bit(a.type)) == 0;
}

INLINE void lgamma_without_sign(element y, element a, element b, element c) {
    d_store(y, lgamma_of_abs(d_load(a)));
}

MAP map_float64_special(element y, element a, element b, element c, typed_scalars s) {
    d_store(y, d_special(s.operation, d_load(a), d_load(b), d_load(c)));
}
