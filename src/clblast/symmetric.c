// CLBlast's routines that multiply by a symmetric matrix. They have the bits of GEMM on the whole
// matrix.
#include "clblast/scaling.h"
#include "clblast/triangles.h"

// Returns the whole matrix.
static sb_tensor mirrored(session *s, triangle_view a) {
    if (a.matrix.strides[0] < a.matrix.strides[1])
        a = transposed_triangle(a);
    const int64_t n = a.matrix.shape[0];
    // Element [i, j] of the mask is flags[n - 1 - i + j], which says whether j > i.
    const sb_tensor flags = sb_session_scratch(s, SB_BOOL, SB_SHAPE(2 * n - 1));
    RUN(s, sb_fill_int64, sb_slice(flags, 0, 0, n), 0);
    RUN(s, sb_fill_int64, sb_slice(flags, 0, n, n - 1), 1);
    const sb_tensor is_above = sb_flip(sliding_windows(flags, n), 0);
    const sb_tensor whole = sb_session_scratch_like(s, a.matrix);
    RUN(s, sb_copy, whole, transposed(a.matrix));
    RUN(s, sb_where, whole, is_above, a.is_upper ? a.matrix : whole, a.is_upper ? whole : a.matrix);
    return whole;
}

SB_API CLBlastStatusCode CLBlastSsymv(CLBlastLayout layout, CLBlastTriangle triangle, size_t n,
                                      float alpha, cl_mem a_buffer, size_t a_offset, size_t a_ld,
                                      cl_mem x_buffer, size_t x_offset, size_t x_inc, float beta,
                                      cl_mem y_buffer, size_t y_offset, size_t y_inc,
                                      cl_command_queue *queue, cl_event *event) {
    session s = {0};
    const triangle_view a = sb_triangle_operand(&s, MATRIX_A, layout, triangle, n);
    const sb_tensor x = sb_vector_operand(&s, VECTOR_X, n), y = sb_vector_operand(&s, VECTOR_Y, n);
    sb_session_begin(&s, queue);
    gemm_or_scale(&s, as_column(y), alpha, mirrored(&s, a), as_column(x), beta);
    return sb_session_end(&s, event);
}

SB_API CLBlastStatusCode CLBlastSspmv(CLBlastLayout layout, CLBlastTriangle triangle, size_t n,
                                      float alpha, cl_mem ap_buffer, size_t ap_offset,
                                      cl_mem x_buffer, size_t x_offset, size_t x_inc, float beta,
                                      cl_mem y_buffer, size_t y_offset, size_t y_inc,
                                      cl_command_queue *queue, cl_event *event) {
    session s = {0};
    const packed_triangle a = sb_packed_operand(&s, PACKED_A, layout, triangle, n);
    const sb_tensor x = sb_vector_operand(&s, VECTOR_X, n), y = sb_vector_operand(&s, VECTOR_Y, n);
    sb_session_begin(&s, queue);
    gemm_or_scale(&s, as_column(y), alpha, mirrored(&s, sb_unpack(&s, a)), as_column(x), beta);
    return sb_session_end(&s, event);
}

SB_API CLBlastStatusCode CLBlastSsymm(CLBlastLayout layout, CLBlastSide side,
                                      CLBlastTriangle triangle, size_t m, size_t n, float alpha,
                                      cl_mem a_buffer, size_t a_offset, size_t a_ld,
                                      cl_mem b_buffer, size_t b_offset, size_t b_ld, float beta,
                                      cl_mem c_buffer, size_t c_offset, size_t c_ld,
                                      cl_command_queue *queue, cl_event *event) {
    session s = {0};
    const bool is_left = side == CLBlastSideLeft;
    sb_session_refuse(&s, m == 0 || n == 0, CLBlastInvalidDimension);
    const triangle_view a = sb_triangle_operand(&s, MATRIX_A, layout, triangle, is_left ? m : n);
    const sb_tensor b = sb_matrix_operand(&s, MATRIX_B, layout, CLBlastTransposeNo, m, n);
    const sb_tensor c = sb_matrix_operand(&s, MATRIX_C, layout, CLBlastTransposeNo, m, n);
    sb_session_begin(&s, queue);
    const sb_tensor whole = mirrored(&s, a);
    gemm_or_scale(&s, c, alpha, is_left ? whole : b, is_left ? b : whole, beta);
    return sb_session_end(&s, event);
}
