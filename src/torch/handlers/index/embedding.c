// Handles an embedding and its gradient. A row of the gradient adds its terms in source order.
#include "torch/tensors.h"

SB_ATEN_HANDLER(embedding, weight, indices, padding_idx, scale_grad_by_freq, sparse) {
    const sb_tensor table = args->weight.tensor, indices = args->indices.tensor;
    const bool has_indices = indices.dtype == SB_INT64 || indices.dtype == SB_INT32;
    if (table.rank != 2 || !has_indices || indices.rank == SB_MAX_RANK)
        sb_aten_leave_to_pytorch(call);
    const sb_tensor y = sb_aten_new_shaped(call, table.dtype, sb_gather_shape(table, indices));
    SB_ATEN_RUN(call, sb_index, y, table, &indices, 1, 0);
    sb_aten_return(call, y);
}

// Divides each row of dy by the number of times that its index occurs.
static sb_tensor divided_by_frequency(sb_aten_call *call, sb_tensor dy, sb_tensor indices,
                                      int64_t rows) {
    const sb_tensor counts = sb_aten_new(call, SB_INT64, SB_SHAPE(rows));
    SB_ATEN_RUN(call, sb_fill_int64, counts, 0);
    SB_ATEN_RUN(call, sb_index_put, counts, &indices, 1, sb_aten_integer(call, SB_INT64, 1),
                SB_INDEX_ADD);
    const sb_tensor frequencies = sb_aten_new_shaped(call, dy.dtype, indices);
    SB_ATEN_RUN(call, sb_index, frequencies, sb_aten_cast(call, counts, dy.dtype), &indices, 1, 0);
    const sb_tensor y = sb_aten_new_shaped(call, dy.dtype, dy);
    SB_ATEN_RUN(call, sb_divide, y, dy, sb_insert_axis(frequencies, -1));
    return y;
}

SB_ATEN_HANDLER(embedding_dense_backward, grad_output, indices, num_weights, padding_idx,
                scale_grad_by_freq) {
    const sb_tensor indices = args->indices.tensor;
    const int64_t rows = args->num_weights.integer, padding = args->padding_idx.integer;
    sb_tensor dy = args->grad_output.tensor;
    if (!sb_aten_require(call, dy.rank == indices.rank + 1, SB_CAUSE_SHAPE,
                         "the gradient has %d axes, and the indices %d", dy.rank, indices.rank))
        return;
    const sb_tensor d_table = sb_aten_new(call, dy.dtype, SB_SHAPE(rows, dy.shape[dy.rank - 1]));
    if (args->scale_grad_by_freq.integer)
        dy = divided_by_frequency(call, dy, indices, rows);
    if (dy.dtype == SB_FLOAT64) {
        SB_ATEN_RUN(call, sb_fill_int64, d_table, 0);
        SB_ATEN_RUN(call, sb_index_put, d_table, &indices, 1, dy, SB_INDEX_ADD);
        if (padding >= 0 && padding < rows)
            SB_ATEN_RUN(call, sb_fill_int64, sb_select(d_table, 0, padding), 0);
    } else {
        SB_ATEN_RUN(call, sb_embedding_backward, d_table, dy, indices, padding);
    }
    sb_aten_return(call, d_table);
}
