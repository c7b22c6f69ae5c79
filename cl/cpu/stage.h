// Copies one block of k of a work-item's columns of B into private memory, in the order in which
// tiles read it: staged[panel][k][PANEL]. Lanes past the last column hold any value.
#pragma once

#include "tile.h"
#include "transpose.h"

// A transposed square may reach past the last value of k.
#define STAGED_PANEL ((K_BLOCK + SB_LANES) * PANEL)
#define ROWS_AHEAD 8

// A run is up to SB_LANES evenly spaced elements along one axis.
typedef struct {
    long offset, step;
    int count;
} even_run;

// Returns the run from index i on, which ends before `end`. The axis has a table or a stride.
INLINE even_run run_at(bool has_table, global const int *table, long stride, int i, int end) {
    const int most = smaller(SB_LANES, end - i);
    even_run run = {i * stride, stride, most};
    if (has_table) {
        run.offset = table[i];
        run.step = most > 1 ? table[i + 1] - table[i] : 1;
        run.count = 1;
        NO_UNROLL
        while (run.count < most && table[i + run.count] - table[i + run.count - 1] == run.step)
            run.count++;
    }
    return run;
}

// The elements of B lie at `first` plus the offsets of their row and their column.
typedef struct {
    global const b_element *first;
    long row_stride, column_stride;
    bool has_tables; // in place of the strides
    global const int *rows, *columns;
} block_of_b;

INLINE real *staged_column(real *staged, int j) {
    return staged + (uint)j / PANEL * STAGED_PANEL + (j & (PANEL - 1));
}

INLINE void stage_along_rows(real *staged, const block_of_b *b, int depth, int columns) {
    const long step = b->column_stride;
    for (int k = 0; k < depth; k++) {
        global const b_element *row = b->first + k * b->row_stride;
        NO_UNROLL
        for (int j = 0; j < columns; j += SB_LANES) {
            PREFETCH(row + ROWS_AHEAD * b->row_stride + j);
            store_staged(staged_column(staged, j) + k * PANEL,
                         load_strided_span(row + j * step, step, columns - j));
        }
    }
}

// Each column's run is dense, or has one element.
#define LOAD_SQUARE(count)                                                                         \
    UNROLL                                                                                         \
    for (int q = 0; q < SB_LANES; q++) {                                                           \
        PREFETCH(column[q] + run.offset + ahead);                                                  \
        square[q] = load_span(column[q] + run.offset, count);                                      \
    }

INLINE void stage_along_columns(real *staged, const block_of_b *b, int depth, int columns) {
    const long ahead =
        SB_LANES * (b->has_tables ? b->columns[columns > 1] - b->columns[0] : b->column_stride);
    for (int j = 0; j < columns; j += SB_LANES) {
        global const b_element *column[SB_LANES];
        NO_UNROLL
        for (int q = 0; q < SB_LANES; q++) {
            const int at = smaller(j + q, columns - 1);
            column[q] = b->first + (b->has_tables ? b->columns[at] : at * b->column_stride);
        }
        for (int k = 0; k < depth;) {
            const even_run run = run_at(b->has_tables, b->rows, 1, k, depth);
            const int count = run.step == 1 ? run.count : 1;
            vreal square[SB_LANES];
            if (count == SB_LANES) {
                LOAD_SQUARE(SB_LANES)
            } else {
                LOAD_SQUARE(count)
            }
            transpose_vectors(square);
            UNROLL
            for (int q = 0; q < SB_LANES; q++)
                store_staged(staged_column(staged, j) + (k + q) * PANEL, square[q]);
            k += count;
        }
    }
}

INLINE void stage_panels(real *staged, const block_of_b *b, int depth, int columns) {
    if (b->has_tables || (b->row_stride == 1 && b->column_stride != 1))
        stage_along_columns(staged, b, depth, columns);
    else
        stage_along_rows(staged, b, depth, columns);
}
