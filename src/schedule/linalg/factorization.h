// The algorithms of factorisations, which work in place on working matrices. Those are float64
// views [batch, rows, columns] of scratch, with the padding that cl/args/factorization.h describes.
#pragma once

#include "runtime/kernels/launch.h"

// ---- Working matrices ----

sb_tensor sb_working_zeros(sb_call *call, int64_t batch, int64_t rows, int64_t columns);
// x[..., rows, columns] has any float type, and its leading dimensions hold `batch` matrices.
sb_tensor sb_working_copy(sb_call *call, int64_t batch, sb_tensor x);
// y[..., rows, columns] has any float type, and may be absent.
void sb_store_working(sb_call *call, sb_tensor y, sb_tensor work);

// ---- Eliminations ----

// Replaces a by its lower factor, and returns the int32 failures[batch].
sb_tensor sb_run_cholesky(sb_call *call, sb_tensor a);
// Replaces a by its factors. Returns int32 rows that hold a matrix's pivots and then its failure.
sb_tensor sb_run_lu(sb_call *call, sb_tensor a);
// Swaps each row k of x with the row that the dense int32 pivots[batch, k] names.
void sb_run_row_swaps(sb_call *call, sb_tensor x, sb_tensor pivots, bool from_the_last);
// Solves for x with one triangle of a.
void sb_run_substitution(sb_call *call, sb_tensor x, sb_tensor a, bool upper, bool unit_diagonal);

// ---- Reflections ----

typedef struct sb_reflectors {
    sb_tensor rows; // a working matrix: the transpose of the factors of sb_qr
    sb_tensor tau;  // dense [batch, count]
} sb_reflectors;

// Factors a, and leaves it undefined.
sb_reflectors sb_run_householder(sb_call *call, sb_tensor a);
// Replaces x by Q x, or by Q^T x.
void sb_run_reflections(sb_call *call, sb_tensor x, sb_reflectors q, bool is_transposed);
// Returns that many columns of an identity, with the signs of R's diagonal.
sb_tensor sb_signed_identity(sb_call *call, sb_reflectors q, int64_t columns);

// ---- Jacobi's method ----

typedef struct sb_orthogonalized {
    sb_tensor rows, rotations; // `rotations` times the original matrix gives `rows`
    sb_tensor lengths;         // of the rows: [batch, rows]
} sb_orthogonalized;

// Copies the lower triangle of a square a to its upper one.
void sb_run_mirror(sb_call *call, sb_tensor a);
// Makes the rows of a orthogonal, and returns them sorted by length.
sb_orthogonalized sb_run_jacobi(sb_call *call, sb_tensor a, bool longest_first,
                                bool keeps_rotations);
