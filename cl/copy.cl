// Moves 32-bit elements of any type, keeping their bits.
#include "lib/map.h"

MAP(map_copy, put_bits(y, get(a)))
MAP(map_fill, put_bits(y, SCALAR(0)))
