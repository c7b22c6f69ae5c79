// Padding by reflection or repetition along up to three axes, and its gradient along one. Elements
// have any type, which a variant may fix. A work-item takes a patch of the grid that each kernel
// names. The columns within x have a plain loop of their own, which vectorises.
#define SCALAR_PROGRAM
#include "../args/interpolation.h"
#include "../lib/grid.h"
#include "../lib/typed.h"
#ifdef SB_DOUBLES
#include "../lib/float64/arithmetic.h"
#endif

#define AT(tensor, i) ELEMENT(tensor, OPERAND_TYPE(args, 0), i)
#define CLAMPED(x, lowest, highest) larger(lowest, smaller(x, highest))

// Returns the input that an output copies.
INLINE long source_of(long output, padded_axis axis, bool repeats_edge) {
    const long i = output - axis.before, last = axis.inputs - 1;
    const long edge = CLAMPED(i, 0, last);
    return repeats_edge ? edge : 2 * edge - i;
}

// The grid is [planes * depth * rows, columns] of y.
KERNEL pad_rows(padding_args args, TENSOR(uchar, y), TENSOR(const uchar, x)) {
    const patch mine = my_patch(args.plan);
    const padded_axis depth = args.depth, row = args.row, column = args.column;
    const long first = CLAMPED(column.before, mine.column, mine.column_end);
    const long end = CLAMPED(column.before + column.inputs, first, mine.column_end);
    FOR_EACH_ROW (i, mine) {
        const index_pair in_sheet = split_index(i, row.outputs);
        const index_pair in_plane = split_index(in_sheet.outer, depth.outputs);
        const long sheet =
            in_plane.outer * depth.inputs + source_of(in_plane.inner, depth, args.repeats_edge);
        const long line = sheet * row.inputs + source_of(in_sheet.inner, row, args.repeats_edge);
        const long to = i * column.outputs, from = line * column.inputs;
        for (long j = first; j < end; j++)
            store_bits(AT(y, to + j), load_bits(AT(x, from + j - column.before)));
        NO_UNROLL
        for (long k = mine.column; k < mine.column_end - (end - first); k++) {
            const long j = k < first ? k : k + (end - first);
            store_bits(AT(y, to + j),
                       load_bits(AT(x, from + source_of(j, column, args.repeats_edge))));
        }
    }
}

// Only a variant for float64 has SB_DOUBLES.
INLINE ulong sum_of_bits(ulong a, ulong b) {
#ifdef SB_DOUBLES
    return d_bits(d_canonical(d_add(d_from_bits(a), d_from_bits(b))));
#else
    return v_bits(v_canonical(v_add(v_from_bits((uint)a), v_from_bits((uint)b))));
#endif
}

// Adds `count` neighbouring elements of dy to those of dx.
#define ADD_RUN(to, from, count)                                                                   \
    for (long j = 0; j < (count); j++)                                                             \
    store_bits(AT(dx, (to) + j),                                                                   \
               sum_of_bits(load_bits(AT(dx, (to) + j)), load_bits(AT(dy, (from) + j))))

// In the margin before x or that after it, the outputs that copy the inputs from i to before j lie
// between the bounds of i and j. In a reflection that of j is the lower one.
INLINE long bound_in_margin(long input, padded_axis axis, bool is_after, bool repeats_edge) {
    const long last = axis.inputs - 1, end_of_x = axis.before + axis.inputs;
    const long repeated =
        is_after ? (input > last ? axis.outputs : end_of_x) : (input > 0 ? axis.before : 0);
    const long reflected =
        is_after ? end_of_x + last - smaller(input, last) : axis.before + 1 - larger(input, 1);
    return CLAMPED(repeats_edge ? repeated : reflected, 0, axis.outputs);
}

// Each input adds its outputs to +0, one after another. The grid is [outer * inputs, inner], or
// with IS_LAST_AXIS [outer, inputs].
KERNEL unpad_axis(unpadding_args args, TENSOR(uchar, dx), TENSOR(const uchar, dy)) {
    const patch mine = my_patch(args.plan);
    const padded_axis axis = args.axis;
    const long inner = IS_LAST_AXIS ? 1 : args.plan.columns;
    const long column = IS_LAST_AXIS ? 0 : mine.column;
    const long width = IS_LAST_AXIS || SB_GPU ? 1 : mine.column_end - mine.column;
    FOR_EACH_ROW (i, mine) {
        const index_pair at = split_index(i, IS_LAST_AXIS ? 1 : axis.inputs);
        const long first = IS_LAST_AXIS ? mine.column : at.inner;
        const long end = IS_LAST_AXIS ? mine.column_end : first + 1;
        const long to = at.outer * axis.inputs * inner + column;
        const long from = at.outer * axis.outputs * inner + column;
        for (long j = 0; j < (end - first) * width; j++)
            store_bits(AT(dx, to + first * inner + j), 0);
        UNROLL
        for (int is_after = 0; is_after < 2; is_after++) {
            const long a = bound_in_margin(first, axis, is_after, args.repeats_edge);
            const long b = bound_in_margin(end, axis, is_after, args.repeats_edge);
            IN_ORDER
            NO_UNROLL
            for (long output = smaller(a, b); output < larger(a, b); output++)
                ADD_RUN(to + source_of(output, axis, args.repeats_edge) * inner,
                        from + output * inner, width);
            const long own = CLAMPED(axis.before + first, 0, axis.outputs);
            const long own_end = CLAMPED(axis.before + end, 0, axis.outputs);
            if (!is_after)
                ADD_RUN(to + (own - axis.before) * inner, from + own * inner,
                        (own_end - own) * width);
        }
    }
}
