#include "reference.h"

// clang-format off
#define FAMILIES(EACH) \
    EACH(elementwise) EACH(activation) EACH(formulas) EACH(power) EACH(cast) \
    EACH(reduce) EACH(ordering) EACH(matmul) EACH(random) EACH(indexing) \
    EACH(normalization) EACH(softmax) EACH(attention) \
    EACH(loss) EACH(recurrent) EACH(segments) EACH(hashing) EACH(convolution) EACH(pooling) \
    EACH(batch_norm) EACH(optimizer) EACH(digest) EACH(copy) EACH(conversion) \
    EACH(compare) EACH(integer) EACH(folds) EACH(addressing) EACH(pointwise) \
    EACH(nll) EACH(resizing) EACH(float64_maps) EACH(float64_lines) EACH(linalg) EACH(signal) \
    EACH(ctc) EACH(samplers) EACH(volumes) EACH(resampling) EACH(statistics) EACH(distances) \
    EACH(margins) EACH(scaled_products) EACH(ranges) EACH(choices) EACH(matrix_functions)
// clang-format on

#define DECLARATION(name) extern const sb_family EXPORTED(sb_family_##name);
#define ENTRY(name) &EXPORTED(sb_family_##name),

FAMILIES(DECLARATION)

const sb_family *const EXPORTED(sb_families)[] = {FAMILIES(ENTRY) NULL};
