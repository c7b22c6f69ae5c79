// CLBlast's float32 vector routines, in samebits' order.
#include "clblast/session.h"

typedef enum reduction { DOT, NORM, SUM, ABSOLUTE_SUM, ABSOLUTE_ARGMAX } reduction;

typedef struct vector {
    cl_mem buffer;
    size_t offset, step;
} vector;

static sb_tensor first_vector(session *s, size_t n, vector x) {
    sb_session_refuse(s, n == 0, CLBlastInvalidDimension);
    return sb_session_vector(s, VECTOR_CODES(X), x.buffer, x.offset, n, x.step);
}

// The result goes through a temporary, as CLBlast lets it lie inside an input.
static CLBlastStatusCode reduce(reduction kind, size_t n, cl_mem buffer, size_t offset,
                                vector first, vector second, cl_command_queue *queue,
                                cl_event *event) {
    session s = {0};
    sb_tensor x = first_vector(&s, n, first), magnitudes = SB_NONE, result = SB_NONE;
    sb_tensor y = kind == DOT ? sb_session_vector(&s, VECTOR_CODES(Y), second.buffer, second.offset,
                                                  n, second.step)
                              : x;
    sb_tensor out = sb_session_vector(
        &s, (operand_codes){0, CLBlastInvalidVectorScalar, CLBlastInsufficientMemoryScalar}, buffer,
        offset, 1, 1);
    out.dtype = kind == ABSOLUTE_ARGMAX ? SB_INT32 : SB_FLOAT32;
    sb_session_begin(&s, queue);
    sb_context *owner = s.context;
    sb_session_note(&s, sb_tensor_create(s.context, &result, out.dtype, 0, NULL));
    if (kind >= ABSOLUTE_SUM) {
        sb_session_note(&s, sb_tensor_create(s.context, &magnitudes, SB_FLOAT32, 1, x.shape));
        sb_session_note(&s, sb_abs(s.context, magnitudes, x));
        x = magnitudes;
    }
    sb_session_note(&s, kind == DOT
                            ? sb_dot(s.context, result, x, y, 0)
                            : (kind == NORM              ? sb_norm
                               : kind == ABSOLUTE_ARGMAX ? sb_argmax
                                                         : sb_sum)(s.context, result, x, 0));
    sb_session_note(&s, sb_copy(s.context, out, result));
    sb_tensor_release(owner, &magnitudes);
    sb_tensor_release(owner, &result);
    return sb_session_end(&s, event);
}

#define X ((vector){x_buffer, x_offset, x_inc})

SB_API CLBlastStatusCode CLBlastSdot(size_t n, cl_mem dot_buffer, size_t dot_offset,
                                     cl_mem x_buffer, size_t x_offset, size_t x_inc,
                                     cl_mem y_buffer, size_t y_offset, size_t y_inc,
                                     cl_command_queue *queue, cl_event *event) {
    return reduce(DOT, n, dot_buffer, dot_offset, X, (vector){y_buffer, y_offset, y_inc}, queue,
                  event);
}

SB_API CLBlastStatusCode CLBlastSnrm2(size_t n, cl_mem nrm2_buffer, size_t nrm2_offset,
                                      cl_mem x_buffer, size_t x_offset, size_t x_inc,
                                      cl_command_queue *queue, cl_event *event) {
    return reduce(NORM, n, nrm2_buffer, nrm2_offset, X, X, queue, event);
}

SB_API CLBlastStatusCode CLBlastSsum(size_t n, cl_mem sum_buffer, size_t sum_offset,
                                     cl_mem x_buffer, size_t x_offset, size_t x_inc,
                                     cl_command_queue *queue, cl_event *event) {
    return reduce(SUM, n, sum_buffer, sum_offset, X, X, queue, event);
}

SB_API CLBlastStatusCode CLBlastSasum(size_t n, cl_mem asum_buffer, size_t asum_offset,
                                      cl_mem x_buffer, size_t x_offset, size_t x_inc,
                                      cl_command_queue *queue, cl_event *event) {
    return reduce(ABSOLUTE_SUM, n, asum_buffer, asum_offset, X, X, queue, event);
}

SB_API CLBlastStatusCode CLBlastiSamax(size_t n, cl_mem imax_buffer, size_t imax_offset,
                                       cl_mem x_buffer, size_t x_offset, size_t x_inc,
                                       cl_command_queue *queue, cl_event *event) {
    return reduce(ABSOLUTE_ARGMAX, n, imax_buffer, imax_offset, X, X, queue, event);
}

SB_API CLBlastStatusCode CLBlastSaxpy(size_t n, float alpha, cl_mem x_buffer, size_t x_offset,
                                      size_t x_inc, cl_mem y_buffer, size_t y_offset, size_t y_inc,
                                      cl_command_queue *queue, cl_event *event) {
    session s = {0};
    sb_tensor x = first_vector(&s, n, X),
              y = sb_session_vector(&s, VECTOR_CODES(Y), y_buffer, y_offset, n, y_inc),
              factor = SB_NONE;
    sb_session_begin(&s, queue);
    sb_context *owner = s.context;
    sb_session_note(&s, sb_tensor_create(s.context, &factor, SB_FLOAT32, 0, NULL));
    sb_session_note(&s, sb_fill(s.context, factor, alpha));
    sb_session_note(&s, sb_fma(s.context, y, factor, x, y));
    sb_tensor_release(owner, &factor);
    return sb_session_end(&s, event);
}

SB_API CLBlastStatusCode CLBlastSscal(size_t n, float alpha, cl_mem x_buffer, size_t x_offset,
                                      size_t x_inc, cl_command_queue *queue, cl_event *event) {
    session s = {0};
    sb_tensor x = first_vector(&s, n, X);
    sb_session_begin(&s, queue);
    sb_session_note(&s, sb_scale(s.context, x, x, alpha));
    return sb_session_end(&s, event);
}
