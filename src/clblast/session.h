// A session is one call of a CLBlast routine, on a samebits context beside the caller's queue.
// After its first failure every step does nothing, so a routine needs no branches for errors.
#pragma once

#include <samebits/samebits.h>

#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <clblast_c.h>

enum { MAX_SCRATCH = 12 };

typedef struct session {
    CLBlastStatusCode status; // the first failure
    sb_context *context;      // NULL until the session begins, and after a failure
    struct binding *binding;
    sb_tensor scratch[MAX_SCRATCH];
    int scratch_count;
} session;

static inline void sb_session_refuse(session *s, bool condition, CLBlastStatusCode status) {
    if (condition && s->status == CLBlastSuccess) {
        s->status = status;
        s->context = NULL;
    }
}

// Call this after the checks. Work enqueued from here on follows all that is in the caller's queue.
void sb_session_begin(session *s, const cl_command_queue *queue);
void sb_session_note(session *s, sb_status status);
// Makes the caller's queue wait for that work, gives its event, and returns the first failure.
CLBlastStatusCode sb_session_end(session *s, cl_event *event);

// Runs op(context, ...) as a step of the session.
#define RUN(s, op, ...)                                                                            \
    ((s)->context ? sb_session_note(s, (op)((s)->context, __VA_ARGS__)) : (void)0)

// These return tensors that live until the session ends.
sb_tensor sb_session_scratch(session *s, sb_dtype dtype, int rank, const int64_t *shape);
// The result has the type and shape of x, and is column-major if x is.
sb_tensor sb_session_scratch_like(session *s, sb_tensor x);
sb_tensor sb_session_copy(session *s, sb_tensor x);
sb_tensor sb_session_number(session *s, float value);
