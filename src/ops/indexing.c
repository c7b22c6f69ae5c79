// Gather, scatter-add and the embedding layer.
#include "ops/internal.h"

enum { MAX_OWNERS = 64 };

static int64_t row_width(sb_tensor table) {
    int64_t width = 1;
    for (int d = 1; d < table.rank; d++)
        width *= table.shape[d];
    return width;
}

void sb_run_index_check(sb_call *call, sb_tensor indices, int64_t limit, int64_t ignore) {
    if (!sb_call_ok(call))
        return;
    sb_launch_grid(call, (sb_kernel){&sb_program_indexing, "check_indices"},
                   (sb_grid){.rows = 1, .columns = sb_element_count(indices)},
                   SB_ARGUMENTS(SB_LONG(limit, ignore), SB_INT(sb_expect_bad_index(call)),
                                SB_TENSOR(call->context->fault), SB_TENSOR(indices)));
}

void sb_run_gather(sb_call *call, sb_tensor rows, sb_tensor table, sb_tensor indices,
                   int64_t ignore) {
    sb_launch_grid(call, (sb_kernel){&sb_program_indexing, "gather_rows"},
                   (sb_grid){.rows = sb_element_count(indices), .columns = row_width(table)},
                   SB_ARGUMENTS(SB_LONG(table.shape[0], ignore), SB_TENSOR(rows), SB_TENSOR(table),
                                SB_TENSOR(indices)));
}

void sb_run_gather_add(sb_call *call, sb_tensor rows, sb_tensor table, sb_tensor indices,
                       int64_t ignore) {
    sb_launch_grid(call, (sb_kernel){&sb_program_indexing, "add_gathered_rows"},
                   (sb_grid){indices.shape[0], row_width(table), indices.shape[1] + 2, 0},
                   SB_ARGUMENTS(SB_LONG(table.shape[0], ignore), SB_LONG(indices.shape[1]),
                                SB_TENSOR(rows), SB_TENSOR(table), SB_TENSOR(indices)));
}

// One round of a scatter-add: the indices from position source[0] on.
typedef struct scatter {
    sb_tensor table, indices, rows;
    int64_t width, ignore;
    uint32_t source[2];
} scatter;

#define SCATTER_ARGUMENTS(s)                                                                       \
    SB_LONG((s)->table.shape[0], (s)->ignore), {.value = (s)->source, .size = sizeof(s)->source},  \
        SB_TENSOR((s)->table), SB_TENSOR((s)->rows)

static void add_sorted_runs(sb_call *call, const scatter *s) {
    uint64_t mark = sb_scratch_mark(call);
    sb_sorted sorted = sb_run_sort(call, s->indices, SB_NONE, (uint32_t)s->table.shape[0]);
    // All runs together make n turns a column, so the usual estimate holds on average; the
    // caller's rounds bound the longest.
    sb_launch_grid(
        call, (sb_kernel){&sb_program_indexing, "add_sorted_runs"},
        (sb_grid){.rows = s->indices.shape[0], .columns = s->width},
        SB_ARGUMENTS(SCATTER_ARGUMENTS(s), SB_TENSOR(sorted.keys), SB_TENSOR(sorted.payload)));
    sb_scratch_release(call, mark);
}

static int64_t turns_a_position(const sb_call *call, int64_t width) {
    const sb_target *target = sb_target_of(call);
    return target->gpu ? 4
                       : sb_smaller(sb_blocks_of(width, target->lanes), STRIP_VECTORS) +
                             (int64_t)4 * target->lanes;
}

static void add_owned_rows(sb_call *call, const scatter *s) {
    const sb_target *target = sb_target_of(call);
    // Cores share out columns where there are enough, as that stays even however the indices fall.
    int64_t lines = sb_larger(sb_blocks_of(s->width, (int64_t)LINE * target->compute_units), 2);
    int64_t n = s->indices.shape[0],
            strip = sb_smaller(lines * LINE, (int64_t)STRIP_VECTORS * target->lanes);
    int64_t strips = sb_blocks_of(s->width, strip),
            owners = sb_smaller(sb_blocks_of(target->compute_units, strips), MAX_OWNERS);
    sb_launch(call, (sb_kernel){&sb_program_indexing, "add_owned_rows"},
              (sb_range){owners * strips, n * turns_a_position(call, s->width)},
              SB_ARGUMENTS(SB_LONG(n), SB_LONG(s->width), SB_LONG(owners, strip),
                           SCATTER_ARGUMENTS(s), SB_TENSOR(s->indices)));
}

// Positions go in rounds, one after another, so that no work-item runs too long when many share a
// destination.
void sb_run_scatter_add(sb_call *call, sb_tensor table, sb_tensor indices, sb_tensor rows,
                        int64_t repeat, int64_t ignore) {
    if (!sb_call_ok(call))
        return;
    int64_t n = sb_element_count(indices), width = row_width(table);
    int64_t round = sb_turn_budget(call) / turns_a_position(call, width);
    for (int64_t start = 0; start < n && width > 0 && sb_call_ok(call); start += round) {
        const scatter s = {
            table,
            sb_slice(sb_reshape(indices, SB_SHAPE(n)), 0, start, sb_smaller(round, n - start)),
            rows,
            width,
            ignore,
            {(uint32_t)start, (uint32_t)repeat}};
        (sb_target_of(call)->gpu ? add_sorted_runs : add_owned_rows)(call, &s);
    }
}

