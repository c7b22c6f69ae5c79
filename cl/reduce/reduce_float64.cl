// Pairwise reductions and scans in float64, a chunk of TREE_CHUNK terms at a time. A chunk is an
// aligned subtree, and is filled up with a neutral term. x is [outer, n, inner], of any float type,
// and each element of the grid [outer * chunks, inner] is one chunk along n.
#define SCALAR_PROGRAM
#include "../args/float64.h"
#include "../args/reduce.h"
#include "../lib/float64/elementary.h"
#include "../lib/float64/elements.h"
#include "../lib/grid.h"

// A variant for large tensors may know that terms are neighbours.
#ifndef INNER
#define INNER args.plan.columns
#endif

D_FUNCTION f64 combine(f64 a, f64 b, uint operation) {
    return operation == F64_ADD        ? d_add(a, b)
           : operation == F64_MULTIPLY ? d_mul(a, b)
                                       : d_logaddexp(a, b);
}

INLINE f64 neutral_term(uint operation) {
    return operation == F64_ADD ? D(-0.0f) : operation == F64_MULTIPLY ? D(1.0f) : D_MINUS_INFINITY;
}

// Loads terms that lie `step` elements from each other, and of which `count` exist.
INLINE void load_chunk(f64 *terms, element first, long step, long count, uint operation) {
    if (SB_DOUBLES && count >= TREE_CHUNK) {
        D_UNROLL
        for (int k = 0; k < TREE_CHUNK; k++)
            terms[k] = d_load(element_at(first.buffer, first.type, first.index + k * step));
        return;
    }
    D_UNROLL
    for (int k = 0; k < TREE_CHUNK; k++)
        terms[k] = k < count ? d_load(element_at(first.buffer, first.type, first.index + k * step))
                             : neutral_term(operation);
}

INLINE void store_chunk(element first, const f64 *terms, long step, long count) {
    if (SB_DOUBLES && count >= TREE_CHUNK) {
        D_UNROLL
        for (int k = 0; k < TREE_CHUNK; k++)
            d_store(element_at(first.buffer, first.type, first.index + k * step), terms[k]);
        return;
    }
    D_UNROLL
    for (int k = 0; k < TREE_CHUNK; k++)
        if (k < count)
            d_store(element_at(first.buffer, first.type, first.index + k * step), terms[k]);
}

// y is [outer, chunks, inner].
KERNEL reduce_tree_chunks(tree_args args, TENSOR(f64, y), TENSOR(const uchar, x)) {
    const patch mine = my_patch(args.plan);
    const uint operation = OPERATION_OF(args);
    FOR_EACH_ROW (i, mine) {
        const index_pair at = split_index(i, args.chunks);
        const long start = at.inner * TREE_CHUNK, first = (at.outer * args.n + start) * INNER;
        FOR_EACH_SPAN (j, mine) {
            f64 terms[2 * TREE_CHUNK];
            load_chunk(terms, ELEMENT(x, TYPES_OF(args), first + j), INNER, args.n - start,
                       operation);
            // In the array, each level of the tree follows the one that it is made from.
            D_UNROLL
            for (int k = 0; k < TREE_CHUNK - 1; k++)
                terms[TREE_CHUNK + k] = combine(terms[2 * k], terms[2 * k + 1], operation);
            DATA(y)[i * INNER + j] = d_canonical(terms[2 * TREE_CHUNK - 2]);
        }
    }
}

// y has the shape and the type of x. A term takes in the blocks before it, from the smallest.
KERNEL scan_tree_chunks(tree_args args, TENSOR(uchar, y), TENSOR(const uchar, x),
                        TENSOR(const f64, blocks)) {
    const patch mine = my_patch(args.plan);
    const uint operation = OPERATION_OF(args);
    FOR_EACH_ROW (i, mine) {
        const index_pair at = split_index(i, args.chunks);
        const long start = at.inner * TREE_CHUNK, first = (at.outer * args.n + start) * INNER;
        FOR_EACH_SPAN (j, mine) {
            f64 terms[TREE_CHUNK];
            load_chunk(terms, ELEMENT(x, TYPES_OF(args), first + j), INNER, args.n - start,
                       operation);
            D_UNROLL
            for (int size = 1; size < TREE_CHUNK; size *= 2) {
                D_UNROLL
                for (int k = size; k < TREE_CHUNK; k++)
                    if (k & size)
                        terms[k] = combine(terms[(k & -size) - 1], terms[k], operation);
            }
            IN_ORDER
            for (long end = at.inner; end > 0; end &= end - 1) {
                const f64 block = DATA(blocks)[(i - at.inner + end - 1) * INNER + j];
                D_UNROLL
                for (int k = 0; k < TREE_CHUNK; k++)
                    terms[k] = combine(block, terms[k], operation);
            }
            store_chunk(ELEMENT(y, TYPES_OF(args), first + j), terms, INNER, args.n - start);
        }
    }
}
