// Matrices of which only one triangle is stored, in full or in packed form.
#pragma once

#include "clblast/operands.h"

// The elements of `matrix` outside the triangle may hold anything.
typedef struct triangle_view {
    sb_tensor matrix; // [n, n]
    bool is_upper;
} triangle_view;

triangle_view sb_triangle_operand(session *s, operand a, CLBlastLayout layout,
                                  CLBlastTriangle triangle, size_t n);

static inline triangle_view transposed_triangle(triangle_view a) {
    return (triangle_view){transposed(a.matrix), !a.is_upper};
}

// ---- Blocks ----
// An op takes only rectangular views. So a triangle is covered by its diagonal and by square blocks
// of the sides 1, 2, 4 and so on, and the blocks of one side are one batch. Here are those sides in
// a lower triangle. The matrix's edge may cut the last block short, which is then a batch of its
// own.
//
//     d
//     1 d
//     2 2 d
//     2 2 1 d
//     4 4 4 4 d

// Block i has its first element at [row + i * step, column + i * step].
typedef struct block_batch {
    int64_t count, step, row, column, rows, columns;
} block_batch;

// A matrix that fits in memory has fewer than 2^32 rows, and each side has at most two batches.
typedef struct triangle_cover {
    int count;
    block_batch batches[1 + 2 * 32]; // the diagonal, and then by rising side
} triangle_cover;

triangle_cover sb_cover_triangle(triangle_view a);
// Returns the blocks of matrix[n, n], as [count, rows, columns].
sb_tensor sb_blocks_of(sb_tensor matrix, block_batch b);
// These return the rows of x[n, k] that have the indices of the blocks' rows, as [count, rows, k],
// or those of their columns, as [count, columns, k].
sb_tensor sb_at_block_rows(sb_tensor x, block_batch b);
sb_tensor sb_at_block_columns(sb_tensor x, block_batch b);

// ---- Packed storage ----

// The elements are lines of the lengths 1, 2, ..., n. A triangle that is stored with its longest
// line first has this form when the elements and both axes of the matrix are reversed.
typedef struct packed_triangle {
    sb_tensor elements; // [n (n + 1) / 2]
    int64_t n;
    bool is_reversed, lines_are_rows;
} packed_triangle;

packed_triangle sb_packed_operand(session *s, operand a, CLBlastLayout layout,
                                  CLBlastTriangle triangle, size_t n);
// Returns a copy in full storage.
triangle_view sb_unpack(session *s, packed_triangle a);

// These are integers with the shape of the elements.
typedef struct packed_indices {
    sb_tensor rows, columns;
} packed_indices;

// Returns the row and the column of each element, counted from the last if a is reversed.
packed_indices sb_packed_indices(session *s, packed_triangle a);
