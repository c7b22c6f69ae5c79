// CLBlast's routines that multiply by a triangular matrix or by its inverse.
#include "clblast/scaling.h"
#include "clblast/triangles.h"

// A solve finds this many rows at a time. The number decides the result's bits.
enum { SOLVE_ROWS = 128 };

// Returns a new tensor with the product of b[n, k] and a, or of b and the inverse of a.
typedef sb_tensor triangular_op(session *s, triangle_view a, bool has_unit_diagonal, sb_tensor b);

// The other triangle is left out, and not taken as zeros, which would turn an infinity in b into
// NaN.
static sb_tensor multiply(session *s, triangle_view a, bool has_unit_diagonal, sb_tensor b) {
    const triangle_cover cover = sb_cover_triangle(a);
    const sb_tensor product = sb_session_scratch_like(s, b);
    if (has_unit_diagonal)
        RUN(s, sb_copy, product, b);
    else
        RUN(s, sb_multiply, product, sb_select(sb_blocks_of(a.matrix, cover.batches[0]), 2, 0), b);
    for (int i = 1; i < cover.count; i++) {
        const block_batch blocks = cover.batches[i];
        RUN(s, sb_gemm, sb_at_block_rows(product, blocks), 1, sb_blocks_of(a.matrix, blocks),
            sb_at_block_columns(b, blocks), 1);
    }
    return product;
}

// sb_triangular_solve computes in float64, so it gets only the blocks on the diagonal.
static sb_tensor solve(session *s, triangle_view a, bool has_unit_diagonal, sb_tensor b) {
    const int64_t n = b.shape[0];
    const sb_tensor x = sb_session_scratch_like(s, b), remainder = sb_session_copy(s, b);
    for (int64_t known = 0; known < n; known += SOLVE_ROWS) {
        const int64_t count = n - known < SOLVE_ROWS ? n - known : SOLVE_ROWS;
        const int64_t first = a.is_upper ? n - known - count : known;
        const int64_t first_known = a.is_upper ? n - known : 0;
        const sb_tensor rows = sb_slice(a.matrix, 0, first, count);
        const sb_tensor right_side = sb_slice(remainder, 0, first, count);
        if (known > 0)
            RUN(s, sb_gemm, right_side, -1, sb_slice(rows, 1, first_known, known),
                sb_slice(x, 0, first_known, known), 1);
        RUN(s, sb_triangular_solve, sb_slice(x, 0, first, count), sb_slice(rows, 1, first, count),
            right_side, a.is_upper, has_unit_diagonal);
    }
    return x;
}

// Replaces b[n, k] by alpha times the op's result.
static void apply(session *s, triangular_op *op, triangle_view a, CLBlastTranspose transpose,
                  CLBlastDiagonal diagonal, float alpha, sb_tensor b) {
    if (transpose != CLBlastTransposeNo)
        a = transposed_triangle(a);
    scale_or_clear(s, b, op(s, a, diagonal == CLBlastDiagonalUnit, b), alpha);
}

// Each of these macros defines a multiplication or a solve, which have the same parameters.

#define DEFINE_FOR_VECTOR(routine, op)                                                             \
    SB_API CLBlastStatusCode routine(CLBlastLayout layout, CLBlastTriangle triangle,               \
                                     CLBlastTranspose a_transpose, CLBlastDiagonal diagonal,       \
                                     size_t n, cl_mem a_buffer, size_t a_offset, size_t a_ld,      \
                                     cl_mem x_buffer, size_t x_offset, size_t x_inc,               \
                                     cl_command_queue *queue, cl_event *event) {                   \
        session s = {0};                                                                           \
        const triangle_view a = sb_triangle_operand(&s, MATRIX_A, layout, triangle, n);            \
        const sb_tensor x = sb_vector_operand(&s, VECTOR_X, n);                                    \
        sb_session_begin(&s, queue);                                                               \
        apply(&s, op, a, a_transpose, diagonal, 1, as_column(x));                                  \
        return sb_session_end(&s, event);                                                          \
    }

#define DEFINE_FOR_PACKED(routine, op)                                                             \
    SB_API CLBlastStatusCode routine(                                                              \
        CLBlastLayout layout, CLBlastTriangle triangle, CLBlastTranspose a_transpose,              \
        CLBlastDiagonal diagonal, size_t n, cl_mem ap_buffer, size_t ap_offset, cl_mem x_buffer,   \
        size_t x_offset, size_t x_inc, cl_command_queue *queue, cl_event *event) {                 \
        session s = {0};                                                                           \
        const packed_triangle a = sb_packed_operand(&s, PACKED_A, layout, triangle, n);            \
        const sb_tensor x = sb_vector_operand(&s, VECTOR_X, n);                                    \
        sb_session_begin(&s, queue);                                                               \
        apply(&s, op, sb_unpack(&s, a), a_transpose, diagonal, 1, as_column(x));                   \
        return sb_session_end(&s, event);                                                          \
    }

// With a on the right, b a is the transpose of a^T b^T.
#define DEFINE_FOR_MATRIX(routine, op)                                                             \
    SB_API CLBlastStatusCode routine(                                                              \
        CLBlastLayout layout, CLBlastSide side, CLBlastTriangle triangle,                          \
        CLBlastTranspose a_transpose, CLBlastDiagonal diagonal, size_t m, size_t n, float alpha,   \
        cl_mem a_buffer, size_t a_offset, size_t a_ld, cl_mem b_buffer, size_t b_offset,           \
        size_t b_ld, cl_command_queue *queue, cl_event *event) {                                   \
        session s = {0};                                                                           \
        const bool is_left = side == CLBlastSideLeft;                                              \
        sb_session_refuse(&s, m == 0 || n == 0, CLBlastInvalidDimension);                          \
        const triangle_view a =                                                                    \
            sb_triangle_operand(&s, MATRIX_A, layout, triangle, is_left ? m : n);                  \
        const sb_tensor b = sb_matrix_operand(&s, MATRIX_B, layout, CLBlastTransposeNo, m, n);     \
        sb_session_begin(&s, queue);                                                               \
        apply(&s, op, is_left ? a : transposed_triangle(a), a_transpose, diagonal, alpha,          \
              is_left ? b : transposed(b));                                                        \
        return sb_session_end(&s, event);                                                          \
    }

DEFINE_FOR_VECTOR(CLBlastStrmv, multiply)
DEFINE_FOR_VECTOR(CLBlastStrsv, solve)
DEFINE_FOR_PACKED(CLBlastStpmv, multiply)
DEFINE_FOR_PACKED(CLBlastStpsv, solve)
DEFINE_FOR_MATRIX(CLBlastStrmm, multiply)
DEFINE_FOR_MATRIX(CLBlastStrsm, solve)
