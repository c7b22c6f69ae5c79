#include "trainer/ranks.h"

const char *job_launcher(void) {
    // Each is from that value on. PMIx gives a process only its rank.
    static const struct {
        const char *name;
        long least;
    } signs[] = {{"OMPI_COMM_WORLD_SIZE", 2},
                 {"PMI_SIZE", 2},
                 {"MV2_COMM_WORLD_SIZE", 2},
                 {"SLURM_STEP_NUM_TASKS", 2},
                 {"PMIX_RANK", 0}};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        const char *value = getenv(signs[i].name);
        if (value && *value)
            return strtol(value, NULL, 10) >= signs[i].least ? signs[i].name : NULL;
    }
    return NULL;
}
