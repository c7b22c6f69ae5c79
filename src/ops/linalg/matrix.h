// Batches of matrices, as the ops of linalg.h take them.
#pragma once

#include "ops/compose.h"

// The matrix that decides an op's sizes.
typedef struct sb_matrix {
    sb_tensor x;
    int64_t batch, rows, columns, shorter;
} sb_matrix;

sb_matrix sb_check_matrix(sb_call *call, const char *name, sb_tensor x, bool is_square);
// Only its shape counts: the leading dimensions of m, and then these.
sb_tensor sb_form_of(const sb_matrix *m, int rank, const int64_t *sizes);
void sb_check_matrix_floats(sb_call *call, const char *name, sb_tensor x, int flags,
                            sb_tensor form);
void sb_check_matrix_indices(sb_call *call, const char *name, sb_tensor x, int flags,
                             sb_tensor form);

// Views, of the last two axes.
sb_tensor sb_transposed(sb_tensor x);
sb_tensor sb_diagonal_of(sb_tensor x);
