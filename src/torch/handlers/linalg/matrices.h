// Declares what the handlers of factorisations do with batches of matrices.
#ifndef SB_TORCH_HANDLERS_LINALG_MATRICES_H
#define SB_TORCH_HANDLERS_LINALG_MATRICES_H

#include "torch/tensors.h"

#include <samebits/linalg.h>

// Describes x[..., rows, columns]. If x has too few axes, the call fails and the sizes are zero.
typedef struct sb_aten_matrices {
    sb_tensor x;
    int64_t rows, columns, shorter;
} sb_aten_matrices;

sb_aten_matrices sb_aten_as_matrices(sb_aten_call *call, sb_tensor x);

// Returns a new tensor with the leading axes of m, and then `sizes`.
sb_tensor sb_aten_new_for_each(sb_aten_call *call, const sb_aten_matrices *m, sb_dtype dtype,
                               int rank, const int64_t *sizes);

// Returns identity matrices with the batch and the rows of m.
sb_tensor sb_aten_identity(sb_aten_call *call, const sb_aten_matrices *m, int64_t columns);

// Broadcasts the leading axes of two batches of matrices against each other.
void sb_aten_broadcast_batches(sb_aten_call *call, sb_tensor *a, sb_tensor *b);

static inline sb_tensor sb_aten_transposed_if(bool is_wanted, sb_tensor x) {
    return is_wanted ? sb_transpose(x, -1, -2) : x;
}

#endif
