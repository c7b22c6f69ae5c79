// The cases of batch norm.
#include "conformance/norm/batch_norm.h"

static const sb_case_op batch_norm = LAYER_OP("batch_norm", PLAIN);
static const sb_case_op saving = LAYER_OP("batch_norm_with_statistics", WITH_STATISTICS);
static const sb_case_op in_parts = PARTS_OP("batch_norm_in_parts");

static const sb_case cases[] = {
    {&batch_norm, {2, 3, 9}},
    {&batch_norm, {6, 9, 1}, BARE},
    {&batch_norm, {1, 3, 4}, FROZEN},
    {&batch_norm, {1, 0, 4}},
    {&batch_norm, {1, 12, 1}, 0, SB_SPECIAL},
    {&batch_norm, {19, 8, 784}, 0, SB_LARGE},
    {&batch_norm, {40, 19, 1}, 0, SB_LARGE},
    {&batch_norm, {9, 41, 49}, 0, SB_LARGE},
    {&batch_norm, {3, 5, 100}, 0, SB_LARGE, SB_FLOAT16, 1 << RUNNING_MEAN | 1 << RUNNING_VARIANCE},
    {&saving, {2, 3, 9}},
    {&saving, {1, 12, 1}, BARE, SB_SPECIAL},
    {&saving, {1, 3, 4}, FROZEN},
    {&saving, {41, 2, 18}},
    {&saving, {2, 2, 9000}, 0, SB_LARGE},
    {&in_parts, {2, 3, 9}},
    {&in_parts, {3, 12, 1}, 0, SB_SPECIAL},
};

FAMILY(batch_norm, cases);
