// Implements ranks.h for a single process, which under an MPI launcher starts samebits-mpi instead.
#include "trainer/ranks.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

bool ranks_start(rank_info *ranks, int argc, char **argv) {
    *ranks = (rank_info){.rank = 0, .size = 1};
    if (!mpi_launcher_variable())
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

void ranks_end(int status, ending_ranks who) {
    (void)status, (void)who;
}

bool ranks_agree(sha256_text digest, const char *what) {
    (void)digest, (void)what;
    return true;
}

void ranks_add_up(int64_t *values, size_t count) {
    (void)values, (void)count;
}

sb_status ranks_sum(sb_context *context, sb_tensor total, const sb_partial_sum *part,
                    uint64_t *sent) {
    (void)context;
    *sent = 0;
    return sb_partial_sum_total(part, total);
}
