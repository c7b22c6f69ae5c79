// CLBlast's routines that add products of rank 1, 2, k or 2k to a matrix, or to one triangle of it.
#include "clblast/scaling.h"
#include "clblast/triangles.h"

// An update adds alpha x y^T, and then alpha y x^T if it has two terms. With one term, y is x.
typedef struct update {
    float alpha;
    sb_tensor x, y;
    bool has_two_terms;
} update;

SB_API CLBlastStatusCode CLBlastSger(CLBlastLayout layout, size_t m, size_t n, float alpha,
                                     cl_mem x_buffer, size_t x_offset, size_t x_inc,
                                     cl_mem y_buffer, size_t y_offset, size_t y_inc,
                                     cl_mem a_buffer, size_t a_offset, size_t a_ld,
                                     cl_command_queue *queue, cl_event *event) {
    session s = {0};
    const sb_tensor a = sb_matrix_operand(&s, MATRIX_A, layout, CLBlastTransposeNo, m, n);
    const sb_tensor x = sb_vector_operand(&s, VECTOR_X, m), y = sb_vector_operand(&s, VECTOR_Y, n);
    sb_session_begin(&s, queue);
    if (!is_zero(alpha))
        RUN(&s, sb_add_product, a, a, as_column(x), y, alpha);
    return sb_session_end(&s, event);
}

// x and y are [n]. They are copied, as they often lie in the buffer of a, and an op cannot prove
// that they miss its blocks.
static void update_by_vectors(session *s, triangle_view a, update u) {
    if (is_zero(u.alpha))
        return;
    const sb_tensor x = as_column(sb_session_copy(s, u.x));
    const sb_tensor y = u.has_two_terms ? as_column(sb_session_copy(s, u.y)) : x;
    const triangle_cover cover = sb_cover_triangle(a);
    for (int i = 0; i < cover.count; i++) {
        const block_batch b = cover.batches[i];
        const sb_tensor blocks = sb_blocks_of(a.matrix, b);
        RUN(s, sb_add_product, blocks, blocks, sb_at_block_rows(x, b),
            sb_transpose(sb_at_block_columns(y, b), 1, 2), u.alpha);
        if (u.has_two_terms)
            RUN(s, sb_add_product, blocks, blocks, sb_at_block_rows(y, b),
                sb_transpose(sb_at_block_columns(x, b), 1, 2), u.alpha);
    }
}

static void update_packed(session *s, packed_triangle a, update u) {
    if (is_zero(u.alpha))
        return;
    const packed_indices at = sb_packed_indices(s, a);
    const sb_tensor x = sb_session_copy(s, a.is_reversed ? sb_flip(u.x, 0) : u.x);
    const sb_tensor y = sb_session_copy(s, a.is_reversed ? sb_flip(u.y, 0) : u.y);
    const sb_tensor left = sb_session_scratch_like(s, a.elements);
    const sb_tensor right = sb_session_scratch_like(s, a.elements);
    for (int term = 0; term <= u.has_two_terms; term++) {
        RUN(s, sb_index, left, term == 0 ? x : y, &at.rows, 1, 0);
        RUN(s, sb_index, right, term == 0 ? y : x, &at.columns, 1, 0);
        RUN(s, sb_add_product, a.elements, a.elements, left, right, u.alpha);
    }
}

// x and y are [n, k]. The whole product goes to a temporary, and only the triangle is copied back.
static void update_by_matrices(session *s, triangle_view c, update u, float beta) {
    const sb_tensor whole =
        is_zero(beta) ? sb_session_scratch_like(s, c.matrix) : sb_session_copy(s, c.matrix);
    gemm_or_scale(s, whole, u.alpha, u.x, transposed(u.y), beta);
    if (u.has_two_terms && !is_zero(u.alpha))
        RUN(s, sb_gemm, whole, u.alpha, u.y, transposed(u.x), 1);
    const triangle_cover cover = sb_cover_triangle(c);
    for (int i = 0; i < cover.count; i++)
        RUN(s, sb_copy, sb_blocks_of(c.matrix, cover.batches[i]),
            sb_blocks_of(whole, cover.batches[i]));
}

SB_API CLBlastStatusCode CLBlastSsyr(CLBlastLayout layout, CLBlastTriangle triangle, size_t n,
                                     float alpha, cl_mem x_buffer, size_t x_offset, size_t x_inc,
                                     cl_mem a_buffer, size_t a_offset, size_t a_ld,
                                     cl_command_queue *queue, cl_event *event) {
    session s = {0};
    const triangle_view a = sb_triangle_operand(&s, MATRIX_A, layout, triangle, n);
    const sb_tensor x = sb_vector_operand(&s, VECTOR_X, n);
    sb_session_begin(&s, queue);
    update_by_vectors(&s, a, (update){alpha, x, x});
    return sb_session_end(&s, event);
}

