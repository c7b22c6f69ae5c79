// Gather and scatter-add of whole rows, and the embedding layer.
#include "schedule/index/embedding.h"
#include "ops/index/indices.h"
#include "schedule/index/embedding.h"
#include "schedule/layout.h"

typedef enum row_use {
    ONE_ROW,    // each index stands for a row of the result
    SUMMED_ROWS // the table's rows are summed along the last axis of the indices
} row_use;

static void check_layout(sb_call *call, const char *rows_name, sb_tensor rows,
                         const char *table_name, sb_tensor table, sb_tensor indices, row_use use) {
    const bool summed = use == SUMMED_ROWS;
    sb_check_indices(call, "indices", indices, SB_IN);
    sb_check_rank(call, "indices", indices, summed, SB_MAX_RANK);
    sb_check_rank(call, table_name, table, 1, SB_MAX_RANK + 1 - indices.rank);
    sb_require_cause(call, SB_CAUSE_SHAPE,
                     table.shape[0] <= INT32_MAX && sb_element_count(indices) <= INT32_MAX,
                     "%s %s or indices %s pass the limit of 2^31 - 1 rows", table_name,
                     sb_shape_text(table).text, sb_shape_text(indices).text);
    if (!sb_call_ok(call))
        return;
    indices.rank -= summed;
    const sb_tensor expected = sb_gather_shape(table, indices);
    sb_check_shape(call, rows_name, rows, expected.rank, expected.shape);
}

static sb_status gather(sb_context *context, const char *op, row_use use, const char *name,
                        sb_tensor rows, sb_tensor table, sb_tensor indices, int64_t ignore) {
    sb_call call = sb_call_begin(context, op);
    const sb_dtype dtype = use == ONE_ROW && table.dtype == SB_INT32 ? SB_INT32 : SB_FLOAT32;
    sb_check(&call, "table", table, dtype, SB_IN);
    sb_check(&call, name, rows, dtype, SB_OUT);
    check_layout(&call, name, rows, "table", table, indices, use);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor result = sb_dense_output(&call, rows);
    indices = sb_indices_input(&call, indices, table.shape[0], ignore);
    table = sb_dense_input(&call, table);
    if (use == ONE_ROW)
        sb_run_gather(&call, result, table, indices, ignore);
    else
        sb_run_gather_add(&call, result, table, sb_rows_view(indices), ignore);
    sb_commit_output(&call, rows, result);
    return sb_call_end(&call);
}

sb_status sb_gather(sb_context *context, sb_tensor rows, sb_tensor table, sb_tensor indices,
                    int64_t ignore) {
    return gather(context, "sb_gather", ONE_ROW, "rows", rows, table, indices, ignore);
}

sb_status sb_embedding(sb_context *context, sb_tensor y, sb_tensor table, sb_tensor indices) {
    return gather(context, "sb_embedding", ONE_ROW, "y", y, table, indices, SB_IGNORE_NOTHING);
}

sb_status sb_gather_add(sb_context *context, sb_tensor y, sb_tensor table, sb_tensor indices,
                        int64_t ignore) {
    return gather(context, "sb_gather_add", SUMMED_ROWS, "y", y, table, indices, ignore);
}

sb_status sb_scatter_add(sb_context *context, sb_tensor table, sb_tensor indices, sb_tensor rows,
                         int64_t ignore) {
    sb_call call = sb_call_begin(context, "sb_scatter_add");
    sb_check(&call, "table", table, SB_FLOAT32, SB_OUT);
    sb_check(&call, "rows", rows, SB_FLOAT32, SB_IN);
    check_layout(&call, "rows", rows, "table", table, indices, ONE_ROW);
    const sb_tensor dense = sb_dense_input(&call, table);
    indices = sb_indices_input(&call, indices, table.shape[0], ignore);
    sb_run_scatter_add(&call, dense, indices, sb_dense_input(&call, rows), 1, ignore);
    sb_commit_output(&call, table, dense);
    return sb_call_end(&call);
}

static sb_status table_gradient(sb_context *context, const char *op, row_use use, sb_tensor d_table,
                                sb_tensor dy, sb_tensor indices, int64_t ignore) {
    sb_call call = sb_call_begin(context, op);
    sb_check(&call, "d_table", d_table, SB_FLOAT32, SB_OUT);
    sb_check(&call, "dy", dy, SB_FLOAT32, SB_IN);
    check_layout(&call, "dy", dy, "d_table", d_table, indices, use);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const int64_t repeat = use == SUMMED_ROWS ? indices.shape[indices.rank - 1] : 1;
    indices = sb_indices_input(&call, indices, d_table.shape[0], ignore);
    sb_run_table_gradient(&call, d_table, indices, dy, repeat, ignore);
    return sb_call_end(&call);
}

sb_status sb_embedding_backward(sb_context *context, sb_tensor d_table, sb_tensor dy,
                                sb_tensor indices, int64_t padding) {
    return table_gradient(context, "sb_embedding_backward", ONE_ROW, d_table, dy, indices, padding);
}

sb_status sb_gather_add_backward(sb_context *context, sb_tensor d_table, sb_tensor dy,
                                 sb_tensor indices, int64_t ignore) {
    return table_gradient(context, "sb_gather_add_backward", SUMMED_ROWS, d_table, dy, indices,
                          ignore);
}
