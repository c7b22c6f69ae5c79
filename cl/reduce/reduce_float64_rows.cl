// Pairwise sums and products in float64 along the rows of a large x[outer, n], on a CPU with its
// own doubles. The lanes of a vector are neighbours in a row, and a leaf is LEAF_VECTORS vectors.
// The variant fixes the operation, and its TERM_BYTES says whether x is float32 or float64.
#define SCALAR_PROGRAM
#include "../args/float64.h"
#include "../args/reduce.h"
#include "../lib/float64/elements.h"
#include "../lib/grid.h"

#define LEAF_VECTORS 8
#define LEAF_TERMS (LEAF_VECTORS * D_LANES)
#define IS_SUM (FIXED_OPERATION == F64_ADD)
#define NEUTRAL ((f64_lanes)(IS_SUM ? D(-0.0f) : D(1.0f)))
#define LANE_NUMBERS ((long8)(0, 1, 2, 3, 4, 5, 6, 7))

#if TERM_BYTES == 8
typedef f64 term;
typedef f64_lanes term_lanes;
#else
typedef real term;
typedef f32_lanes term_lanes;
#endif
#define TERMS_OF(name) ((global term *)name##_buffer + args.name)

INLINE f64_lanes combine(f64_lanes a, f64_lanes b) {
    return IS_SUM ? d_add(a, b) : d_mul(a, b);
}

// Loads a leaf of which `count` terms exist, and fills it up with neutral ones.
INLINE void load_leaf(f64_lanes *leaf, global const term *x, long count) {
    if (count >= LEAF_TERMS) {
        UNROLL
        for (int k = 0; k < LEAF_VECTORS; k++) {
            leaf[k] = __builtin_convertvector(((global const term_lanes *)x)[k], f64_lanes);
        }
        return;
    }
    f64 padded[LEAF_TERMS];
    for (int i = 0; i < LEAF_TERMS; i++)
        padded[i] = i < count ? (f64)x[i] : NEUTRAL.s0;
    UNROLL
    for (int k = 0; k < LEAF_VECTORS; k++)
        leaf[k] = ((const f64_lanes *)padded)[k];
}

INLINE void store_leaf(global term *y, const f64_lanes *leaf, long count) {
    term padded[LEAF_TERMS];
    UNROLL
    for (int k = 0; k < LEAF_VECTORS; k++) {
        const long8 magnitude = as_long8(leaf[k]) & (long)D_MAGNITUDE;
        const f64_lanes canonical =
            magnitude > (long)D_INFINITY_BITS ? (f64_lanes)(D_NAN) : leaf[k];
        const term_lanes terms = __builtin_convertvector(canonical, term_lanes);
        if (count < LEAF_TERMS)
            ((term_lanes *)padded)[k] = terms;
        else
            ((global term_lanes *)y)[k] = terms;
    }
    if (count < LEAF_TERMS)
        for (int i = 0; i < count; i++)
            y[i] = padded[i];
}

// Takes one level of the tree over the terms of a and then b.
INLINE f64_lanes combine_pairs(f64_lanes a, f64_lanes b) {
    f64_lanes odds = (f64_lanes)(a.odd, b.odd);
#ifdef __AVX512F__
    __asm__("" : "+v"(odds)); // as in pair_sums
#endif
    return combine((f64_lanes)(a.even, b.even), odds);
}

// The grid is [outer * chunks, 1], and a chunk has TREE_ROW_CHUNK terms.
KERNEL reduce_tree_rows(tree_args args, TENSOR(f64, y), TENSOR(const uchar, x)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_ROW (i, mine) {
        const index_pair at = split_index(i, args.chunks);
        const long start = at.inner * TREE_ROW_CHUNK;
        const int length = (int)smaller(args.n - start, TREE_ROW_CHUNK);
        f64_lanes totals[TREE_ROW_CHUNK / LEAF_TERMS + 1], t[LEAF_VECTORS];
        int count = 0;
        for (int done = 0; done < length; done += LEAF_TERMS) {
            load_leaf(t, TERMS_OF(x) + at.outer * args.n + start + done, length - done);
            UNROLL
            for (int left = LEAF_VECTORS / 2; left > 0; left /= 2) {
                UNROLL
                for (int k = 0; k < left; k++)
                    t[k] = combine_pairs(t[2 * k], t[2 * k + 1]);
            }
            totals[count++] = t[0];
        }
        for (int terms = count * D_LANES; terms > 1; terms = (terms + 1) / 2) {
            totals[count] = NEUTRAL;
            count = (count + 1) / 2;
            IN_ORDER
            for (int k = 0; k < count; k++)
                totals[k] = combine_pairs(totals[2 * k], totals[2 * k + 1]);
        }
        DATA(y)[i] = d_canonical(totals[0].s0);
    }
}

// At each level, the upper half of a block takes in the last term of the lower half.
INLINE void scan_leaf(f64_lanes *t) {
    UNROLL
    for (int k = 0; k < LEAF_VECTORS; k++) {
        t[k] = (LANE_NUMBERS & 1) != 0 ? combine(t[k].s00224466, t[k]) : t[k];
        t[k] = (LANE_NUMBERS & 2) != 0 ? combine(t[k].s11115555, t[k]) : t[k];
        t[k] = (LANE_NUMBERS & 4) != 0 ? combine(t[k].s33333333, t[k]) : t[k];
    }
    UNROLL
    for (int size = 1; size < LEAF_VECTORS; size *= 2) {
        UNROLL
        for (int k = 0; k < LEAF_VECTORS; k++)
            if (k & size)
                t[k] = combine(t[(k & -size) - 1].s77777777, t[k]);
    }
}

// The grid is [outer, 1], and y has the type of x. pending[level] is the total of 2^level leaves.
KERNEL scan_tree_rows(tree_args args, TENSOR(uchar, y), TENSOR(const uchar, x)) {
    const patch mine = my_patch(args.plan);
    FOR_EACH_ROW (i, mine) {
        f64 pending[TREE_ROW_LEVELS + 1];
        IN_ORDER
        for (long leaf = 0, done = 0; done < args.n; leaf++, done += LEAF_TERMS) {
            f64_lanes t[LEAF_VECTORS];
            load_leaf(t, TERMS_OF(x) + i * args.n + done, args.n - done);
            scan_leaf(t);
            bool carries = true;
            IN_ORDER
            for (int level = 0; (leaf + 1) >> level; level++) {
                const bool in_use = (leaf >> level) & 1;
                UNROLL
                for (int k = 0; k < LEAF_VECTORS && in_use; k++)
                    t[k] = combine((f64_lanes)(pending[level]), t[k]);
                if (carries && !in_use)
                    pending[level] = t[LEAF_VECTORS - 1].s7;
                carries = carries && in_use;
            }
            store_leaf(TERMS_OF(y) + i * args.n + done, t, args.n - done);
        }
    }
}
