// The cases of padding in float64, which has the order of float32.
#define SB_FLOAT64_FAMILY
#include "conformance/conv/padding.h"

static const sb_case_op pad = {"float64_pad", describe, run, reference};
static const sb_case cases[] = {
    {&pad, {2, 3, 5}, 1, SB_SPECIAL},
    {&pad, {1, 1, 2, 1}},
};
FAMILY(padding_float64, cases);
