// The cases of layer, RMS and group norm in float64, which have the orders of float32.
#define SB_FLOAT64_FAMILY
#include "conformance/norm/normalization.h"

static const sb_case_op layer = ROWS_OP("float64_layer_norm", WITH_STATISTICS);
static const sb_case_op rms = ROWS_OP("float64_rms_norm", RMS | WITH_STATISTICS);
static const sb_case_op group = GROUPS_OP("float64_group_norm", WITH_STATISTICS);

static const sb_case cases[] = {
    {&layer, {2, 3, 17}},
    {&layer, {1, 9, 3}, NO_WEIGHT | NO_BIAS, SB_SPECIAL},
    {&layer, {1, 3, 1}},
    {&layer, {1, 0, 5}},
    {&rms, {2, 3, 17}},
    {&group, {3, 3, 7, 2}},
    {&group, {3, 2, 8, 2}, NO_WEIGHT},
};
FAMILY(normalization_float64, cases);
