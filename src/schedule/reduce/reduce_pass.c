// Chooses the chunks, the variant and the range of a pass. The pairwise order gives the same bits
// for any length of chunk that is a power of two.
#include "schedule/reduce/reduce_pass.h"
#include "schedule/grid.h"
#include "schedule/reduce/rows.h"

enum {
    FEW_ROWS = 4, // Large reductions of so few rows get a variant with a chunk this short.
    NARROW_VECTORS = 4,
    NARROW_CHUNK_ELEMENTS = 1 << 14, // which a CPU's cache keeps for each vector of columns in turn
    // Up to this many leaves in a work-item of a GPU take less time than another launch.
    CHEAP_LEAVES = 2,
    STRIDED_CHUNK_VECTORS = 512,
    ITERATIONS_PER_TERM = 4,
};

static bool is_large(const sb_call *call, sb_reduction shape) {
    return sb_is_worth_a_variant(call, shape.outer * shape.n * shape.inner);
}

bool sb_has_short_rows(const sb_call *call, sb_reduction shape) {
    const int64_t lanes = sb_target_of(call)->lanes;
    return shape.inner == 1 && lanes > 1 && shape.n <= MOST_ROW_VECTORS * lanes &&
           is_large(call, shape);
}

static bool is_narrow(const sb_call *call, sb_reduction shape) {
    return shape.inner <= (int64_t)NARROW_VECTORS * sb_target_of(call)->lanes &&
           !sb_target_of(call)->gpu;
}

sb_task sb_for_narrow_columns(const sb_call *call, sb_task task, sb_reduction shape) {
    return is_narrow(call, shape) && is_large(call, shape)
               ? sb_with_define(task, "INNER", (int)shape.inner)
               : task;
}

static sb_pass in_chunks_of(sb_pass p, int64_t length) {
    p.chunk_length = length;
    p.chunks = sb_blocks_of(p.shape.n, length);
    return p;
}

static sb_pass with_leaves(sb_pass p, int64_t leaves) {
    p.leaves = leaves;
    return in_chunks_of(p, leaves * COLUMN_CHUNK << p.team_bits);
}

static int64_t members_of(const sb_pass *p) {
    return p->shape.outer * p->chunks * p->shape.inner << p->team_bits;
}

// A leaf of few columns is little work, so a CPU takes many and saves passes.
static sb_pass plan_columns(const sb_call *call, sb_pass p) {
    const sb_target *target = sb_target_of(call);
    const int64_t affordable =
        sb_iteration_budget(call) / ITERATIONS_PER_TERM / (target->lanes + 1);
    const int64_t longest =
        !is_narrow(call, p.shape)
            ? 0
            : sb_smaller(NARROW_CHUNK_ELEMENTS / sb_larger(p.shape.inner, 1), affordable);
    p = with_leaves(p, 1);
    while (p.chunks > 1 && 2 * p.chunk_length <= longest)
        p = with_leaves(p, 2 * p.leaves);
    return p;
}

// Makes chunks as long as they can be, unless that leaves over half the compute units idle.
static sb_pass plan_teams(const sb_call *call, sb_pass p, int64_t group_size) {
    const int64_t needed = sb_blocks_of(p.shape.n, COLUMN_CHUNK);
    while (1 << p.team_bits < sb_smaller(needed, sb_smaller(COLUMN_TEAM, group_size)))
        p.team_bits++;
    p = with_leaves(p, 1);
    while (p.chunks > 1 && p.leaves < 1 << COLUMN_LEVELS) {
        const sb_pass longer = with_leaves(p, 2 * p.leaves);
        const bool is_cheap = longer.chunks == 1 && longer.leaves <= CHEAP_LEAVES;
        const int64_t groups = sb_blocks_of(members_of(&longer), group_size);
        if (!is_cheap && 2 * groups < sb_target_of(call)->compute_units)
            break;
        p = longer;
    }
    return p;
}

sb_pass sb_plan_pass(sb_call *call, sb_pass_kind kind, sb_task task, sb_reduction shape) {
    const sb_pass p = {.kind = kind, .shape = shape};
    switch (kind) {
    case SB_PASS_ROWS:
        return in_chunks_of(p, sb_chunk_length_for(call, shape));
    case SB_PASS_SHORT_ROWS:
        return in_chunks_of(p, shape.n);
    case SB_PASS_STRIDED_ROWS:
        return in_chunks_of(p, (int64_t)STRIDED_CHUNK_VECTORS * sb_target_of(call)->lanes);
    case SB_PASS_COLUMNS:
        return plan_columns(call, p);
    default:
        return plan_teams(call, p, sb_group_size(call, task));
    }
}

