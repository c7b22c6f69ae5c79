// Tells from the environment whether an MPI launcher started this process.
#include "trainer/ranks.h"

const char *mpi_launcher_variable(void) {
    // A variable means several ranks from its least value on. PMIx gives a process only its rank.
    static const struct {
        const char *name;
        long least;
    } variables[] = {{"OMPI_COMM_WORLD_SIZE", 2},
                     {"PMI_SIZE", 2},
                     {"MV2_COMM_WORLD_SIZE", 2},
                     {"SLURM_STEP_NUM_TASKS", 2},
                     {"PMIX_RANK", 0}};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i].name);
        if (value && *value)
            return strtol(value, NULL, 10) >= variables[i].least ? variables[i].name : NULL;
    }
    return NULL;
}
