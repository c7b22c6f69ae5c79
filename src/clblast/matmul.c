// CLBlast's GEMM and GEMV routines.
#include "clblast/batches.h"
#include "clblast/operands.h"

// The routines fill this from their parameters of the same names.
typedef struct gemm {
    CLBlastLayout layout;
    CLBlastTranspose a_transpose, b_transpose;
    size_t m, n, k;
    cl_mem a_buffer, b_buffer, c_buffer;
    size_t a_ld, b_ld, c_ld;
} gemm;

#define GEMM                                                                                       \
    { layout, a_transpose, b_transpose, m, n, k, a_buffer, b_buffer, c_buffer, a_ld, b_ld, c_ld }

// Checks one entry of a batch, and writes its a, b and c to `matrices`.
static void check_entry(session *s, sb_tensor matrices[3], const gemm *g, size_t a_offset,
                        size_t b_offset, size_t c_offset) {
    sb_session_refuse(s, g->m == 0 || g->n == 0 || g->k == 0, CLBlastInvalidDimension);
    matrices[0] = sb_matrix_operand(s, MATRIX_AT(A, g->a_buffer, a_offset, g->a_ld), g->layout,
                                    g->a_transpose, g->m, g->k);
    matrices[1] = sb_matrix_operand(s, MATRIX_AT(B, g->b_buffer, b_offset, g->b_ld), g->layout,
                                    g->b_transpose, g->k, g->n);
    matrices[2] = sb_matrix_operand(s, MATRIX_AT(C, g->c_buffer, c_offset, g->c_ld), g->layout,
                                    CLBlastTransposeNo, g->m, g->n);
}

// The matrices are a, b and c, and the scalars are alpha and beta.
static sb_status multiply(sb_context *context, const sb_tensor *matrices,
                          const float *const *scalars) {
    return sb_gemm(context, matrices[2], *scalars[0], matrices[0], matrices[1], *scalars[1]);
}

SB_API CLBlastStatusCode CLBlastSgemmStridedBatched(
    CLBlastLayout layout, CLBlastTranspose a_transpose, CLBlastTranspose b_transpose, size_t m,
    size_t n, size_t k, float alpha, cl_mem a_buffer, size_t a_offset, size_t a_ld, size_t a_stride,
    cl_mem b_buffer, size_t b_offset, size_t b_ld, size_t b_stride, float beta, cl_mem c_buffer,
    size_t c_offset, size_t c_ld, size_t c_stride, size_t batch_count, cl_command_queue *queue,
    cl_event *event) {
    const gemm g = GEMM;
    session s = {0};
    sb_tensor first[3], later[3];
    sb_session_refuse(&s, batch_count == 0, CLBlastInvalidBatchCount);
    check_entry(&s, first, &g, a_offset, b_offset, c_offset);
    for (size_t i = 1; i < batch_count && s.status == CLBlastSuccess; i++)
        check_entry(&s, later, &g, a_offset + i * a_stride, b_offset + i * b_stride,
                    c_offset + i * c_stride);
    sb_session_begin(&s, queue);
    const int64_t count = (int64_t)batch_count;
    RUN(&s, sb_gemm, repeated(first[2], count, (int64_t)c_stride), alpha,
        repeated(first[0], count, (int64_t)a_stride), repeated(first[1], count, (int64_t)b_stride),
        beta);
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
    batch b = {batch_count, .offsets = {a_offsets, b_offsets, c_offsets},
               .scalars = {alphas, betas}, .needs_equal_scalars = true, .compute = multiply};
    sb_session_refuse(&s, batch_count == 0, CLBlastInvalidBatchCount);
    for (size_t i = 0; i < batch_count && s.status == CLBlastSuccess; i++)
        check_entry(&s, b.operands, &g, a_offsets[i], b_offsets[i], c_offsets[i]);
    sb_session_begin(&s, queue);
    sb_run_batch(&s, &b);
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

// Temporaries come from the context's pool, so the caller's buffer is never used.
SB_API CLBlastStatusCode CLBlastSgemmWithTempBuffer(
    CLBlastLayout layout, CLBlastTranspose a_transpose, CLBlastTranspose b_transpose, size_t m,
    size_t n, size_t k, float alpha, cl_mem a_buffer, size_t a_offset, size_t a_ld, cl_mem b_buffer,
    size_t b_offset, size_t b_ld, float beta, cl_mem c_buffer, size_t c_offset, size_t c_ld,
    cl_command_queue *queue, cl_event *event, cl_mem temp_buffer) {
    (void)temp_buffer;
    return CLBlastSgemm(layout, a_transpose, b_transpose, m, n, k, alpha, a_buffer, a_offset, a_ld,
                        b_buffer, b_offset, b_ld, beta, c_buffer, c_offset, c_ld, queue, event);
}

// The size is not zero, because programs pass it to clCreateBuffer, which refuses that.
SB_API CLBlastStatusCode CLBlastSGemmTempBufferSize(
    CLBlastLayout layout, CLBlastTranspose a_transpose, CLBlastTranspose b_transpose, size_t m,
    size_t n, size_t k, size_t a_offset, size_t a_ld, size_t b_offset, size_t b_ld, size_t c_offset,
    size_t c_ld, cl_command_queue *queue, size_t *temp_buffer_size) {
    (void)layout, (void)a_transpose, (void)b_transpose, (void)m, (void)n, (void)k, (void)queue;
    (void)a_offset, (void)a_ld, (void)b_offset, (void)b_ld, (void)c_offset, (void)c_ld;
    if (!temp_buffer_size)
        return CLBlastInvalidValue;
    *temp_buffer_size = sizeof(float);
    return CLBlastSuccess;
}

SB_API CLBlastStatusCode CLBlastSgemv(CLBlastLayout layout, CLBlastTranspose a_transpose, size_t m,
                                      size_t n, float alpha, cl_mem a_buffer, size_t a_offset,
                                      size_t a_ld, cl_mem x_buffer, size_t x_offset, size_t x_inc,
                                      float beta, cl_mem y_buffer, size_t y_offset, size_t y_inc,
                                      cl_command_queue *queue, cl_event *event) {
    session s = {0};
    const size_t rows = a_transpose == CLBlastTransposeNo ? m : n, columns = m + n - rows;
    const sb_tensor a = sb_matrix_operand(&s, MATRIX_A, layout, a_transpose, rows, columns);
    const sb_tensor x = sb_vector_operand(&s, VECTOR_X, columns);
    const sb_tensor y = sb_vector_operand(&s, VECTOR_Y, rows);
    sb_session_begin(&s, queue);
    RUN(&s, sb_gemm, as_column(y), alpha, a, as_column(x), beta);
    return sb_session_end(&s, event);
}
