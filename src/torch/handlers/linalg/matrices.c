// Checks, makes and broadcasts the batches of matrices that factorisations take.
#include "torch/handlers/linalg/matrices.h"

#include <string.h>

sb_aten_matrices sb_aten_as_matrices(sb_aten_call *call, sb_tensor x) {
    if (x.rank < 2) {
        sb_aten_require(call, false, SB_CAUSE_SHAPE, "the shape %s is not that of a matrix",
                        sb_aten_shape_text(call, x));
        return (sb_aten_matrices){.x = {.rank = 2}};
    }
    const int64_t rows = x.shape[x.rank - 2], columns = x.shape[x.rank - 1];
    return (sb_aten_matrices){x, rows, columns, rows < columns ? rows : columns};
}

sb_tensor sb_aten_new_for_each(sb_aten_call *call, const sb_aten_matrices *m, sb_dtype dtype,
                               int rank, const int64_t *sizes) {
    sb_tensor like = m->x;
    for (int d = 0; d < rank; d++)
        like.shape[like.rank - 2 + d] = sizes[d];
    return sb_aten_new(call, dtype, like.rank - 2 + rank, like.shape);
}

sb_tensor sb_aten_identity(sb_aten_call *call, const sb_aten_matrices *m, int64_t columns) {
    const sb_tensor one = sb_aten_new(call, m->x.dtype, SB_SHAPE(m->rows, columns));
    sb_tensor diagonal = sb_aten_flatten(call, one, 0, 1);
    diagonal.shape[0] = m->rows < columns ? m->rows : columns;
    diagonal.strides[0] = columns + 1;
    SB_ATEN_RUN(call, sb_fill_int64, one, 0);
    SB_ATEN_RUN(call, sb_fill_int64, diagonal, 1);
    sb_tensor like = m->x;
    like.shape[like.rank - 1] = columns;
    return sb_broadcast(one, like.rank, like.shape);
}

// Returns x with the leading axes of `batch`.
static sb_tensor in_batch(sb_tensor x, sb_tensor batch) {
    memcpy(batch.shape + batch.rank - 2, x.shape + x.rank - 2, 2 * sizeof *x.shape);
    return sb_broadcast(x, batch.rank, batch.shape);
}

void sb_aten_broadcast_batches(sb_aten_call *call, sb_tensor *a, sb_tensor *b) {
    sb_tensor forms[] = {sb_aten_as_matrices(call, *a).x, sb_aten_as_matrices(call, *b).x};
    if (!sb_aten_ok(call))
        return;
    for (int i = 0; i < 2; i++)
        forms[i].shape[forms[i].rank - 2] = forms[i].shape[forms[i].rank - 1] = 1;
    const sb_tensor batch = sb_broadcast_shape(forms[0], forms[1]);
    if (batch.flaw) {
        sb_aten_require(call, false, SB_CAUSE_SHAPE, "the batches of %s and %s do not broadcast",
                        sb_aten_shape_text(call, *a), sb_aten_shape_text(call, *b));
        return;
    }
    *a = in_batch(*a, batch);
    *b = in_batch(*b, batch);
}
