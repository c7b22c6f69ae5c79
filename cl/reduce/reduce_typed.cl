// Reductions and scans whose result has no order to keep: those of integers and bools, and the
// extremes of any type. A term is widened to 64 bits, and the store keeps the low ones.
//
// x is [outer, n, inner], and the grid is [outer * chunks, inner]. Each element of the grid is one
// chunk along n, as typed_reduce_args describes. A variant may fix the types and the operation.
#define SCALAR_PROGRAM
#include "../args/reduce.h"
#include "../lib/grid.h"
#include "../lib/typed.h"

#define Y_TYPE OPERAND_TYPE(args, 0)
#define X_TYPE OPERAND_TYPE(args, 1)
#define INDICES_TYPE OPERAND_TYPE(args, 2)
#define CARRIES_TYPE (operation >= REDUCE_MAXIMUM ? X_TYPE : TYPE_INT64)
#define TERM_STEP (SB_GPU ? args.term_step : 1)
// A variant for large tensors may know that terms are neighbours, and then vectorises.
#ifndef INNER
#define INNER args.plan.columns
#endif
#define LARGEST_TERM 0x7fffffffffffffffL

// For both extremes the largest term wins, and a NaN is the largest of all.
INLINE long term_of(element x, uint operation) {
    ulong bits = load_bits(x);
    if (operation == REDUCE_ANY || operation == REDUCE_ALL)
        return is_nonzero(bits, x.type);
    if (is_nan_of_type(bits, x.type))
        return LARGEST_TERM;
    return order_of_bits(bits, x.type) ^ (operation == REDUCE_MINIMUM ? -1 : 0);
}

INLINE void store_total(element y, long total, uint operation) {
    long order = total ^ (operation == REDUCE_MINIMUM ? -1 : 0);
    if (!is_float(y.type))
        store_integer(y, order);
    else if (total == LARGEST_TERM)
        store_bits(y, infinity_bits(y.type) | 1UL << (type_fraction_bits(y.type) - 1));
    else
        store_bits(y, order < 0 ? sign_bit(y.type) | (ulong)~order : (ulong)order);
}

INLINE long neutral_term(uint operation) {
    if (operation == REDUCE_MAXIMUM || operation == REDUCE_MINIMUM)
        return ~LARGEST_TERM;
    return operation == REDUCE_PRODUCT || operation == REDUCE_ALL;
}

INLINE long combine(long total, long term, uint operation) {
    switch (operation) {
    case REDUCE_SUM:
        return (long)((ulong)total + (ulong)term);
    case REDUCE_PRODUCT:
        return (long)((ulong)total * (ulong)term);
    case REDUCE_ANY:
        return total | term;
    case REDUCE_ALL:
        return total & term;
    default:
        return total > term ? total : term;
    }
}

typedef struct {
    long number;     // among the chunks of its line
    long line;       // outer * n
    long start, end; // along n
} chunk;

INLINE chunk chunk_at(long row, typed_reduce_args args) {
    index_pair at = split_index(row, args.chunks);
    long start = at.inner * args.chunk_step;
    chunk c = {at.inner, at.outer * args.n, start,
               smaller(args.n, start + args.length * TERM_STEP)};
    return c;
}

// y and the indices are [outer, chunks, inner]. A second loop finds the first index of an extreme.
KERNEL reduce_chunks(typed_reduce_args args, TENSOR(uchar, y), TENSOR(uchar, indices),
                     TENSOR(const uchar, x), TENSOR(const long, x_indices)) {
    patch mine = my_patch(args.plan);
    const long inner = INNER;
    uint operation = OPERATION_OF(args);
    FOR_EACH_ROW (i, mine) {
        chunk c = chunk_at(i, args);
        FOR_EACH_SPAN (j, mine) {
            long first = c.line * inner + j, total = neutral_term(operation);
            for (long k = c.start; k < c.end; k += TERM_STEP)
                total = combine(total, term_of(ELEMENT(x, X_TYPE, first + k * inner), operation),
                                operation);
            store_total(ELEMENT(y, Y_TYPE, i * inner + j), total, operation);
            if (!PRESENT(indices))
                continue;
            long lowest = LARGEST_TERM;
            for (long k = c.start; k < c.end; k += TERM_STEP)
                if (term_of(ELEMENT(x, X_TYPE, first + k * inner), operation) == total)
                    lowest = smaller(lowest,
                                     PRESENT(x_indices) ? DATA(x_indices)[first + k * inner] : k);
            store_bits(ELEMENT(indices, INDICES_TYPE, i * inner + j), (ulong)lowest);
        }
    }
}

// y has the shape of x, and carries is [outer, chunks, inner].
KERNEL scan_chunks(typed_reduce_args args, TENSOR(uchar, y), TENSOR(const uchar, x),
                   TENSOR(const uchar, carries)) {
    patch mine = my_patch(args.plan);
    const long inner = INNER;
    uint operation = OPERATION_OF(args);
    FOR_EACH_ROW (i, mine) {
        chunk c = chunk_at(i, args);
        FOR_EACH_SPAN (j, mine) {
            long total = neutral_term(operation);
            if (c.number > 0)
                total = term_of(ELEMENT(carries, CARRIES_TYPE, (i - 1) * inner + j), operation);
            for (long k = c.start; k < c.end; k++) {
                long at = (c.line + k) * inner + j;
                total = combine(total, term_of(ELEMENT(x, X_TYPE, at), operation), operation);
                store_total(ELEMENT(y, Y_TYPE, at), total, operation);
            }
        }
    }
}
