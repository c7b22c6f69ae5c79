// The cases of the negative log-likelihood in float64, which has the order of float32.
#define SB_FLOAT64_FAMILY
#include "conformance/loss/nll.h"

static const sb_case_op nll = {"float64_nll_loss", describe, run, reference};
static const sb_case cases[] = {
    {&nll, {19, 5}, SB_MEAN_OF_TERMS},
    {&nll, {2, 3, 19}, SB_MEAN_OF_TERMS | WEIGHTED},
    {&nll, {2, 3, 19}, SB_EACH_TERM | WEIGHTED, SB_SPECIAL},
    {&nll, {0, 3}, SB_SUM_OF_TERMS},
};
FAMILY(nll_float64, cases);
