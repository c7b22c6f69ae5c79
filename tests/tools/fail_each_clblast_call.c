// Fails each allocation and OpenCL call of some routines of the CLBlast drop-in in turn. The next
// call on the same queue must work. There is a routine for each way of using temporaries.
#include "trials.h"

#include "clblast/session.h"

#include <stdio.h>

enum { N = 3, MOST_HINTS = 1 };

static sb_context *context; // the caller's
static sb_tensor a, c;

// Waits for the queue, so that what the drop-in holds does not depend on timing.
static void drain(cl_command_queue queue) {
    session s = {CLBlastSuccess};
    sb_session_begin(&s, &queue);
    sb_session_note(&s, sb_finish(s.context));
    sb_session_end(&s, NULL);
}

#define ROWS CLBlastLayoutRowMajor
#define LOWER CLBlastTriangleLower

static CLBlastStatusCode gemm(cl_command_queue *queue, cl_event *done) {
    return CLBlastSgemm(ROWS, CLBlastTransposeNo, CLBlastTransposeYes, N, N, N, 1, a.buffer, 0, N,
                        a.buffer, 0, N, 0, c.buffer, 0, N, queue, done);
}

static CLBlastStatusCode asum(cl_command_queue *queue, cl_event *done) {
    return CLBlastSasum(N, c.buffer, 0, a.buffer, 0, 1, queue, done);
}

// The entries share their output, so they are refused as one batch, and then run one by one.
static CLBlastStatusCode axpy_batched(cl_command_queue *queue, cl_event *done) {
    return CLBlastSaxpyBatched(N, (float[]){2, 2}, a.buffer, (size_t[]){0, N}, 1, c.buffer,
                               (size_t[]){0, 0}, 1, 2, queue, done);
}

static CLBlastStatusCode spr(cl_command_queue *queue, cl_event *done) {
    return CLBlastSspr(ROWS, LOWER, N, 2, a.buffer, 0, 1, c.buffer, 0, queue, done);
}

static CLBlastStatusCode sbmv(cl_command_queue *queue, cl_event *done) {
    return CLBlastSsbmv(ROWS, LOWER, N, 1, 2, a.buffer, 0, N, a.buffer, 0, 1, 1, c.buffer, 0, 1,
                        queue, done);
}

static CLBlastStatusCode syrk(cl_command_queue *queue, cl_event *done) {
    return CLBlastSsyrk(ROWS, LOWER, CLBlastTransposeNo, N, N, 2, a.buffer, 0, N, 1, c.buffer, 0, N,
                        queue, done);
}

static CLBlastStatusCode trsm(cl_command_queue *queue, cl_event *done) {
    return CLBlastStrsm(ROWS, CLBlastSideLeft, LOWER, CLBlastTransposeNo, CLBlastDiagonalUnit, N, N,
                        2, a.buffer, 0, N, c.buffer, 0, N, queue, done);
}

static CLBlastStatusCode (*routine)(cl_command_queue *queue, cl_event *done);

static sb_status call_routine(sb_digest *digest, sb_error *error) {
    cl_command_queue queue = sb_context_queue(context);
    cl_event done = NULL;
    const CLBlastStatusCode code = routine(&queue, &done);
    snprintf(error->message, sizeof error->message, "the code %d", code);
    const long later = calls_left;
    calls_left = -1;
    if (done)
        clReleaseEvent(done);
    SB_TRY(sb_tensor_digest(context, digest, c));
    SB_TRY(sb_fill(context, c, 1));
    SB_TRY(sb_finish(context));
    if (code == CLBlastSuccess)
        drain(queue);
    calls_left = later;
    return code == CLBlastSuccess ? SB_OK : SB_ERROR_OPENCL;
}

static bool works_again(void) {
    sb_digest unused;
    sb_error error;
    return call_routine(&unused, &error) == SB_OK;
}

static bool survives(const char *name, CLBlastStatusCode (*call)(cl_command_queue *, cl_event *)) {
    routine = call;
    return fail_each(&(trials){name, call_routine, works_again, MOST_HINTS});
}

#define SURVIVES(call) survives(#call, call)

int main(void) {
    return sb_context_open(&context, NULL, NULL) ||
           sb_tensor_create(context, &a, SB_FLOAT32, SB_SHAPE(N, N)) ||
           sb_tensor_create(context, &c, SB_FLOAT32, SB_SHAPE(N, N)) ||
           sb_random_normal(context, a, 0, 1, (sb_random){1}) || sb_fill(context, c, 1) ||
           !(SURVIVES(gemm) && SURVIVES(asum) && SURVIVES(axpy_batched) && SURVIVES(spr) &&
             SURVIVES(sbmv) && SURVIVES(syrk) && SURVIVES(trsm));
}
