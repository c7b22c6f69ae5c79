// CLBlast's routines that reduce vectors to one number or one index.
#include "clblast/operands.h"

typedef sb_status reduction_op(sb_context *, sb_tensor y, sb_tensor x, int axis);

typedef struct reduction {
    reduction_op *op;
    sb_dtype result_type;
    bool takes_magnitudes;
} reduction;

// The result goes through a temporary, as CLBlast lets it lie inside an input.
static CLBlastStatusCode reduce(reduction kind, size_t n, operand scalar, operand vector,
                                cl_command_queue *queue, cl_event *event) {
    session s = {0};
    sb_tensor x = sb_vector_operand(&s, vector, n), out = sb_vector_operand(&s, scalar, 1);
    out.dtype = kind.result_type;
    sb_session_begin(&s, queue);
    if (kind.takes_magnitudes) {
        const sb_tensor magnitudes = sb_session_scratch_like(&s, x);
        RUN(&s, sb_abs, magnitudes, x);
        x = magnitudes;
    }
    const sb_tensor result = sb_session_scratch(&s, out.dtype, 0, NULL);
    RUN(&s, kind.op, result, x, 0);
    RUN(&s, sb_copy, out, result);
    return sb_session_end(&s, event);
}

// Defines a routine whose output parameters are named RESULT_buffer and RESULT_offset.
#define DEFINE_REDUCTION(routine, result, ...)                                                     \
    SB_API CLBlastStatusCode routine(size_t n, cl_mem result##_buffer, size_t result##_offset,     \
                                     cl_mem x_buffer, size_t x_offset, size_t x_inc,               \
                                     cl_command_queue *queue, cl_event *event) {                   \
        return reduce((reduction){__VA_ARGS__}, n, SCALAR_AT(result##_buffer, result##_offset),    \
                      VECTOR_X, queue, event);                                                     \
    }

DEFINE_REDUCTION(CLBlastSnrm2, nrm2, sb_norm, SB_FLOAT32)
DEFINE_REDUCTION(CLBlastSsum, sum, sb_sum, SB_FLOAT32)
DEFINE_REDUCTION(CLBlastSasum, asum, sb_sum, SB_FLOAT32, .takes_magnitudes = true)
DEFINE_REDUCTION(CLBlastiSmax, imax, sb_argmax, SB_INT32)
DEFINE_REDUCTION(CLBlastiSmin, imin, sb_argmin, SB_INT32)
DEFINE_REDUCTION(CLBlastiSamax, imax, sb_argmax, SB_INT32, .takes_magnitudes = true)
DEFINE_REDUCTION(CLBlastiSamin, imin, sb_argmin, SB_INT32, .takes_magnitudes = true)

SB_API CLBlastStatusCode CLBlastSdot(size_t n, cl_mem dot_buffer, size_t dot_offset,
                                     cl_mem x_buffer, size_t x_offset, size_t x_inc,
                                     cl_mem y_buffer, size_t y_offset, size_t y_inc,
                                     cl_command_queue *queue, cl_event *event) {
    session s = {0};
    const sb_tensor x = sb_vector_operand(&s, VECTOR_X, n), y = sb_vector_operand(&s, VECTOR_Y, n);
    const sb_tensor out = sb_vector_operand(&s, SCALAR_AT(dot_buffer, dot_offset), 1);
    sb_session_begin(&s, queue);
    const sb_tensor result = sb_session_scratch(&s, SB_FLOAT32, 0, NULL);
    RUN(&s, sb_dot, result, x, y, 0);
    RUN(&s, sb_copy, out, result);
    return sb_session_end(&s, event);
}
