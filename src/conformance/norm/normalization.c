// The cases of layer norm and RMS norm.
#include "conformance/norm/normalization.h"

static const sb_case_op layer = ROWS_OP("layer_norm", 0);
static const sb_case_op rms = ROWS_OP("rms_norm", RMS);
static const sb_case_op saving_layer = ROWS_OP("layer_norm_with_statistics", WITH_STATISTICS);
static const sb_case_op saving_rms = ROWS_OP("rms_norm_with_statistics", RMS | WITH_STATISTICS);

#define USUAL(op)                                                                                  \
    {op, {2, 3, 17}}, {op, {1, 2, 8}, NO_WEIGHT}, {op, {1, 0, 5}}, {op, {1, 2, 0}},                \
        {op, {1, 30, 3}, 0, SB_SPECIAL}, {op, {1, 3, 9}, 0, SB_SUBNORMAL},                         \
        {op, {9, 33, 96}, 0, SB_LARGE}, {                                                          \
        op, {1, 2, 20001}, 0, SB_LARGE                                                             \
    }

static const sb_case cases[] = {
    USUAL(&layer),
    USUAL(&rms),
    {&layer, {1, 2, 9}, NO_BIAS},
    {&layer, {1, 2, 9}, NO_WEIGHT | NO_BIAS},
    {&layer, {1, 3, 8192}, 0, SB_LARGE},
    {&layer, {1, 2, 70001}, 0, SB_LARGE},
    {&layer, {1, 2, 262145}, 0, SB_LARGE},
    {&rms, {1, 1, 262145}, NO_WEIGHT, SB_LARGE},
    {&layer, {2, 9, 200}, 0, SB_LARGE, SB_BFLOAT16, 1 << D_BIAS},
    {&saving_layer, {2, 3, 17}},
    {&saving_layer, {1, 30, 3}, NO_WEIGHT, SB_SPECIAL},
    {&saving_layer, {1, 2, 0}},
    {&saving_layer, {9, 33, 96}, 0, SB_LARGE},
    {&saving_layer, {1, 2, 70001}, 0, SB_LARGE},
    {&saving_layer, {1, 1, 262145}, 0, SB_LARGE},
    {&saving_rms, {2, 3, 17}},
};
FAMILY(normalization, cases);
