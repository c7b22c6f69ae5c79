// Fills 32-bit elements. The kernel is a MAP function (lib/map.h), so a call takes one span of y.
#include "../lib/map.h"

MAP map_fill(span y, fill_scalars s) {
    put_bits(y, v_from_bits((vu32)(s.bits)));
}
