// The vocabulary of element-wise kernels over any types. A typed MAP function takes one element of
// each operand:
//     MAP map_copy_typed(element y, element x, typed_scalars s) { store_bits(y, load_bits(x)); }
// The build wraps it in typed_map_kernel.h, and sb_map_typed launches it.
#pragma once

#define SCALAR_PROGRAM
#include "map.h"
#include "typed.h"
