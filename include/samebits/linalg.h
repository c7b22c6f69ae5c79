// Declares factorisations, solves and functions of matrices.
//
// Operands may each have any float type. An op computes in float64, and rounds as it stores. All of
// its operands have the same leading dimensions, written "...". Pivots and failures are SB_INT32 or
// SB_INT64. A failure is 0, or the number from 1 of the first step that failed; it is optional.
//
// A side has at most 2^24 elements. Nothing is rescaled, so elements above about 1e154 overflow.
// The formulas use the notation of docs/reference/numerics.md.
#ifndef SAMEBITS_LINALG_H
#define SAMEBITS_LINALG_H

#include <samebits/tensor.h>

// ---- Factorisations ----
// In these ops, adding a multiple of one row or column to another is one fma for each element. An
// inner product takes term j into chain j mod 8 with fma, and then adds the eight chains pairwise.

// Factors a[..., n, n] = lower lower^T, and reads only the lower triangle of a. A step fails if a
// is not positive definite.
//
// Step k adds -(a[i, k] / a[k, k]) times column k to each later column i. Column k is then divided
// by the square root of its diagonal element, and that root becomes the new diagonal element.
SB_API sb_status sb_cholesky(sb_context *context, sb_tensor lower, sb_tensor failure, sb_tensor a);

// Factors a[..., m, n] into L U, after swapping each row k in order with the row pivots[..., k].
// `factors` has U, and L without its diagonal of ones. A step fails on a zero pivot.
//
// The pivot of step k is the first element of the largest magnitude in the rest of column k. The
// step then adds -(a[i, k] / pivot) times the pivot's row to each later row i.
SB_API sb_status sb_lu(sb_context *context, sb_tensor factors, sb_tensor pivots, sb_tensor failure,
                       sb_tensor a);

// Solves a x = b, or a^T x = b, from sb_lu's factors of a square a. b is [..., n, k]. It makes two
// triangular solves.
SB_API sb_status sb_lu_solve(sb_context *context, sb_tensor x, sb_tensor factors, sb_tensor pivots,
                             sb_tensor b, bool is_transposed);

// Solves a x = b, with only one triangle of a[..., n, n]. Each unknown starts from its element of
// b, subtracts the terms of the known ones by fma in the order in which they were found, and is
// then divided by the diagonal.
SB_API sb_status sb_triangular_solve(sb_context *context, sb_tensor x, sb_tensor a, sb_tensor b,
                                     bool upper, bool unit_diagonal);

// Factors a[..., m, n] = Q R, in the form of LAPACK's geqrf: `factors` has R, and below it the
// reflectors whose product is Q. tau is [..., the smaller of m and n]. The op applies a Householder
// reflection for each column in turn, with LAPACK's signs.
SB_API sb_status sb_qr(sb_context *context, sb_tensor factors, sb_tensor tau, sb_tensor a);
// Computes y = Q x, or Q^T x, for x[..., m, k]. It uses as many reflectors as tau has.
SB_API sb_status sb_apply_q(sb_context *context, sb_tensor y, sb_tensor factors, sb_tensor tau,
                            sb_tensor x, bool is_transposed);

// ---- Eigenvalues and singular values ----
// Both ops use the one-sided Jacobi method, which rotates pairs of vectors until all are
// orthogonal. Their inner products are those of the factorisations. A sweep visits each pair once,
// as in a round-robin tournament, and leaves a pair alone if the cosine between them is at most
// 2^-50. The method ends after a sweep without a rotation, or after 40 sweeps.
//
// It does many times the work of LAPACK's QR iteration, and is slower on large matrices. But the
// pairs of a round are independent, which suits a GPU and a fixed order.

// Finds the eigenvalues[..., n] of a[..., n, n] in increasing order, and optionally its
// eigenvectors as columns. It reads only the lower triangle. The op first adds twice the Frobenius
// norm to the diagonal, and subtracts it from the results. The error of every eigenvalue is
// therefore relative to that norm.
SB_API sb_status sb_symmetric_eigen(sb_context *context, sb_tensor values, sb_tensor vectors,
                                    sb_tensor a);

// Factors a[..., m, n] = u diag(s) vt, with s[..., k] in decreasing order, where k is the smaller
// of m and n. u is [..., m, k or m], and vt is [..., k or n, n]. Both are optional. The op rotates
// the vectors along the longer side. Their lengths are the singular values, and their QR
// factorisation gives that side's basis.
SB_API sb_status sb_svd(sb_context *context, sb_tensor u, sb_tensor s, sb_tensor vt, sb_tensor a);

// ---- Functions of matrices ----
// In these formulas, u, s and v come from sb_svd, and matrices are multiplied as in sb_matmul. A
// diagonal matrix between two others first scales the one on its right.

// Computes the determinant[...] of the square matrix that sb_lu has factored. It also gives it as
// sign * exp(logarithm), which does not overflow. Each output is optional.
//
// The terms are the diagonal of U, each negated if its row was swapped. The three outputs are the
// pairwise product of the terms, the pairwise product of their signs, and sum(log(abs(terms))).
SB_API sb_status sb_determinant(sb_context *context, sb_tensor determinant, sb_tensor sign,
                                sb_tensor logarithm, sb_tensor factors, sb_tensor pivots);

// Computes the pseudo-inverse y[..., n, m] of a[..., m, n], as v diag(1 / s) u^T. A singular value
// counts if it is above both the optional `absolute`, and `relative` times the largest. Those two
// broadcast to [...]. A singular value that does not count has +0 in place of 1 / s.
SB_API sb_status sb_pseudo_inverse(sb_context *context, sb_tensor y, sb_tensor a,
                                   sb_tensor relative, sb_tensor absolute);

// Finds the shortest x[..., n, k] that brings a x nearest to b[..., m, k], as the pseudo-inverse
// times b. The residuals[..., k], the integer ranks[...] and the singular values s are optional. A
// residual is the sum of the squares of a x - b, taken before x is rounded to its type.
SB_API sb_status sb_least_squares(sb_context *context, sb_tensor x, sb_tensor residuals,
                                  sb_tensor ranks, sb_tensor s, sb_tensor a, sb_tensor b,
                                  sb_tensor relative);

// Factors a[..., m, n] = u h, where u has the shape of a and singular values of 1, and h[..., n, n]
// is symmetric. In terms of the SVD, the two factors are u v^T and v diag(s) v^T.
SB_API sb_status sb_polar_decomposition(sb_context *context, sb_tensor u, sb_tensor h, sb_tensor a);

// Computes the square root of a symmetric a from its lower triangle. With the eigenvectors q from
// sb_symmetric_eigen, it is q diag(sqrt(relu(eigenvalues))) q^T, so negative eigenvalues count as
// zero.
SB_API sb_status sb_symmetric_root(sb_context *context, sb_tensor y, sb_tensor a);

// Computes the exponential by scaling and squaring. The op synchronises with the device, because
// the norm of a decides how many matrix multiplications it takes.
//
// That norm is the largest column sum of abs(a). If it is finite and above 1, a is halved
// ceil(log2(norm)) times. Starting from the identity I, the op sets y = a y / k + I for each k from
// 18 down to 1. It then squares y as often as a was halved.
SB_API sb_status sb_matrix_exponential(sb_context *context, sb_tensor y, sb_tensor a);

#endif
