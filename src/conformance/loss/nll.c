// The cases of the negative log-likelihood in float32.
#include "conformance/loss/nll.h"

static const sb_case_op nll = {"nll_loss", describe, run, reference};
static const sb_case cases[] = {
    {&nll, {19, 5}, SB_MEAN_OF_TERMS},
    {&nll, {7, 19}, SB_EACH_TERM | WEIGHTED},
    {&nll, {2, 3, 19}, SB_MEAN_OF_TERMS | WEIGHTED},
    {&nll, {2, 3, 19}, SB_EACH_TERM | WEIGHTED, SB_SPECIAL},
    {&nll, {0, 3}, SB_SUM_OF_TERMS},
    {&nll, {3, 21, 900}, SB_SUM_OF_TERMS, SB_LARGE},
};
FAMILY(nll, cases);
