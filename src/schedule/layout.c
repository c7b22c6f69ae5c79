// Makes dense copies of operands, and the views that save making them.
#include "schedule/layout.h"
#include "schedule/elementwise/copy.h"

sb_tensor sb_dense_output(sb_call *call, sb_tensor y) {
    return !sb_is_present(y) || sb_is_dense(y) ? y : sb_scratch(call, y.dtype, y.rank, y.shape);
}

void sb_commit_output(sb_call *call, sb_tensor y, sb_tensor dense) {
    if (dense.buffer != y.buffer)
        sb_run_copy(call, y, dense);
}

sb_tensor sb_dense_input(sb_call *call, sb_tensor x) {
    sb_tensor dense = sb_dense_output(call, x);
    if (dense.buffer != x.buffer)
        sb_run_copy(call, dense, x);
    return dense;
}

sb_tensor sb_float32_output(sb_call *call, sb_tensor y) {
    return sb_is_half(y.dtype) ? sb_scratch(call, SB_FLOAT32, y.rank, y.shape)
                               : sb_dense_output(call, y);
}

sb_tensor sb_float32_input(sb_call *call, sb_tensor x) {
    sb_tensor dense = sb_float32_output(call, x);
    if (dense.buffer != x.buffer)
        sb_run_copy(call, dense, x);
    return dense;
}

sb_tensor sb_rows_view(sb_tensor x) {
    if (x.flaw)
        return x;
    sb_tensor rows = {.buffer = x.buffer,
                      .offset = x.offset,
                      .dtype = x.dtype,
                      .rank = 2,
                      .shape = {1, x.shape[x.rank - 1]},
                      .strides = {0, x.strides[x.rank - 1]}};
    for (int d = x.rank - 2; d >= 0; d--) {
        if (rows.shape[0] == 1)
            rows.strides[0] = x.strides[d];
        else if (x.shape[d] != 1 && x.strides[d] != rows.strides[0] * rows.shape[0] &&
                 sb_element_count(x) > 0)
            rows.flaw = "the leading dimensions do not merge";
        rows.shape[0] *= x.shape[d];
    }
    return rows;
}

sb_tensor sb_rows_input(sb_call *call, sb_tensor x) {
    return sb_rows_view(sb_rows_view(x).flaw ? sb_dense_input(call, x) : x);
}

int64_t sb_row_width(sb_tensor x) {
    int64_t width = 1;
    for (int d = 1; d < x.rank; d++)
        width *= x.shape[d];
    return width;
}

sb_tensor sb_strided(sb_tensor x, int64_t skip, int rank, const int64_t *shape,
                     const int64_t *strides) {
    x.offset += skip;
    x.rank = rank;
    memcpy(x.shape, shape, (size_t)rank * sizeof *shape);
    memcpy(x.strides, strides, (size_t)rank * sizeof *strides);
    return x;
}
