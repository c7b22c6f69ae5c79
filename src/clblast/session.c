// Runs a CLBlast routine beside the caller's queue. CLBlast's API has no handle, so the contexts
// for the last few queues are kept here. Each has an in-order queue of its own, because the
// caller's may be out of order.
#include "clblast/session.h"
#include "clblast/views.h"

#include <pthread.h>
#include <stdio.h>

enum { MAX_BINDINGS = 16 };

typedef struct binding {
    cl_command_queue caller_queue; // only compared, and not held
    cl_context handle;
    cl_device_id device;
    sb_context *context;
    uint64_t last_use;
} binding;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static binding bindings[MAX_BINDINGS];
static uint64_t uses;

// CLBlast passes OpenCL's codes on.
static void note_opencl(session *s, cl_int code) {
    sb_session_refuse(s, code != CL_SUCCESS, (CLBlastStatusCode)code);
}

// CLBlast's API has no place for a message.
static void fail(session *s, sb_status status, const char *message) {
    fprintf(stderr, "samebits: %s\n", message);
    sb_session_refuse(s, true,
                      status == SB_ERROR_MEMORY     ? CLBlastOpenCLOutOfResources
                      : status == SB_ERROR_ARGUMENT ? CLBlastInvalidValue
                                                    : CLBlastUnknownError);
}

void sb_session_note(session *s, sb_status status) {
    if (status != SB_OK && s->context)
        fail(s, status, sb_context_error(s->context));
}

static binding *find_binding(session *s, binding key) {
    binding *oldest = bindings;
    for (binding *b = bindings; b < bindings + MAX_BINDINGS; b++) {
        if (b->context && b->caller_queue == key.caller_queue && b->handle == key.handle &&
            b->device == key.device)
            return b;
        oldest = b->last_use < oldest->last_use ? b : oldest;
    }
    cl_int code = CL_SUCCESS;
    cl_command_queue own = clCreateCommandQueue(key.handle, key.device, 0, &code);
    note_opencl(s, code);
    if (code == CL_SUCCESS) {
        sb_error error;
        const sb_status status = sb_context_adopt(&key.context, own, &error);
        if (status != SB_OK)
            fail(s, status, error.message);
        clReleaseCommandQueue(own);
    }
    if (!key.context)
        return NULL;
    if (*sb_context_warning(key.context))
        fprintf(stderr, "samebits: %s\n", sb_context_warning(key.context));
    sb_context_close(oldest->context);
    *oldest = key;
    return oldest;
}

static void order_after(session *s, cl_command_queue later, cl_command_queue earlier,
                        cl_event *event) {
    cl_event reached = NULL;
    note_opencl(s, clEnqueueMarkerWithWaitList(earlier, 0, NULL, &reached));
    if (!reached)
        return;
    note_opencl(s, clFlush(earlier));
    note_opencl(s, clEnqueueBarrierWithWaitList(later, 1, &reached,
                                                s->status == CLBlastSuccess ? event : NULL));
    clReleaseEvent(reached);
}

void sb_session_begin(session *s, const cl_command_queue *queue) {
    sb_session_refuse(s, !queue, CLBlastInvalidCommandQueue);
    if (s->status != CLBlastSuccess || !queue)
        return;
    binding key = {.caller_queue = *queue};
    note_opencl(s, clGetCommandQueueInfo(*queue, CL_QUEUE_CONTEXT, sizeof(cl_context),
                                         (void *)&key.handle, NULL));
    note_opencl(s, clGetCommandQueueInfo(*queue, CL_QUEUE_DEVICE, sizeof(cl_device_id),
                                         (void *)&key.device, NULL));
    if (s->status != CLBlastSuccess)
        return;
    pthread_mutex_lock(&lock);
    s->binding = find_binding(s, key);
    if (!s->binding) {
        pthread_mutex_unlock(&lock);
        return;
    }
    s->binding->last_use = ++uses;
    s->context = s->binding->context;
    order_after(s, sb_context_queue(s->context), *queue, NULL);
}

CLBlastStatusCode sb_session_end(session *s, cl_event *event) {
    if (s->binding) {
        while (s->scratch_count > 0)
            sb_tensor_release(s->binding->context, &s->scratch[--s->scratch_count]);
        order_after(s, s->binding->caller_queue, sb_context_queue(s->binding->context), event);
        // A context that may have lost work refuses all more, so the next call gets a new one.
        if (s->status != CLBlastSuccess && sb_finish(s->binding->context) != SB_OK) {
            sb_context_close(s->binding->context);
            *s->binding = (binding){0};
        }
        pthread_mutex_unlock(&lock);
    }
    return s->status;
}

sb_tensor sb_session_scratch(session *s, sb_dtype dtype, int rank, const int64_t *shape) {
    sb_session_refuse(s, s->scratch_count == MAX_SCRATCH, CLBlastUnexpectedError);
    sb_tensor x = SB_NONE;
    RUN(s, sb_tensor_create, &x, dtype, rank, shape);
    if (s->context)
        s->scratch[s->scratch_count++] = x;
    return x;
}

sb_tensor sb_session_scratch_like(session *s, sb_tensor x) {
    if (x.rank == 2 && x.strides[0] < x.strides[1])
        return transposed(sb_session_scratch(s, x.dtype, SB_SHAPE(x.shape[1], x.shape[0])));
    return sb_session_scratch(s, x.dtype, x.rank, x.shape);
}

sb_tensor sb_session_copy(session *s, sb_tensor x) {
    const sb_tensor copy = sb_session_scratch_like(s, x);
    RUN(s, sb_copy, copy, x);
    return copy;
}

sb_tensor sb_session_number(session *s, float value) {
    const sb_tensor number = sb_session_scratch(s, SB_FLOAT32, 0, NULL);
    RUN(s, sb_fill, number, value);
    return number;
}
