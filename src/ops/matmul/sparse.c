// The entries and checks of products with a sparse matrix.
#include "schedule/matmul/sparse.h"
#include "ops/compose.h"
#include "ops/index/indices.h"
#include "ops/index/offsets.h"
#include "schedule/index/embedding.h"
#include "schedule/index/sort.h"
#include "schedule/layout.h"

static void check_matrix(sb_call *call, const char *name, sb_tensor x, int flags) {
    sb_check_kind(call, name, x, TYPE_KIND_FLOAT, flags);
    sb_check_rank(call, name, x, 2, 2);
    sb_check_int32_sizes(call, name, x);
}

static void check_entries(sb_call *call, sb_tensor columns, sb_tensor values, int values_flags) {
    sb_check_index_list(call, "columns", columns, SB_IN, 1);
    sb_check_any_float(call, "values", values, values_flags, 1, columns.shape);
}

static void check_product(sb_call *call, sb_tensor y, sb_tensor columns, sb_tensor values,
                          sb_tensor x) {
    check_matrix(call, "y", y, SB_OUT);
    check_matrix(call, "x", x, SB_IN);
    sb_check_shape(call, "y", y, SB_SHAPE(y.shape[0], x.shape[1]));
    check_entries(call, columns, values, SB_IN);
}

// Returns x dense, and in the type in which `result` is computed.
static sb_tensor working_input(sb_call *call, sb_tensor x, sb_tensor result) {
    return sb_dense_input(call, sb_as_type(call, x, sb_working_type(result)));
}

// Multiplies by a matrix whose offsets and order are ready, and whose other parts are as given.
static void multiply(sb_call *call, sb_tensor y, sb_csr a, sb_tensor x) {
    a.columns = sb_indices_input(call, a.columns, x.shape[0], SB_IGNORE_NOTHING);
    a.values = working_input(call, a.values, y);
    const sb_tensor result = sb_float32_output(call, y);
    sb_run_csr_matmul(call, result, &a, working_input(call, x, y));
    sb_commit_output(call, y, result);
}

sb_status sb_csr_matmul(sb_context *context, sb_tensor y, sb_tensor offsets, sb_tensor columns,
                        sb_tensor values, sb_tensor x) {
    sb_call call = sb_call_begin(context, "sb_csr_matmul");
    check_product(&call, y, columns, values, x);
    sb_check_index_list(&call, "offsets", offsets, SB_IN, 1);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    sb_check_shape(&call, "offsets", offsets, SB_SHAPE(y.shape[0] + 1));
    offsets = sb_offsets_input(&call, offsets, values.shape[0]);
    multiply(&call, y, (sb_csr){.offsets = offsets, .columns = columns, .values = values}, x);
    return sb_call_end(&call);
}

// A stable sort by row makes the matrix CSR. It puts the entries with a bad row after all others.
sb_status sb_coo_matmul(sb_context *context, sb_tensor y, sb_tensor rows, sb_tensor columns,
                        sb_tensor values, sb_tensor x) {
    sb_call call = sb_call_begin(context, "sb_coo_matmul");
    check_product(&call, y, columns, values, x);
    sb_check_indices(&call, "rows", rows, SB_IN);
    sb_check_shape(&call, "rows", rows, 1, columns.shape);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const int64_t m = y.shape[0];
    rows = sb_indices_input(&call, rows, m, SB_IGNORE_NOTHING);
    const sb_sorted sorted = rows.shape[0] > 0 ? sb_run_sort(&call, rows, SB_NONE, (uint32_t)m)
                                               : (sb_sorted){.keys = rows};
    if (sb_call_ok(&call))
        multiply(&call, y,
                 (sb_csr){.offsets = sb_offsets_of_indices(&call, sorted.keys, m),
                          .columns = columns,
                          .values = values,
                          .order = sorted.payload},
                 x);
    return sb_call_end(&call);
}

sb_status sb_sampled_matmul(sb_context *context, sb_tensor values, sb_tensor rows,
                            sb_tensor columns, sb_tensor a, sb_tensor b) {
    sb_call call = sb_call_begin(context, "sb_sampled_matmul");
    check_entries(&call, columns, values, SB_OUT);
    sb_check_indices(&call, "rows", rows, SB_IN);
    sb_check_shape(&call, "rows", rows, 1, columns.shape);
    check_matrix(&call, "a", a, SB_IN);
    check_matrix(&call, "b", b, SB_IN);
    sb_check_shape(&call, "b", b, SB_SHAPE(a.shape[1], b.shape[1]));
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    rows = sb_indices_input(&call, rows, a.shape[0], SB_IGNORE_NOTHING);
    columns = sb_indices_input(&call, columns, b.shape[1], SB_IGNORE_NOTHING);
    a = working_input(&call, a, values);
    b = working_input(&call, sb_transpose(b, 0, 1), values);
    const sb_tensor result = sb_float32_output(&call, values);
    sb_run_sampled_matmul(&call, result, rows, columns, a, b);
    sb_commit_output(&call, values, result);
    return sb_call_end(&call);
}
