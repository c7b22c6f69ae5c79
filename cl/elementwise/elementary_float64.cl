// Computes elementary functions in float64, on operands of any float types.
// The kernel is a typed MAP function (lib/typed_map.h), so a call takes one element of each
// operand. s.operation is an F64_ constant. The variant's SB_DOUBLES chooses the device's own
// doubles.
#include "../lib/typed_map.h"

#include "../lib/float64/elements.h"
#include "../lib/float64/operations.h"

MAP map_float64_elementary(element y, element a, element b, typed_scalars s) {
    d_store(y, d_elementary(s.operation, d_load(a), d_load(b)));
}
