// CLBlast's float32 GEMM and GEMV routines, in samebits' order.
#include "clblast/session.h"

// The routines fill this from their parameters of the same names.
typedef struct gemm {
    CLBlastLayout layout;
    CLBlastTranspose a_transpose, b_transpose;
    size_t m, n, k;
    cl_mem a_buffer, b_buffer, c_buffer;
    size_t a_ld, b_ld, c_ld;
} gemm;

typedef struct matrices {
    sb_tensor a, b, c;
} matrices;

// Returns an operand as [rows, columns], however it is stored.
static sb_tensor matrix_operand(session *s, operand_codes codes, CLBlastLayout layout,
                                CLBlastTranspose transpose, cl_mem buffer, size_t offset,
                                size_t rows, size_t columns, size_t ld) {
    if ((layout == CLBlastLayoutRowMajor) == (transpose == CLBlastTransposeNo))
        return sb_session_matrix(s, codes, buffer, offset, rows, columns, ld);
    return sb_transpose(sb_session_matrix(s, codes, buffer, offset, columns, rows, ld), 0, 1);
}

static matrices matrices_at(session *s, const gemm *g, size_t a_offset, size_t b_offset,
                            size_t c_offset) {
    sb_session_refuse(s, g->m == 0 || g->n == 0 || g->k == 0, CLBlastInvalidDimension);
    matrices x;
    x.a = matrix_operand(s, MATRIX_CODES(A), g->layout, g->a_transpose, g->a_buffer, a_offset, g->m,
                         g->k, g->a_ld);
    x.b = matrix_operand(s, MATRIX_CODES(B), g->layout, g->b_transpose, g->b_buffer, b_offset, g->k,
                         g->n, g->b_ld);
    x.c = matrix_operand(s, MATRIX_CODES(C), g->layout, CLBlastTransposeNo, g->c_buffer, c_offset,
                         g->m, g->n, g->c_ld);
    return x;
}

static sb_tensor batched(sb_tensor x, size_t count, size_t stride) {
    x = sb_insert_axis(x, 0);
    x.shape[0] = (int64_t)count;
    x.strides[0] = count > 1 ? (int64_t)stride : 0;
    return x;
}

#define GEMM                                                                                       \
    { layout, a_transpose, b_transpose, m, n, k, a_buffer, b_buffer, c_buffer, a_ld, b_ld, c_ld }

SB_API CLBlastStatusCode CLBlastSgemmStridedBatched(
    CLBlastLayout layout, CLBlastTranspose a_transpose, CLBlastTranspose b_transpose, size_t m,
    size_t n, size_t k, float alpha, cl_mem a_buffer, size_t a_offset, size_t a_ld, size_t a_stride,
    cl_mem b_buffer, size_t b_offset, size_t b_ld, size_t b_stride, float beta, cl_mem c_buffer,
    size_t c_offset, size_t c_ld, size_t c_stride, size_t batch_count, cl_command_queue *queue,
    cl_event *event) {
    const gemm g = GEMM;
    session s = {0};
    sb_session_refuse(&s, batch_count == 0, CLBlastInvalidBatchCount);
    matrices x = matrices_at(&s, &g, a_offset, b_offset, c_offset);
    for (size_t i = 1; i < batch_count && s.status == CLBlastSuccess; i++)
        matrices_at(&s, &g, a_offset + i * a_stride, b_offset + i * b_stride,
                    c_offset + i * c_stride);
    sb_session_begin(&s, queue);
    sb_session_note(&s, sb_gemm(s.context, batched(x.c, batch_count, c_stride), alpha,
                                batched(x.a, batch_count, a_stride),
                                batched(x.b, batch_count, b_stride), beta));
    return sb_session_end(&s, event);
}

SB_API CLBlastStatusCode CLBlastSgemmBatched(
    CLBlastLayout layout, CLBlastTranspose a_transpose, CLBlastTranspose b_transpose, size_t m,
    size_t n, size_t k, const float *alphas, cl_mem a_buffer, const size_t *a_offsets, size_t a_ld,
    cl_mem b_buffer, const size_t *b_offsets, size_t b_ld, const float *betas, cl_mem c_buffer,
    const size_t *c_offsets, size_t c_ld, size_t batch_count, cl_command_queue *queue,
    cl_event *event) {
    const gemm g = GEMM;
    session s = {0};
    sb_session_refuse(&s, batch_count == 0, CLBlastInvalidBatchCount);
    for (size_t i = 0; i < batch_count; i++)
        matrices_at(&s, &g, a_offsets[i], b_offsets[i], c_offsets[i]);
    sb_session_begin(&s, queue);
    for (size_t i = 0; i < batch_count && s.context; i++) {
        matrices x = matrices_at(&s, &g, a_offsets[i], b_offsets[i], c_offsets[i]);
        sb_session_note(&s, sb_gemm(s.context, x.c, alphas[i], x.a, x.b, betas[i]));
    }
    return sb_session_end(&s, event);
}

SB_API CLBlastStatusCode CLBlastSgemm(CLBlastLayout layout, CLBlastTranspose a_transpose,
                                      CLBlastTranspose b_transpose, size_t m, size_t n, size_t k,
                                      float alpha, cl_mem a_buffer, size_t a_offset, size_t a_ld,
                                      cl_mem b_buffer, size_t b_offset, size_t b_ld, float beta,
                                      cl_mem c_buffer, size_t c_offset, size_t c_ld,
                                      cl_command_queue *queue, cl_event *event) {
    return CLBlastSgemmBatched(layout, a_transpose, b_transpose, m, n, k, &alpha, a_buffer,
                               &a_offset, a_ld, b_buffer, &b_offset, b_ld, &beta, c_buffer,
                               &c_offset, c_ld, 1, queue, event);
}

SB_API CLBlastStatusCode CLBlastSgemv(CLBlastLayout layout, CLBlastTranspose a_transpose, size_t m,
                                      size_t n, float alpha, cl_mem a_buffer, size_t a_offset,
                                      size_t a_ld, cl_mem x_buffer, size_t x_offset, size_t x_inc,
                                      float beta, cl_mem y_buffer, size_t y_offset, size_t y_inc,
                                      cl_command_queue *queue, cl_event *event) {
    session s = {0};
    sb_session_refuse(&s, m == 0 || n == 0, CLBlastInvalidDimension);
    size_t rows = a_transpose == CLBlastTransposeNo ? m : n, columns = m + n - rows;
    sb_tensor a = matrix_operand(&s, MATRIX_CODES(A), layout, a_transpose, a_buffer, a_offset, rows,
                                 columns, a_ld);
    sb_tensor x = sb_session_matrix(&s, VECTOR_CODES(X), x_buffer, x_offset, columns, 1, x_inc);
    sb_tensor y = sb_session_matrix(&s, VECTOR_CODES(Y), y_buffer, y_offset, rows, 1, y_inc);
    sb_session_begin(&s, queue);
    sb_session_note(&s, sb_gemm(s.context, y, alpha, a, x, beta));
    return sb_session_end(&s, event);
}
