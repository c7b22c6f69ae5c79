// Factorisations and solves. docs/reference/numerics.md gives their orders.
//
// Operands may each have any float type. An op computes in float64, and rounds as it stores. All of
// its operands have the same leading dimensions, written "...". Pivots and failures are SB_INT32 or
// SB_INT64. A failure is 0, or the number from 1 of the first step that failed; it is optional.
#ifndef SAMEBITS_LINALG_H
#define SAMEBITS_LINALG_H

#include <samebits/tensor.h>

// Factors a[..., n, n] = lower lower^T, and reads only the lower triangle of a. A step fails if a
// is not positive definite.
SB_API sb_status sb_cholesky(sb_context *context, sb_tensor lower, sb_tensor failure, sb_tensor a);

// Factors a[..., m, n] into L U, after swapping each row k in order with the row pivots[..., k].
// `factors` has U, and L without its diagonal of ones. A step fails on a zero pivot.
SB_API sb_status sb_lu(sb_context *context, sb_tensor factors, sb_tensor pivots, sb_tensor failure,
                       sb_tensor a);
// Solves a x = b, or a^T x = b, from sb_lu's factors of a square a. b is [..., n, k].
SB_API sb_status sb_lu_solve(sb_context *context, sb_tensor x, sb_tensor factors, sb_tensor pivots,
                             sb_tensor b, bool is_transposed);
// Solves a x = b, with only one triangle of a[..., n, n].
SB_API sb_status sb_triangular_solve(sb_context *context, sb_tensor x, sb_tensor a, sb_tensor b,
                                     bool upper, bool unit_diagonal);

// Factors a[..., m, n] = Q R, in the form of LAPACK's geqrf: `factors` has R, and below it the
// reflectors whose product is Q. tau is [..., the smaller of m and n].
SB_API sb_status sb_qr(sb_context *context, sb_tensor factors, sb_tensor tau, sb_tensor a);
// Computes y = Q x, or Q^T x, for x[..., m, k]. It uses as many reflectors as tau has.
SB_API sb_status sb_apply_q(sb_context *context, sb_tensor y, sb_tensor factors, sb_tensor tau,
                            sb_tensor x, bool is_transposed);

// Finds the rising eigenvalues[..., n] of a[..., n, n], and optionally its eigenvectors as columns.
// It reads only the lower triangle.
SB_API sb_status sb_symmetric_eigen(sb_context *context, sb_tensor values, sb_tensor vectors,
                                    sb_tensor a);
// Factors a[..., m, n] = u diag(s) vt, with falling s[..., k], where k is the smaller of m and n. u
// is [..., m, k or m], and vt is [..., k or n, n]. Both are optional.
SB_API sb_status sb_svd(sb_context *context, sb_tensor u, sb_tensor s, sb_tensor vt, sb_tensor a);

// ---- Functions of matrices ----

// Computes the determinant[...] of the square matrix that sb_lu has factored. It also gives it as
// sign * exp(logarithm), which does not overflow. Each output is optional.
SB_API sb_status sb_determinant(sb_context *context, sb_tensor determinant, sb_tensor sign,
                                sb_tensor logarithm, sb_tensor factors, sb_tensor pivots);

// Computes the pseudo-inverse y[..., n, m] of a[..., m, n]. A singular value counts if it is above
// both the optional `absolute`, and `relative` times the largest. Those two broadcast to [...].
SB_API sb_status sb_pseudo_inverse(sb_context *context, sb_tensor y, sb_tensor a,
                                   sb_tensor relative, sb_tensor absolute);
// Finds the shortest x[..., n, k] that brings a x nearest to b[..., m, k], by the pseudo-inverse.
// The squared residuals[..., k], the integer ranks[...] and the singular values s are optional.
SB_API sb_status sb_least_squares(sb_context *context, sb_tensor x, sb_tensor residuals,
                                  sb_tensor ranks, sb_tensor s, sb_tensor a, sb_tensor b,
                                  sb_tensor relative);

// Factors a[..., m, n] = u h, where u has the shape of a and singular values of 1, and h[..., n, n]
// is symmetric.
SB_API sb_status sb_polar_decomposition(sb_context *context, sb_tensor u, sb_tensor h, sb_tensor a);
// Computes the square root of a symmetric a from its lower triangle. Eigenvalues below zero count
// as zero.
SB_API sb_status sb_symmetric_root(sb_context *context, sb_tensor y, sb_tensor a);
// This op synchronises with the device, as the norms of a decide how many matmuls it takes.
SB_API sb_status sb_matrix_exponential(sb_context *context, sb_tensor y, sb_tensor a);

#endif
