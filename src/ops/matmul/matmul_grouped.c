// The entry and the checks of the grouped matmul.
#include "schedule/matmul/matmul_grouped.h"
#include "ops/index/offsets.h"

static void check_types(sb_call *call, sb_tensor c, sb_tensor a, sb_tensor b) {
    sb_check_kind(call, "c", c, TYPE_KIND_FLOAT, SB_OUT);
    sb_check_kind(call, "a", a, TYPE_KIND_FLOAT, SB_IN);
    sb_check_kind(call, "b", b, TYPE_KIND_FLOAT, SB_IN);
    sb_require_cause(call, SB_CAUSE_DTYPE,
                     a.dtype == b.dtype &&
                         (c.dtype == a.dtype || (c.dtype == SB_FLOAT32 && sb_is_half(a.dtype))),
                     "a of %s times b of %s does not give c of %s", sb_dtype_name(a.dtype),
                     sb_dtype_name(b.dtype), sb_dtype_name(c.dtype));
}

static void check_shapes(sb_call *call, sb_tensor c, sb_tensor a, sb_tensor b, sb_tensor ends) {
    sb_check_index_list(call, "ends", ends, SB_IN, 1);
    sb_check_rank(call, "a", a, 2, 3);
    sb_check_rank(call, "b", b, 2, a.rank == 2 ? 3 : 2);
    sb_check_int32_sizes(call, "a", a);
    sb_check_int32_sizes(call, "b", b);
    if (!sb_call_ok(call))
        return;
    const int64_t groups = ends.shape[0], m = a.shape[a.rank - 2], k = a.shape[a.rank - 1],
                  n = b.shape[b.rank - 1];
    // The one operand of rank 3 has the groups as its first axis.
    const int c_rank = a.rank == b.rank ? 3 : 2;
    sb_check_shape(call, "a", a, a.rank, (const int64_t[]){groups, m, k} + 3 - a.rank);
    sb_check_shape(call, "b", b, b.rank, (const int64_t[]){groups, k, n} + 3 - b.rank);
    sb_check_shape(call, "c", c, c_rank, (const int64_t[]){groups, m, n} + 3 - c_rank);
}

sb_status sb_grouped_matmul(sb_context *context, sb_tensor c, sb_tensor a, sb_tensor b,
                            sb_tensor ends) {
    sb_call call = sb_call_begin(context, "sb_grouped_matmul");
    check_types(&call, c, a, b);
    check_shapes(&call, c, a, b, ends);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    // Groups of columns are groups of rows in the transpose, and the factors of an FMA commute.
    if (a.rank == 3) {
        const sb_tensor matrices = sb_transpose(a, 1, 2);
        c = sb_transpose(c, 0, 1);
        a = sb_transpose(b, 0, 1);
        b = matrices;
    }
    ends = sb_offsets_input(&call, ends, c.rank == 3 ? a.shape[1] : a.shape[0]);
    sb_run_grouped_matmul(&call, c, a, b, ends);
    return sb_call_end(&call);
}