sb_tensor sb_pass_output(sb_call *call, const sb_pass *p, sb_tensor last, sb_dtype dtype) {
    return p->chunks == 1 && sb_is_present(last)
               ? last
               : sb_scratch(call, dtype, SB_SHAPE(p->shape.outer, p->chunks, p->shape.inner));
}

static void launch_short_rows(sb_call *call, const sb_pass *p, sb_task task, int64_t row_stride) {
    const int64_t lanes = sb_target_of(call)->lanes, n = p->shape.n,
                  vectors = sb_blocks_of(n, lanes);
    if (2 * n <= lanes && row_stride == n)
        task = sb_with_define(task, "ROW_LENGTH", (int)n);
    sb_launch_grid(
        call, sb_with_define(task, "ROW_VECTORS", (int)vectors),
        (sb_grid){.rows = 1, .columns = p->shape.outer, .iterations = 2 * (vectors + 2) * lanes});
}

static void launch_strided_rows(sb_call *call, const sb_pass *p, sb_task task, int64_t step) {
    const int64_t length = sb_smaller(p->shape.n, p->chunk_length);
    task = sb_with_define(task, "CHUNK_LENGTH", (int)p->chunk_length);
    sb_launch_grid(
        call, sb_with_define(task, "FIXED_STRIDES", (int)step),
        (sb_grid){.rows = p->shape.outer * p->chunks,
                  .columns = 1,
                  .iterations = ITERATIONS_PER_TERM * length / sb_target_of(call)->lanes});
}

static void launch_columns(sb_call *call, const sb_pass *p, sb_task task) {
    if (p->shape.n <= FEW_ROWS && is_large(call, p->shape))
        task = sb_with_define(task, "COLUMN_CHUNK", FEW_ROWS);
    if (!is_narrow(call, p->shape))
        task = sb_with_define(task, "LEAVES", 1);
    sb_launch_grid(call, sb_for_narrow_columns(call, task, p->shape),
                   (sb_grid){.rows = p->shape.outer * p->chunks,
                             .columns = p->shape.inner,
                             .iterations = ITERATIONS_PER_TERM * p->chunk_length});
}

static void launch_teams(sb_call *call, const sb_pass *p, sb_task task) {
    // The pass was planned before it had its outputs, whose type may have changed the variant.
    if (sb_group_size(call, task) < 1 << p->team_bits)
        sb_call_fail(call, SB_ERROR_UNSUPPORTED,
                     "the driver runs %s only in groups that are too small",
                     task.variant.kernel->name);
    const int64_t terms = p->leaves * (COLUMN_CHUNK + COLUMN_LEVELS) + COLUMN_TEAM;
    sb_launch(call, task,
              (sb_range){.items = members_of(p),
                         .iterations = ITERATIONS_PER_TERM * terms,
                         .plan = {.rows = p->shape.outer * p->chunks,
                                  .columns = p->shape.inner,
                                  .team_bits = p->team_bits}});
}

void sb_launch_pass(sb_call *call, const sb_pass *p, sb_task task) {
    reduce_args args = *(const reduce_args *)task.args;
    args.shape = (row_shape){.n = p->shape.n, .chunks = p->chunks, .inner = p->shape.inner};
    args.leaves = (int32_t)p->leaves;
    task.args = &args;
    const bool has_indices = args.x_indices.tensor && sb_is_present(*args.x_indices.tensor);
    switch (p->kind) {
    case SB_PASS_ROWS:
        sb_launch_chunks(call, task,
                         (sb_rows){.shape = p->shape,
                                   .chunk_length = p->chunk_length,
                                   .needs_lanes_along = has_indices});
        break;
    case SB_PASS_SHORT_ROWS:
        launch_short_rows(call, p, task, args.row_stride);
        break;
    case SB_PASS_STRIDED_ROWS:
        launch_strided_rows(call, p, task, args.x.tensor->strides[1]);
        break;
    case SB_PASS_COLUMNS:
        launch_columns(call, p, task);
        break;
    default:
        launch_teams(call, p, task);
    }
}
