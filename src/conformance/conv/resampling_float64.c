// The cases of grid sampling in float64, which has the order of float32.
#define SB_FLOAT64_FAMILY
#include "conformance/conv/resampling.h"

static const sb_case_op sampling = {"float64_grid_sample", describe, run, reference_sampling,
                                    GRID_SAMPLE};
static const sb_case cases[] = {
    {&sampling, {2, 2, 3, 4, 2, 5}, SB_LINEAR, SB_SPECIAL},
    {&sampling, {1, 1, 2, 3, 2, 3}, SB_LINEAR | BORDER | ALIGNED | DEEP},
    {&sampling, {1, 2, 4, 5, 2, 5}, SB_NEAREST | REFLECTION | ALIGNED},
    {&sampling, {1, 3, 4, 5, 1, 9}, SB_CUBIC | REFLECTION},
};
FAMILY(resampling_float64, cases);
