// The register tile of every matmul on a CPU. It holds TILE_ROWS rows by one panel of two vectors.
// For each k it loads those two vectors of B, and broadcasts one element of A for each row. The
// variant gives TILE_ROWS, INDIRECT and optionally B_IN_PLACE or B_IS_STAGED.
#pragma once

#include "../lib/memory.h"

typedef struct {
    vreal part[TILE_ROWS][2];
} tile;

// These move a vector in private memory: see v_load.
#if CASTS_TO_VECTORS
#define load_staged(p) (*(const unaligned_vreal *)(p))
#define store_staged(p, x) (*(unaligned_vreal *)(p) = (x))
#else
#define load_staged v_load_private
#define store_staged v_store_private
#endif

// A tile's rows of A lie `row` apart, and their values of k lie `step` apart. Rows past `count`
// repeat the last one, so that edges need no other code.
typedef struct {
    global const real *first;
    long row, step;
    int count;
#if INDIRECT
    global const int *rows, *columns; // offsets, in place of the two strides
#endif
} tile_rows;

#if INDIRECT
#define ROW_OFFSET(a, r) (a).rows[r]
#define COLUMN_OFFSET(a, k) (a).columns[k]
#else
#define ROW_OFFSET(a, r) ((r) * (a).row)
#define COLUMN_OFFSET(a, k) (k)
#endif

// Only the first `columns` of a panel exist, and its values of k lie `step` apart. It is packed,
// with B_IS_STAGED in private memory, unless the variant has B_IN_PLACE.
#ifdef B_IS_STAGED
typedef const real *panel_pointer;
#define load_panel load_staged
#else
typedef global const real *panel_pointer;
#define load_panel v_load
#endif
typedef struct {
    panel_pointer first;
    long step, columns;
} panel_of_b;

INLINE panel_of_b packed_panel(panel_pointer first, long columns) {
    panel_of_b b = {first, PANEL, columns};
    return b;
}

INLINE void multiply_step(tile *sum, const real *factors, panel_of_b b, long k, int vectors) {
#ifdef B_IN_PLACE
    global const real *row = b.first + k * b.step;
    PREFETCH(row + PANEL);
    PREFETCH(row + PANEL + SB_LANES);
    vreal left = vectors == 2 ? v_load(row) : load_span(row, b.columns),
          right = vectors == 2 ? load_span(row + SB_LANES, b.columns - SB_LANES) : left;
#else
    vreal left = load_panel(b.first + k * PANEL),
          right = load_panel(b.first + k * PANEL + SB_LANES);
#endif
    UNROLL
    for (int r = 0; r < TILE_ROWS; r++) {
        sum->part[r][0] = v_fma((vreal)(factors[r]), left, sum->part[r][0]);
        if (vectors == 2)
            sum->part[r][1] = v_fma((vreal)(factors[r]), right, sum->part[r][1]);
    }
}

// This is a macro because `element`, an expression in r and k, may lie in any address space. Unroll
// only a constant step in k: a variable one would need more address registers than x86 has.
#define ADD_BLOCK(total, first, element, unrolled, panel, depth, vectors, prefetch)                \
    do {                                                                                           \
        tile sum;                                                                                  \
        UNROLL                                                                                     \
        for (int r = 0; r < TILE_ROWS; r++)                                                        \
            sum.part[r][0] = sum.part[r][1] = V(0.0f);                                             \
        long done = 0;                                                                             \
        NO_UNROLL                                                                                  \
        for (; SB_KIND != KIND_SOFT && (unrolled) && done + 4 <= (depth); done += 4) {             \
            prefetch;                                                                              \
            UNROLL                                                                                 \
            for (int u = 0; u < 4; u++)                                                            \
                ADD_STEP(done + u, element, panel, vectors);                                       \
        }                                                                                          \
        NO_UNROLL                                                                                  \
        for (; done < (depth); done++)                                                             \
            ADD_STEP(done, element, panel, vectors);                                               \
        add_tile(total, first, &sum, vectors);                                                     \
    } while (false)

