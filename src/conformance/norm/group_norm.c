// The cases of group norm.
#include "conformance/norm/normalization.h"

static const sb_case_op group_norm = GROUPS_OP("group_norm", 0);
static const sb_case_op saving = GROUPS_OP("group_norm_with_statistics", WITH_STATISTICS);

static const sb_case cases[] = {
    {&group_norm, {3, 3, 7, 2}},
    {&group_norm, {3, 2, 8, 2}},
    {&group_norm, {2, 6, 1, 1}, NO_WEIGHT},
    {&group_norm, {2, 1, 5, 2}, NO_BIAS, SB_SPECIAL},
    {&group_norm, {0, 2, 4, 2}},
    {&saving, {3, 3, 7, 2}},
    {&saving, {2, 2, 0, 2}},
    {&group_norm, {2, 2, 9, 2}, 0, SB_SPECIAL},
    {&saving, {3, 2, 256, 2}, 0, SB_LARGE},
    {&saving, {3, 3, 301, 2}, 0, SB_LARGE},
    {&saving, {2, 2, 40, 2}, NO_WEIGHT, SB_LARGE, SB_BFLOAT16, 1 << MEAN | 1 << INVERSE},
    {&saving, {3, 3, 7, 2}, 0, SB_LARGE, SB_BFLOAT16, 1 << MEAN | 1 << INVERSE},
};
FAMILY(group_norm, cases);
