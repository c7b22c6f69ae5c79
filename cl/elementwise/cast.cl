// Kernels that convert to the type of their output.
#include "../lib/typed_map.h"

#include "../args/indices.h"
#include "../lib/convert.h"

MAP map_cast(element y, element x, typed_scalars s) {
    store_bits(y, converted(load_bits(x), y.type, x.type));
}

// s.operation is the type of s.value. A value that has the type of y keeps its bits.
MAP map_fill_typed(element y, typed_scalars s) {
    store_bits(y, s.operation == y.type ? s.value : converted(s.value, y.type, s.operation));
}

// The grid is [1, n].
KERNEL count_typed(arange_args args, TENSOR(uchar, y)) {
    patch mine = my_patch(args.plan);
    FOR_EACH_SPAN (j, mine)
        store_bits(ELEMENT(y, args.type, j * args.stride),
                   converted(args.start + (ulong)j * args.step, args.type, TYPE_INT64));
}
