// Fails each call of the CLBlast drop-in in turn. The next call on the same queue must work.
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

static sb_status call_gemm(sb_digest *digest, sb_error *error) {
    cl_command_queue queue = sb_context_queue(context);
    cl_event done = NULL;
    const CLBlastStatusCode code =
        CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeYes, N, N, N, 1,
                     a.buffer, 0, N, a.buffer, 0, N, 0, c.buffer, 0, N, &queue, &done);
    snprintf(error->message, sizeof error->message, "the code %d", code);
    const long later = calls_left;
    calls_left = -1;
    if (done)
        clReleaseEvent(done);
    SB_TRY(sb_tensor_digest(context, digest, c));
    SB_TRY(sb_fill(context, c, 0));
    SB_TRY(sb_finish(context));
    if (code == CLBlastSuccess)
        drain(queue);
    calls_left = later;
    return code == CLBlastSuccess ? SB_OK : SB_ERROR_OPENCL;
}

static bool works_again(void) {
    sb_digest unused;
    sb_error error;
    return call_gemm(&unused, &error) == SB_OK;
}

int main(void) {
    return sb_context_open(&context, NULL, NULL) ||
           sb_tensor_create(context, &a, SB_FLOAT32, SB_SHAPE(N, N)) ||
           sb_tensor_create(context, &c, SB_FLOAT32, SB_SHAPE(N, N)) ||
           sb_random_normal(context, a, 0, 1, (sb_random){1}) ||
           !fail_each(&(trials){"CLBlastSgemm", call_gemm, works_again, MOST_HINTS});
}
