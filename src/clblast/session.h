// A session is one call of a CLBlast routine, on a samebits context beside the caller's queue.
#pragma once

#include <samebits/samebits.h>

#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <clblast_c.h>

typedef struct session {
    CLBlastStatusCode status; // the first failure
    sb_context *context;      // NULL until the session begins, and after a failure
    struct binding *binding;
} session;

void sb_session_refuse(session *s, bool condition, CLBlastStatusCode status);
// Call this after the checks. Work enqueued from here on follows all that is in the caller's queue.
void sb_session_begin(session *s, const cl_command_queue *queue);
void sb_session_note(session *s, sb_status status);
// Makes the caller's queue wait for that work, gives its event, and returns the first failure.
CLBlastStatusCode sb_session_end(session *s, cl_event *event);

// CLBlast returns these for a zero or short stride, for no buffer, and for a buffer too small.
typedef struct operand_codes {
    CLBlastStatusCode stride, buffer, memory;
} operand_codes;

// Checks `lines` runs of `length` elements, `pitch` apart, and returns them as [lines, length].
sb_tensor sb_session_matrix(session *s, operand_codes codes, cl_mem buffer, size_t offset,
                            size_t lines, size_t length, size_t pitch);

static inline sb_tensor sb_session_vector(session *s, operand_codes codes, cl_mem buffer,
                                          size_t offset, size_t n, size_t step) {
    return sb_select(sb_session_matrix(s, codes, buffer, offset, n, 1, step), 1, 0);
}

#define MATRIX_CODES(M)                                                                            \
    ((operand_codes){CLBlastInvalidLeadDim##M, CLBlastInvalidMatrix##M,                            \
                     CLBlastInsufficientMemory##M})
#define VECTOR_CODES(V)                                                                            \
    ((operand_codes){CLBlastInvalidIncrement##V, CLBlastInvalidVector##V,                          \
                     CLBlastInsufficientMemory##V})
