// The cases of batch norm in float64, which has the orders of float32.
#define SB_FLOAT64_FAMILY
#include "conformance/norm/batch_norm.h"

static const sb_case_op layer = LAYER_OP("float64_batch_norm", WITH_STATISTICS);
static const sb_case_op in_parts = PARTS_OP("float64_batch_norm_in_parts");

static const sb_case cases[] = {
    {&layer, {2, 3, 9}},
    {&layer, {4, 9, 1}, BARE, SB_SPECIAL},
    {&layer, {1, 3, 4}, FROZEN},
    {&in_parts, {2, 3, 9}},
};
FAMILY(batch_norm_float64, cases);
