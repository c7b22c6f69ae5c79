// Fills elements of any type with one value or with a range. map_fill_typed is a typed MAP function
// (lib/typed_map.h). arange writes y[n] over the grid [1, n], of which a work-item takes a patch.
#include "../lib/typed_map.h"

#include "../args/indices.h"
#include "../lib/convert.h"

// s.operation is the type of s.value. A value that already has the type of y keeps its bits.
MAP map_fill_typed(element y, typed_scalars s) {
    store_bits(y, s.operation == y.type ? s.value : converted(s.value, y.type, s.operation));
}

KERNEL arange(arange_args args, TENSOR(uchar, y)) {
    patch mine = my_patch(args.plan);
    FOR_EACH_SPAN (j, mine)
        store_bits(ELEMENT(y, args.type, j * args.stride),
                   converted(args.start + (ulong)j * args.step, args.type, TYPE_INT64));
}
