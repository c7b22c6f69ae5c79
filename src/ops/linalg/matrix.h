// Checks and views for the batches of matrices that the ops of linalg.h take.
#pragma once

#include "ops/compose.h"

// Describes the operand x[..., rows, columns] that decides an op's sizes.
typedef struct sb_matrix {
    sb_tensor x;
    int64_t batch, rows, columns, shorter;
} sb_matrix;

sb_matrix sb_check_matrix(sb_call *call, const char *name, sb_tensor x, bool is_square);
// Returns a tensor of which only the shape counts: the leading dimensions of m, and then `sizes`.
sb_tensor sb_batched_shape(const sb_matrix *m, int rank, const int64_t *sizes);
// These check an operand against sb_batched_shape(m, rank, sizes).
void sb_check_float_batch(sb_call *call, const char *name, sb_tensor x, int flags,
                          const sb_matrix *m, int rank, const int64_t *sizes);
void sb_check_index_batch(sb_call *call, const char *name, sb_tensor x, int flags,
                          const sb_matrix *m, int rank, const int64_t *sizes);

// These return views that act on the last two axes.
sb_tensor sb_transposed(sb_tensor x);
sb_tensor sb_diagonal_of(sb_tensor x);
