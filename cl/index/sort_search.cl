// Binary search in sorted rows of any type, as search_args describes. A work-item finds single
// values.
#define SCALAR_PROGRAM
#include "../args/sort.h"
#include "../lib/grid.h"
#include "../lib/typed.h"

// Both zeros are equal.
INLINE long order_of(ulong bits, uint type) {
    return is_nonzero(bits, type) ? order_of_bits(bits, type) : 0;
}

KERNEL search_sorted(search_args args, TENSOR(int, indices), TENSOR(const uchar, sorted),
                     TENSOR(const uchar, values)) {
    const patch mine = my_patch(args.plan);
    const uint type = args.type;
    FOR_EACH_ROW (i, mine) {
        FOR_EACH_SPAN (j, mine) {
            const long at = i * args.plan.columns + j;
            const ulong value = load_bits(ELEMENT(values, type, at));
            const long wanted = order_of(value, type);
            int low = is_nan_of_type(value, type) ? args.length : 0, high = args.length;
            while (low < high) {
                const int middle = low + ((high - low) >> 1);
                const ulong bits = load_bits(ELEMENT(sorted, type, i * args.length + middle));
                const long found = order_of(bits, type);
                const bool passes = is_nan_of_type(bits, type) | (found < wanted) |
                                    ((found == wanted) & (args.passes_equals != 0));
                low = passes ? middle + 1 : low;
                high = passes ? high : middle;
            }
            DATA(indices)[at] = low;
        }
    }
}
