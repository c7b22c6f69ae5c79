// Declares an all-reduce whose bits do not depend on the number of ranks. Link with samebits-mpi.
//
// Both calls are collective, and use only collectives on the communicator. A failure on one rank is
// returned on all. `sent`, if not NULL, gets the bytes of terms that this rank sent to others.
#ifndef SAMEBITS_MPI_H
#define SAMEBITS_MPI_H

#include <mpi.h>
#include <samebits/nn.h>

// Each rank has terms[count, n], with any count from 0. Every rank's total[n] gets the bits of
// sb_sum over all the terms, taken in the order of the ranks.
SB_API sb_status sb_mpi_sum(sb_context *context, sb_tensor total, sb_tensor terms, MPI_Comm ranks,
                            uint64_t *sent);
// Sums as sb_mpi_sum does, without holding every term. Each rank's part must start where the part
// of the rank before it ends.
SB_API sb_status sb_mpi_sum_parts(sb_context *context, sb_tensor total, const sb_partial_sum *part,
                                  MPI_Comm ranks, uint64_t *sent);

#endif
