// Fails each call of rank 0 in a sum over ranks. The other ranks must agree on the outcome.
#include "trials.h"

#include <samebits/mpi.h>
#include <stdio.h>

enum { TERMS = 3, N = 5, MOST_HINTS = 8 };

static sb_context *context;

static sb_status sum_once(sb_digest *digest, sb_error *error) {
    sb_tensor terms = SB_NONE, total = SB_NONE;
    long later = calls_left;
    calls_left = -1;
    SB_TRY(sb_tensor_create(context, &terms, SB_FLOAT32, SB_SHAPE(TERMS, N)));
    SB_TRY(sb_tensor_create(context, &total, SB_FLOAT32, SB_SHAPE(N)));
    SB_TRY(sb_random_normal(context, terms, 0, 1, (sb_random){1}));
    sb_context_fail(context, SB_OK, "%s", "");
    calls_left = later;
    sb_status status = sb_mpi_sum(context, total, terms, MPI_COMM_WORLD, NULL);
    later = calls_left;
    calls_left = -1;
    int statuses[2] = {(int)status, -(int)status};
    MPI_Allreduce(MPI_IN_PLACE, statuses, 2, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    if (statuses[0] != -statuses[1])
        MPI_Abort(MPI_COMM_WORLD, 1);
    status = status == SB_OK ? sb_tensor_digest(context, digest, total) : status;
    snprintf(error->message, sizeof error->message, "%s", sb_context_error(context));
    sb_tensor_release(context, &terms);
    sb_tensor_release(context, &total);
    sb_context_trim(context);
    calls_left = later;
    return status;
}

// Rank 0 tells the others whether there is another sum.
static bool goes_on(int does) {
    MPI_Bcast(&does, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return does;
}

static sb_status lead_a_sum(sb_digest *digest, sb_error *error) {
    goes_on(true);
    return sum_once(digest, error);
}

static bool recover(void) {
    return replace_if_lost(&context, lead_a_sum);
}

int main(int argc, char **argv) {
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (sb_context_open(&context, NULL, NULL) != SB_OK)
        MPI_Abort(MPI_COMM_WORLD, 1);
    const bool ok = rank > 0 || fail_each(&(trials){"sb_mpi_sum", lead_a_sum, recover, MOST_HINTS});
    while (goes_on(false))
        sum_once(&(sb_digest){""}, &(sb_error){""});
    MPI_Finalize();
    return !ok;
}
