// The cases of padding in float32.
#include "conformance/conv/padding.h"

static const sb_case_op pad = {"pad", describe, run, reference};
static const sb_case cases[] = {
    {&pad, {2, 19}},
    {&pad, {1, 1, 2, 1}},
    {&pad, {2, 3, 5}, 1, SB_SPECIAL},
    {&pad, {1, 2, 1, 3}, 2},
    {&pad, {2, 5, 3}, 3},
    {&pad, {19, 6}},
    {&pad, {2, 5, 1100}, 0, SB_LARGE}, // a CPU's variant, with rows longer than a patch
};
FAMILY(padding, cases);
