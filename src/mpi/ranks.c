// Implements trainer/ranks.h over MPI_COMM_WORLD. MPI's own errors end the job, as by default.
#include "trainer/ranks.h"

#include <samebits/mpi.h>

static rank_info world;

bool ranks_start(rank_info *ranks, int argc, char **argv) {
    (void)argc, (void)argv;
    // The OpenCL driver has threads, none of which calls MPI.
    int provided = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world.size);
    *ranks = world;
    // PMIx's first rank may really be alone.
    const char *variable = mpi_launcher_variable();
    const char *pmix_rank = getenv("PMIX_RANK");
    if (world.size > 1 || !variable ||
        (strcmp(variable, "PMIX_RANK") == 0 && pmix_rank && strcmp(pmix_rank, "0") == 0))
        return true;
    note("%s says that this is one of several ranks, but MPI finds no others. Start the job with "
         "the mpirun of the MPI that samebits was built with, or with srun --mpi=pmix. For runs "
         "that train separately, unset that variable",
         variable);
    MPI_Finalize();
    return false;
}

void ranks_end(int status, ending_ranks who) {
    fflush(stdout);
    if (status != 0 && who == THIS_RANK) {
        note("rank %d of %d ends the job", world.rank, world.size);
        MPI_Abort(MPI_COMM_WORLD, status);
    }
    MPI_Finalize();
}

bool ranks_agree(sha256_text digest, const char *what) {
    sha256_text first = digest;
    MPI_Bcast(first.hex, sizeof first.hex, MPI_CHAR, 0, MPI_COMM_WORLD);
    int64_t others = strcmp(first.hex, digest.hex) != 0;
    if (others)
        note("rank %d has other %s than rank 0", world.rank, what);
    ranks_add_up(&others, 1);
    return others == 0;
}

void ranks_add_up(int64_t *values, size_t count) {
    for (size_t done = 0, limit = 1 << 30; done < count; done += limit)
        MPI_Allreduce(MPI_IN_PLACE, values + done,
                      (int)(count - done < limit ? count - done : limit), MPI_INT64_T, MPI_SUM,
                      MPI_COMM_WORLD);
}

sb_status ranks_sum(sb_context *context, sb_tensor total, const sb_partial_sum *part,
                    uint64_t *sent) {
    return sb_mpi_sum_parts(context, total, part, MPI_COMM_WORLD, sent);
}
