// Sums uneven shares of terms over a communicator of its own, and compares with one sb_sum.
#include <samebits/mpi.h>
#include <stdio.h>
#include <string.h>

enum { N = 1001, MOST_TERMS = 37 };

static bool sums_agree(sb_context *context, sb_tensor room, int64_t terms, MPI_Comm ranks, int rank,
                       int size) {
    int64_t first = terms * rank * rank / size / size,
            end = terms * (rank + 1) * (rank + 1) / size / size;
    sb_tensor ours = sb_select(room, 0, MOST_TERMS), wanted = sb_select(room, 0, MOST_TERMS + 1);
    sb_digest a, b;
    return sb_mpi_sum(context, ours, sb_slice(room, 0, first, end - first), ranks, NULL) == SB_OK &&
           sb_sum(context, wanted, sb_slice(room, 0, 0, terms), 0) == SB_OK &&
           sb_tensor_digest(context, &a, ours) == SB_OK &&
           sb_tensor_digest(context, &b, wanted) == SB_OK && strcmp(a.hex, b.hex) == 0;
}

int main(void) {
    int rank = 0, size = 0;
    MPI_Comm reversed;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    MPI_Comm_rank(reversed, &rank);
    MPI_Comm_size(reversed, &size);
    sb_context *context = NULL;
    sb_tensor room = SB_NONE;
    bool ok = sb_context_open(&context, NULL, NULL) == SB_OK &&
              sb_tensor_create(context, &room, SB_FLOAT32, SB_SHAPE(MOST_TERMS + 2, N)) == SB_OK &&
              sb_random_normal(context, room, 0, 1, (sb_random){1}) == SB_OK;
    for (int64_t terms = 0; ok && terms <= MOST_TERMS; terms++)
        ok = sums_agree(context, room, terms, reversed, rank, size);
    // One rank's mistake is an error on all, and no rank is left waiting.
    ok = ok && sb_mpi_sum(context, sb_slice(sb_select(room, 0, 0), 0, 0, N - (rank == 0)),
                          sb_slice(room, 0, 1, 1), reversed, NULL) == SB_ERROR_ARGUMENT;
    if (!ok)
        MPI_Abort(MPI_COMM_WORLD, 1);
    puts("equal");
    sb_context_close(context);
    return MPI_Finalize();
}
