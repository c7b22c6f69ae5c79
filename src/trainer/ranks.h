// The processes that train together. The samebits program has one, in lone_job.c; under mpirun it
// hands over to samebits-mpi, which is the same program with src/mpi/job.c.
#pragma once

#include "common/digest.h"
#include "common/messages.h"

typedef struct job {
    int rank, size;
} job;

// The variable by which a launcher says that it has started several ranks, or NULL.
const char *job_launcher(void);
// argv[0] is the command's name. Prints the cause if it returns false.
bool job_start(job *j, int argc, char **argv);
// A status other than 0 ends all ranks, unless `together` says that they all have it.
void job_end(int status, bool together);

// Whether every rank has rank 0's digest. Those that do not name `what`.
bool job_agrees(sha256_text digest, const char *what);
// Adds up integers over the ranks, in place.
void job_add_up(int64_t *values, size_t count);
// `sent` gets the bytes that this rank sent.
sb_status job_sum(sb_context *context, sb_tensor total, const sb_partial_sum *part, uint64_t *sent);
