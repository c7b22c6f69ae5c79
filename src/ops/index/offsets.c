// Checks offsets, and converts between them and sorted indices.
#include "ops/index/offsets.h"
#include "ops/index/indices.h"
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"
#include "schedule/layout.h"

enum {
    SEARCH_ITERATIONS = 32,
    MAX_SIZE = INT32_MAX - 1024, // so that a kernel may look a block past the end
};

void sb_check_int32_sizes(sb_call *call, const char *name, sb_tensor x) {
    for (int d = 0; d < x.rank && sb_call_ok(call); d++)
        sb_require_cause(call, SB_CAUSE_SHAPE, x.shape[d] <= MAX_SIZE,
                         "%s has shape %s, and the limit of a size is %d", name,
                         sb_shape_text(x).text, MAX_SIZE);
}

void sb_check_index_list(sb_call *call, const char *name, sb_tensor x, int flags, int rank) {
    sb_check_indices(call, name, x, flags);
    sb_check_rank(call, name, x, rank, rank);
    sb_check_int32_sizes(call, name, x);
}

sb_tensor sb_offsets_input(sb_call *call, sb_tensor offsets, int64_t limit) {
    const sb_tensor checked = sb_scratch(call, SB_INT32, offsets.rank, offsets.shape);
    const sb_tensor lists = sb_rows_view(offsets);
    sb_launch_grid(call,
                   SB_TASK(check_offsets, .checked = {&checked}, .offsets = {&lists},
                           .fault = {&call->context->fault}, .row_stride = lists.strides[0],
                           .column_stride = lists.strides[1], .limit = limit,
                           .is_int64 = offsets.dtype == SB_INT64, .op = sb_expect_fault(call)),
                   (sb_grid){.rows = lists.shape[0], .columns = lists.shape[1]});
    return checked;
}

// Returns scratch with the shape of `sorted`, but for a last axis of n: see count_sorted.
static sb_tensor counts_of(sb_call *call, sb_tensor sorted, int64_t n, int first_bound,
                           int first_count) {
    const sb_tensor lists = sb_rows_view(sorted);
    sorted.shape[sorted.rank - 1] = n;
    const sb_tensor counts = sb_scratch(call, SB_INT32, sorted.rank, sorted.shape);
    sb_launch_grid(call,
                   SB_TASK(count_sorted, .counts = {&counts}, .sorted = {&lists},
                           .length = lists.shape[1], .first_bound = first_bound,
                           .first_count = first_count),
                   (sb_grid){lists.shape[0], n, SEARCH_ITERATIONS});
    return counts;
}

sb_tensor sb_segment_ids(sb_call *call, sb_tensor offsets, int64_t n, int first_id) {
    return counts_of(call, offsets, n, 0, first_id);
}

sb_tensor sb_offsets_of_indices(sb_call *call, sb_tensor indices, int64_t segments) {
    return counts_of(call, indices, segments + 1, -1, 0);
}

static bool check_conversion(sb_call *call, sb_tensor offsets, int offsets_flags, sb_tensor indices,
                             int indices_flags) {
    sb_check_index_list(call, "offsets", offsets, offsets_flags, 1);
    sb_check_index_list(call, "indices", indices, indices_flags, 1);
    sb_require_cause(call, SB_CAUSE_SHAPE, offsets.shape[0] > 0, "offsets is empty");
    return sb_call_ok(call);
}

sb_status sb_expand_offsets(sb_context *context, sb_tensor indices, sb_tensor offsets) {
    sb_call call = sb_call_begin(context, "sb_expand_offsets");
    if (check_conversion(&call, offsets, SB_IN, indices, SB_OUT)) {
        const int64_t n = indices.shape[0];
        sb_run_copy(&call, indices,
                    sb_segment_ids(&call, sb_offsets_input(&call, offsets, n), n, -1));
    }
    return sb_call_end(&call);
}

sb_status sb_compress_indices(sb_context *context, sb_tensor offsets, sb_tensor indices) {
    sb_call call = sb_call_begin(context, "sb_compress_indices");
    if (check_conversion(&call, offsets, SB_OUT, indices, SB_IN)) {
        // Sorted indices obey the rule of offsets.
        const int64_t segments = offsets.shape[0] - 1;
        sb_require_cause(&call, SB_CAUSE_SHAPE, segments > 0 || indices.shape[0] == 0,
                         "there are indices, but no segments");
        const sb_tensor sorted = sb_offsets_input(&call, indices, segments - 1);
        sb_run_copy(&call, offsets, sb_offsets_of_indices(&call, sorted, segments));
    }
    return sb_call_end(&call);
}
