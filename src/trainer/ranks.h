// Connects the processes, or ranks, that train together. The samebits program is a single rank,
// through ranks_without_mpi.c. Under mpirun it hands over to samebits-mpi, which is the same
// program with src/mpi/ranks.c in place of that file.
#pragma once

#include "common/messages.h"
#include "conformance/sha256.h"

typedef struct rank_info {
    int rank, size;
} rank_info;

typedef enum ending_ranks { THIS_RANK, ALL_RANKS } ending_ranks;

// Returns the name of the variable by which a launcher says that it started several ranks, or NULL.
const char *mpi_launcher_variable(void);
// argv[0] is the subcommand's name.
bool ranks_start(rank_info *ranks, int argc, char **argv);
// If only THIS_RANK has failed, this aborts the others, which would wait for it for ever.
void ranks_end(int status, ending_ranks who);

// Returns whether every rank has rank 0's digest. A rank with another says that `what` differs.
bool ranks_agree(sha256_text digest, const char *what);
// Adds up integers over the ranks, in place.
void ranks_add_up(int64_t *values, size_t count);
// Completes a sum of which each rank has a part. `sent` gets the bytes that this rank sent.
sb_status ranks_sum(sb_context *context, sb_tensor total, const sb_partial_sum *part,
                    uint64_t *sent);