#define ADD_STEP(at, element, panel, vectors)                                                      \
    do {                                                                                           \
        const long k = at;                                                                         \
        real factors[TILE_ROWS];                                                                   \
        UNROLL                                                                                     \
        for (int r = 0; r < TILE_ROWS; r++)                                                        \
            factors[r] = element;                                                                  \
        multiply_step(&sum, factors, panel, k, vectors);                                           \
    } while (false)

INLINE void add_tile(tile *total, bool first, const tile *sum, int vectors) {
    UNROLL
    for (int r = 0; r < TILE_ROWS; r++) {
        total->part[r][0] = v_add(first ? V(0.0f) : total->part[r][0], sum->part[r][0]);
        if (vectors == 2)
            total->part[r][1] = v_add(first ? V(0.0f) : total->part[r][1], sum->part[r][1]);
    }
}

INLINE void prefetch_bytes(global const uchar *first, long pitch) {
    UNROLL
    for (int r = 0; r < TILE_ROWS; r++)
        PREFETCH(first + r * pitch);
}
#define prefetch_rows(first, pitch)                                                                \
    prefetch_bytes((global const uchar *)(first), (pitch) * (long)sizeof *(first))

INLINE void find_rows(global const real **row, tile_rows a) {
    UNROLL
    for (int r = 0; r < TILE_ROWS; r++)
        row[r] = a.first + ROW_OFFSET(a, r < a.count ? r : a.count - 1);
}

// Adds one block of matmul's order, depth <= K_BLOCK, to `total`, or to +0 if it is the first.
// A is dense along k, or indirect.
INLINE void add_block(tile *total, bool first, tile_rows a, panel_of_b panel, int depth) {
    global const real *row[TILE_ROWS];
    find_rows(row, a);
    if (panel.columns <= SB_LANES)
        ADD_BLOCK(total, first, row[r][COLUMN_OFFSET(a, k)], false, panel, depth, 1, );
    else
        ADD_BLOCK(total, first, row[r][COLUMN_OFFSET(a, k)], true, panel, depth, 2, );
}

// Copies an A that is not dense along k to [depth, TILE_ROWS], which takes fewer cache lines.
INLINE void stage_rows(real *staged, tile_rows a, int depth) {
    global const real *row[TILE_ROWS];
    find_rows(row, a);
    bool adjacent = a.row == 1 && a.count == TILE_ROWS;
    NO_UNROLL
    for (int k = 0; k < depth && adjacent; k++) {
        real values[TILE_ROWS];
        UNROLL
        for (int r = 0; r < TILE_ROWS; r++)
            values[r] = a.first[k * a.step + r];
        UNROLL
        for (int r = 0; r < TILE_ROWS; r++)
            staged[k * TILE_ROWS + r] = values[r];
    }
    NO_UNROLL
    for (int k = 0; k < depth && !adjacent; k++) {
        UNROLL
        for (int r = 0; r < TILE_ROWS; r++)
            staged[k * TILE_ROWS + r] = row[r][k * a.step];
    }
}

// Adds one block from a staged A. At every fourth k it prefetches ahead[k * step].
INLINE void add_staged_block(tile *total, bool first, const real *staged, panel_of_b panel,
                             int depth, global const real *ahead, long step) {
    if (panel.columns <= SB_LANES)
        ADD_BLOCK(total, first, staged[k * TILE_ROWS + r], false, panel, depth, 1, );
    else
        ADD_BLOCK(total, first, staged[k * TILE_ROWS + r], true, panel, depth, 2,
                  PREFETCH(ahead + done * step));
}

// Multiplies the dense rows a[rows, depth] by one packed panel. The depth must be above zero.
INLINE void tile_matmul(tile *total, global const real *a, int rows, panel_pointer panel,
                        long depth, long columns) {
    IN_ORDER
    for (long k = 0; k < depth; k += K_BLOCK) {
        tile_rows part = {a + k, depth, 1, rows};
        add_block(total, k == 0, part, packed_panel(panel + k * PANEL, columns),
                  (int)smaller(K_BLOCK, depth - k));
    }
}
