#include "reference.h"

extern const sb_family EXPORTED(sb_family_elementwise);
extern const sb_family EXPORTED(sb_family_activation);
extern const sb_family EXPORTED(sb_family_reduce);
extern const sb_family EXPORTED(sb_family_matmul);
extern const sb_family EXPORTED(sb_family_random);
extern const sb_family EXPORTED(sb_family_indexing);
extern const sb_family EXPORTED(sb_family_normalization);
extern const sb_family EXPORTED(sb_family_softmax);
extern const sb_family EXPORTED(sb_family_loss);
extern const sb_family EXPORTED(sb_family_lstm);
extern const sb_family EXPORTED(sb_family_optimizer);
extern const sb_family EXPORTED(sb_family_digest);

const sb_family *const EXPORTED(sb_families)[] = {
    &EXPORTED(sb_family_elementwise),
    &EXPORTED(sb_family_activation),
    &EXPORTED(sb_family_reduce),
    &EXPORTED(sb_family_matmul),
    &EXPORTED(sb_family_random),
    &EXPORTED(sb_family_indexing),
    &EXPORTED(sb_family_normalization),
    &EXPORTED(sb_family_softmax),
    &EXPORTED(sb_family_loss),
    &EXPORTED(sb_family_lstm),
    &EXPORTED(sb_family_optimizer),
    &EXPORTED(sb_family_digest),
    NULL,
};