// The table is dense.
static void scatter_add(sb_call *call, sb_tensor table, sb_tensor indices, sb_tensor rows,
                        int64_t repeat, int64_t ignore) {
    indices = sb_dense_input(call, indices);
    sb_run_index_check(call, indices, table.shape[0], ignore);
    sb_run_scatter_add(call, table, indices, sb_dense_input(call, rows), repeat, ignore);
}

// With `summed`, the rows lack the last axis of the indices.
static void check_layout(sb_call *call, const char *rows_name, sb_tensor rows,
                         const char *table_name, sb_tensor table, sb_tensor indices, bool summed) {
    sb_check(call, "indices", indices, SB_INT32, SB_IN);
    sb_check_rank(call, "indices", indices, summed, SB_MAX_RANK);
    sb_check_rank(call, table_name, table, 1, SB_MAX_RANK + 1 - indices.rank);
    sb_require(call, table.shape[0] <= INT32_MAX && sb_element_count(indices) <= INT32_MAX,
               "%s %s or indices %s pass the limit of 2^31 - 1 rows", table_name,
               sb_shape_text(table).text, sb_shape_text(indices).text);
    if (!sb_call_ok(call))
        return;
    indices.rank -= summed;
    for (int d = 1; d < table.rank; d++)
        indices.shape[indices.rank++] = table.shape[d];
    sb_check_shape(call, rows_name, rows, indices.rank, indices.shape);
}

static sb_status gather(sb_context *context, const char *op, const char *name, sb_tensor rows,
                        sb_tensor table, sb_tensor indices, int64_t ignore) {
    sb_call call = sb_call_begin(context, op);
    sb_check(&call, "table", table, table.dtype == SB_INT32 ? SB_INT32 : SB_FLOAT32, SB_IN);
    sb_check(&call, name, rows, table.dtype, SB_OUT);
    check_layout(&call, name, rows, "table", table, indices, false);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    sb_tensor result = sb_dense_output(&call, rows);
    indices = sb_dense_input(&call, indices);
    sb_run_index_check(&call, indices, table.shape[0], ignore);
    sb_run_gather(&call, result, sb_dense_input(&call, table), indices, ignore);
    sb_commit_output(&call, rows, result);
    return sb_call_end(&call);
}

sb_status sb_gather(sb_context *context, sb_tensor rows, sb_tensor table, sb_tensor indices,
                    int64_t ignore) {
    return gather(context, "sb_gather", "rows", rows, table, indices, ignore);
}

sb_status sb_embedding(sb_context *context, sb_tensor y, sb_tensor table, sb_tensor indices) {
    return gather(context, "sb_embedding", "y", y, table, indices, SB_IGNORE_NOTHING);
}

sb_status sb_scatter_add(sb_context *context, sb_tensor table, sb_tensor indices, sb_tensor rows,
                         int64_t ignore) {
    sb_call call = sb_call_begin(context, "sb_scatter_add");
    sb_check(&call, "table", table, SB_FLOAT32, SB_OUT);
    sb_check(&call, "rows", rows, SB_FLOAT32, SB_IN);
    check_layout(&call, "rows", rows, "table", table, indices, false);
    sb_tensor dense = sb_dense_input(&call, table);
    scatter_add(&call, dense, indices, rows, 1, ignore);
    sb_commit_output(&call, table, dense);
    return sb_call_end(&call);
}

sb_status sb_gather_add(sb_context *context, sb_tensor y, sb_tensor table, sb_tensor indices,
                        int64_t ignore) {
    sb_call call = sb_call_begin(context, "sb_gather_add");
    sb_check(&call, "table", table, SB_FLOAT32, SB_IN);
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    check_layout(&call, "y", y, "table", table, indices, true);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    sb_tensor result = sb_dense_output(&call, y);
    indices = sb_rows_view(sb_dense_input(&call, indices));
    sb_run_index_check(&call, indices, table.shape[0], ignore);
    sb_run_gather_add(&call, result, sb_dense_input(&call, table), indices, ignore);
    sb_commit_output(&call, y, result);
    return sb_call_end(&call);
}

static sb_status table_gradient(sb_context *context, const char *op, bool summed, sb_tensor d_table,
                                sb_tensor dy, sb_tensor indices, int64_t ignore) {
    sb_call call = sb_call_begin(context, op);
    sb_check(&call, "d_table", d_table, SB_FLOAT32, SB_OUT);
    sb_check(&call, "dy", dy, SB_FLOAT32, SB_IN);
    check_layout(&call, "dy", dy, "d_table", d_table, indices, summed);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    sb_tensor dense = sb_dense_output(&call, d_table);
    sb_run_fill(&call, dense, 0);
    scatter_add(&call, dense, indices, dy, summed ? indices.shape[indices.rank - 1] : 1, ignore);
    sb_commit_output(&call, d_table, dense);
    return sb_call_end(&call);
}

sb_status sb_embedding_backward(sb_context *context, sb_tensor d_table, sb_tensor dy,
                                sb_tensor indices, int64_t padding) {
    return table_gradient(context, "sb_embedding_backward", false, d_table, dy, indices, padding);
}

sb_status sb_gather_add_backward(sb_context *context, sb_tensor d_table, sb_tensor dy,
                                 sb_tensor indices, int64_t ignore) {
    return table_gradient(context, "sb_gather_add_backward", true, d_table, dy, indices, ignore);
}
