#include "trainer/ranks.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

bool job_start(job *j, int argc, char **argv) {
    *j = (job){0, 1};
    if (!job_launcher())
        return true;
    char self[PATH_MAX] = "";
    ssize_t length = readlink("/proc/self/exe", self, sizeof self - 1);
    char **arguments = allocate((size_t)argc + 2, sizeof *arguments);
    arguments[0] = format_text("%.*s-mpi", length > 0 ? (int)length : 0, self);
    memcpy((void *)(arguments + 1), (void *)argv, (size_t)argc * sizeof *argv);
    execv(arguments[0], arguments);
    note("training on several ranks needs %s: %s. Build samebits with libopenmpi-dev installed",
         arguments[0], strerror(errno));
    free(arguments[0]);
    free((void *)arguments);
    return false;
}

void job_end(int status, bool together) {
    (void)status, (void)together;
}

bool job_agrees(sha256_text digest, const char *what) {
    (void)digest, (void)what;
    return true;
}

void job_add_up(int64_t *values, size_t count) {
    (void)values, (void)count;
}

sb_status job_sum(sb_context *context, sb_tensor total, const sb_partial_sum *part,
                  uint64_t *sent) {
    (void)context;
    *sent = 0;
    return sb_partial_sum_total(part, total);
}
