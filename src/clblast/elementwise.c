// CLBlast's routines that work element by element.
#include "clblast/batches.h"
#include "clblast/operands.h"

SB_API CLBlastStatusCode CLBlastScopy(size_t n, cl_mem x_buffer, size_t x_offset, size_t x_inc,
                                      cl_mem y_buffer, size_t y_offset, size_t y_inc,
                                      cl_command_queue *queue, cl_event *event) {
    session s = {0};
    const sb_tensor x = sb_vector_operand(&s, VECTOR_X, n), y = sb_vector_operand(&s, VECTOR_Y, n);
    sb_session_begin(&s, queue);
    RUN(&s, sb_copy, y, x);
    return sb_session_end(&s, event);
}

SB_API CLBlastStatusCode CLBlastSswap(size_t n, cl_mem x_buffer, size_t x_offset, size_t x_inc,
                                      cl_mem y_buffer, size_t y_offset, size_t y_inc,
                                      cl_command_queue *queue, cl_event *event) {
    session s = {0};
    const sb_tensor x = sb_vector_operand(&s, VECTOR_X, n), y = sb_vector_operand(&s, VECTOR_Y, n);
    sb_session_begin(&s, queue);
    const sb_tensor old_x = sb_session_copy(&s, x);
    RUN(&s, sb_copy, x, y);
    RUN(&s, sb_copy, y, old_x);
    return sb_session_end(&s, event);
}

SB_API CLBlastStatusCode CLBlastSscal(size_t n, float alpha, cl_mem x_buffer, size_t x_offset,
                                      size_t x_inc, cl_command_queue *queue, cl_event *event) {
    session s = {0};
    const sb_tensor x = sb_vector_operand(&s, VECTOR_X, n);
    sb_session_begin(&s, queue);
    RUN(&s, sb_scale, x, x, alpha);
    return sb_session_end(&s, event);
}

SB_API CLBlastStatusCode CLBlastSomatcopy(CLBlastLayout layout, CLBlastTranspose a_transpose,
                                          size_t m, size_t n, float alpha, cl_mem a_buffer,
                                          size_t a_offset, size_t a_ld, cl_mem b_buffer,
                                          size_t b_offset, size_t b_ld, cl_command_queue *queue,
                                          cl_event *event) {
    session s = {0};
    const sb_tensor a = sb_matrix_operand(&s, MATRIX_A, layout, CLBlastTransposeNo, m, n);
    const sb_tensor b = sb_matrix_operand(&s, MATRIX_B, layout, a_transpose, m, n);
    sb_session_begin(&s, queue);
    // Only a copy has a kernel that transposes in tiles, which is worth a second pass.
    const bool transposes = a_transpose != CLBlastTransposeNo;
    if (transposes)
        RUN(&s, sb_copy, b, a);
    RUN(&s, sb_scale, b, transposes ? b : a, alpha);
    return sb_session_end(&s, event);
}

// The operands are x[count, n] and y[count, n], and the scalars are alpha[count].
static sb_status axpy(sb_context *context, const sb_tensor *operands, const float *const *scalars) {
    const sb_tensor x = operands[0], y = operands[1];
    const int64_t count = y.shape[0];
    sb_tensor alpha = SB_NONE;
    sb_status status = sb_tensor_create(context, &alpha, SB_FLOAT32, SB_SHAPE(count, 1));
    if (status == SB_OK)
        status = count == 1 ? sb_fill(context, alpha, *scalars[0])
                            : sb_write(context, alpha, scalars[0], (size_t)count * sizeof(float));
    if (status == SB_OK)
        status = sb_fma(context, y, alpha, x, y);
    sb_tensor_release(context, &alpha);
    return status;
}

SB_API CLBlastStatusCode CLBlastSaxpyBatched(size_t n, const float *alphas, cl_mem x_buffer,
                                             const size_t *x_offsets, size_t x_inc, cl_mem y_buffer,
                                             const size_t *y_offsets, size_t y_inc,
                                             size_t batch_count, cl_command_queue *queue,
                                             cl_event *event) {
    session s = {0};
    batch b = {batch_count, .offsets = {x_offsets, y_offsets}, .scalars = {alphas},
               .compute = axpy};
    sb_session_refuse(&s, batch_count == 0, CLBlastInvalidBatchCount);
    for (size_t i = 0; i < batch_count && s.status == CLBlastSuccess; i++) {
        b.operands[0] = sb_vector_operand(&s, VECTOR_AT(X, x_buffer, x_offsets[i], x_inc), n);
        b.operands[1] = sb_vector_operand(&s, VECTOR_AT(Y, y_buffer, y_offsets[i], y_inc), n);
    }
    sb_session_begin(&s, queue);
    sb_run_batch(&s, &b);
    return sb_session_end(&s, event);
}

SB_API CLBlastStatusCode CLBlastSaxpy(size_t n, float alpha, cl_mem x_buffer, size_t x_offset,
                                      size_t x_inc, cl_mem y_buffer, size_t y_offset, size_t y_inc,
                                      cl_command_queue *queue, cl_event *event) {
    return CLBlastSaxpyBatched(n, &alpha, x_buffer, &x_offset, x_inc, y_buffer, &y_offset, y_inc, 1,
                               queue, event);
}

SB_API CLBlastStatusCode CLBlastShad(size_t n, float alpha, cl_mem x_buffer, size_t x_offset,
                                     size_t x_inc, cl_mem y_buffer, size_t y_offset, size_t y_inc,
                                     float beta, cl_mem z_buffer, size_t z_offset, size_t z_inc,
                                     cl_command_queue *queue, cl_event *event) {
    session s = {0};
    const sb_tensor x = sb_vector_operand(&s, VECTOR_X, n), y = sb_vector_operand(&s, VECTOR_Y, n);
    // CLBlast reports z with the codes of y.
    const sb_tensor z = sb_vector_operand(&s, VECTOR_AT(Y, z_buffer, z_offset, z_inc), n);
    sb_session_begin(&s, queue);
    sb_tensor summand;
    if (is_zero(beta)) {
        summand = sb_session_number(&s, -0.0F); // which changes no sum
    } else {
        summand = sb_session_scratch_like(&s, z);
        RUN(&s, sb_scale, summand, z, beta);
    }
    RUN(&s, sb_add_product, z, summand, x, y, alpha);
    return sb_session_end(&s, event);
}

SB_API CLBlastStatusCode CLBlastSrot(size_t n, cl_mem x_buffer, size_t x_offset, size_t x_inc,
                                     cl_mem y_buffer, size_t y_offset, size_t y_inc, float cos,
                                     float sin, cl_command_queue *queue, cl_event *event) {
    session s = {0};
    const sb_tensor x = sb_vector_operand(&s, VECTOR_X, n), y = sb_vector_operand(&s, VECTOR_Y, n);
    sb_session_begin(&s, queue);
    const sb_tensor cosine = sb_session_number(&s, cos);
    const sb_tensor from_x = sb_session_scratch_like(&s, x),
                    from_y = sb_session_scratch_like(&s, y);
    RUN(&s, sb_scale, from_x, x, -sin);
    RUN(&s, sb_scale, from_y, y, sin);
    RUN(&s, sb_fma, x, cosine, x, from_y);
    RUN(&s, sb_fma, y, cosine, y, from_x);
    return sb_session_end(&s, event);
}