SB_API CLBlastStatusCode CLBlastSsyr2(CLBlastLayout layout, CLBlastTriangle triangle, size_t n,
                                      float alpha, cl_mem x_buffer, size_t x_offset, size_t x_inc,
                                      cl_mem y_buffer, size_t y_offset, size_t y_inc,
                                      cl_mem a_buffer, size_t a_offset, size_t a_ld,
                                      cl_command_queue *queue, cl_event *event) {
    session s = {0};
    const triangle_view a = sb_triangle_operand(&s, MATRIX_A, layout, triangle, n);
    const sb_tensor x = sb_vector_operand(&s, VECTOR_X, n), y = sb_vector_operand(&s, VECTOR_Y, n);
    sb_session_begin(&s, queue);
    update_by_vectors(&s, a, (update){alpha, x, y, .has_two_terms = true});
    return sb_session_end(&s, event);
}

SB_API CLBlastStatusCode CLBlastSspr(CLBlastLayout layout, CLBlastTriangle triangle, size_t n,
                                     float alpha, cl_mem x_buffer, size_t x_offset, size_t x_inc,
                                     cl_mem ap_buffer, size_t ap_offset, cl_command_queue *queue,
                                     cl_event *event) {
    session s = {0};
    const packed_triangle a = sb_packed_operand(&s, PACKED_A, layout, triangle, n);
    const sb_tensor x = sb_vector_operand(&s, VECTOR_X, n);
    sb_session_begin(&s, queue);
    update_packed(&s, a, (update){alpha, x, x});
    return sb_session_end(&s, event);
}

SB_API CLBlastStatusCode CLBlastSspr2(CLBlastLayout layout, CLBlastTriangle triangle, size_t n,
                                      float alpha, cl_mem x_buffer, size_t x_offset, size_t x_inc,
                                      cl_mem y_buffer, size_t y_offset, size_t y_inc,
                                      cl_mem ap_buffer, size_t ap_offset, cl_command_queue *queue,
                                      cl_event *event) {
    session s = {0};
    const packed_triangle a = sb_packed_operand(&s, PACKED_A, layout, triangle, n);
    const sb_tensor x = sb_vector_operand(&s, VECTOR_X, n), y = sb_vector_operand(&s, VECTOR_Y, n);
    sb_session_begin(&s, queue);
    update_packed(&s, a, (update){alpha, x, y, .has_two_terms = true});
    return sb_session_end(&s, event);
}

SB_API CLBlastStatusCode CLBlastSsyrk(CLBlastLayout layout, CLBlastTriangle triangle,
                                      CLBlastTranspose a_transpose, size_t n, size_t k, float alpha,
                                      cl_mem a_buffer, size_t a_offset, size_t a_ld, float beta,
                                      cl_mem c_buffer, size_t c_offset, size_t c_ld,
                                      cl_command_queue *queue, cl_event *event) {
    session s = {0};
    const sb_tensor a = sb_matrix_operand(&s, MATRIX_A, layout, a_transpose, n, k);
    const triangle_view c = sb_triangle_operand(&s, MATRIX_C, layout, triangle, n);
    sb_session_begin(&s, queue);
    update_by_matrices(&s, c, (update){alpha, a, a}, beta);
    return sb_session_end(&s, event);
}

SB_API CLBlastStatusCode CLBlastSsyr2k(CLBlastLayout layout, CLBlastTriangle triangle,
                                       CLBlastTranspose ab_transpose, size_t n, size_t k,
                                       float alpha, cl_mem a_buffer, size_t a_offset, size_t a_ld,
                                       cl_mem b_buffer, size_t b_offset, size_t b_ld, float beta,
                                       cl_mem c_buffer, size_t c_offset, size_t c_ld,
                                       cl_command_queue *queue, cl_event *event) {
    session s = {0};
    const sb_tensor a = sb_matrix_operand(&s, MATRIX_A, layout, ab_transpose, n, k);
    const sb_tensor b = sb_matrix_operand(&s, MATRIX_B, layout, ab_transpose, n, k);
    const triangle_view c = sb_triangle_operand(&s, MATRIX_C, layout, triangle, n);
    sb_session_begin(&s, queue);
    update_by_matrices(&s, c, (update){alpha, a, b, .has_two_terms = true}, beta);
    return sb_session_end(&s, event);
}
