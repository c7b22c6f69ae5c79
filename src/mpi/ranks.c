// The ranks of MPI_COMM_WORLD as a training job. MPI's own errors end it, as they do by default.
#include "trainer/ranks.h"

#include <samebits/mpi.h>

static job world;

bool job_start(job *j, int argc, char **argv) {
    (void)argc, (void)argv;
    // The OpenCL driver has threads, none of which calls MPI.
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world.size);
    *j = world;
    // PMIx's first rank may really be alone.
    const char *sign = job_launcher();
    const char *pmix_rank = getenv("PMIX_RANK");
    if (world.size > 1 || !sign ||
        (strcmp(sign, "PMIX_RANK") == 0 && pmix_rank && strcmp(pmix_rank, "0") == 0))
        return true;
    note("%s says that this is one of several ranks, but MPI finds no others. Start the job with "
         "the mpirun of the MPI that samebits was built with, or with srun --mpi=pmix. For runs "
         "that train apart, unset that variable",
         sign);
    MPI_Finalize();
    return false;
}

void job_end(int status, bool together) {
    fflush(stdout);
    if (status != 0 && !together) {
        note("rank %d of %d ends the job", world.rank, world.size);
        MPI_Abort(MPI_COMM_WORLD, status);
    }
    MPI_Finalize();
}

bool job_agrees(sha256_text digest, const char *what) {
    sha256_text first = digest;
    MPI_Bcast(first.hex, sizeof first.hex, MPI_CHAR, 0, MPI_COMM_WORLD);
    int64_t others = strcmp(first.hex, digest.hex) != 0;
    if (others)
        note("rank %d has other %s than rank 0", world.rank, what);
    job_add_up(&others, 1);
    return others == 0;
}

void job_add_up(int64_t *values, size_t count) {
    for (size_t done = 0, most = 1 << 30; done < count; done += most)
        MPI_Allreduce(MPI_IN_PLACE, values + done, (int)(count - done < most ? count - done : most),
                      MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
}

sb_status job_sum(sb_context *context, sb_tensor total, const sb_partial_sum *part,
                  uint64_t *sent) {
    return sb_mpi_sum_parts(context, total, part, MPI_COMM_WORLD, sent);
}
