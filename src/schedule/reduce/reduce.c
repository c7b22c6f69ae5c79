// Launches cl/reduce/reduce.cl and reduce_columns.cl in passes, each of which reduces aligned
// chunks. The pairwise order gives the same bits for any length of chunk that is a power of two.
#include "schedule/reduce/reduce.h"
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"
#include "schedule/reduce/rows.h"

enum {
    FEW_ROWS = 4, // Large reductions of so few rows get a variant with a chunk this short.
    // Up to this many leaves in a work-item of a GPU take less time than another launch.
    CHEAP_LEAVES = 2,
};

typedef struct pass {
    sb_reduction shape;
    bool by_rows;
    int64_t chunk_length, chunks;
    int64_t leaves, team_bits; // for sum_column_teams, and otherwise 0
} pass;

static pass plan_pass(const sb_call *call, sb_reduction shape, bool by_rows) {
    const int64_t length = by_rows ? sb_chunk_length_for(call, shape) : COLUMN_CHUNK;
    return (pass){.shape = shape,
                  .by_rows = by_rows,
                  .chunk_length = length,
                  .chunks = sb_blocks_of(shape.n, length)};
}

static int64_t results_of(const pass *p) {
    return p->shape.outer * p->chunks * p->shape.inner;
}

static pass with_leaves(pass p, int64_t leaves) {
    p.leaves = leaves;
    p.chunk_length = leaves * COLUMN_CHUNK << p.team_bits;
    p.chunks = sb_blocks_of(p.shape.n, p.chunk_length);
    return p;
}

// Makes chunks as long as they can be, unless that leaves over half the compute units idle.
static pass plan_teams(const sb_call *call, sb_reduction shape, int64_t group_size) {
    const int64_t needed = sb_blocks_of(shape.n, COLUMN_CHUNK);
    pass p = {.shape = shape};
    while (1 << p.team_bits < sb_smaller(needed, sb_smaller(COLUMN_TEAM, group_size)))
        p.team_bits++;
    p = with_leaves(p, 1);
    while (p.chunks > 1 && p.leaves < 1 << COLUMN_LEVELS) {
        const pass longer = with_leaves(p, 2 * p.leaves);
        const bool is_cheap = longer.chunks == 1 && longer.leaves <= CHEAP_LEAVES;
        const int64_t groups = sb_blocks_of(results_of(&longer) << p.team_bits, group_size);
        if (!is_cheap && 2 * groups < sb_target_of(call)->compute_units)
            break;
        p = longer;
    }
    return p;
}

// Returns the tensor that a pass writes: scratch, or `last` once a single chunk is left.
static sb_tensor output_of(sb_call *call, const pass *p, sb_tensor last, sb_dtype dtype) {
    return p->chunks == 1 && sb_is_present(last)
               ? last
               : sb_scratch(call, dtype, SB_SHAPE(p->shape.outer, p->chunks, p->shape.inner));
}

static void launch(sb_call *call, const pass *p, sb_task task, reduce_args args) {
    task.args = &args;
    if (p->by_rows) {
        const bool has_indices = args.x_indices.tensor && sb_is_present(*args.x_indices.tensor);
        sb_launch_chunks(call, task,
                         (sb_rows){.shape = p->shape,
                                   .chunk_length = p->chunk_length,
                                   .needs_lanes_along = has_indices});
        return;
    }
    args.shape = (row_shape){.n = p->shape.n, .chunks = p->chunks, .inner = p->shape.inner};
    if (p->leaves) {
        args.leaves = (int32_t)p->leaves;

        sb_launch(
            call, task,
            (sb_range){.items = results_of(p) << p->team_bits,
                       .iterations = 4 * (p->leaves * (COLUMN_CHUNK + COLUMN_LEVELS) + COLUMN_TEAM),
                       .plan = {.rows = p->shape.outer * p->chunks,
                                .columns = p->shape.inner,
                                .team_bits = p->team_bits}});
        return;
    }
    if (p->shape.n <= FEW_ROWS &&
        sb_is_worth_a_variant(call, p->shape.outer * p->shape.n * p->shape.inner))
        task = sb_with_define(task, "COLUMN_CHUNK", FEW_ROWS);
    sb_launch_grid(call, task,
                   (sb_grid){.rows = p->shape.outer * p->chunks,
                             .columns = p->shape.inner,
                             .iterations = 4 * p->chunk_length});
}

static int terms_kind(const sb_terms *terms) {
    if (terms->sums_factors)
        return TERMS_FACTORS;
    if (sb_is_present(terms->means))
        return sb_is_present(terms->inverses) ? TERMS_NORMALISED : TERMS_SQUARED_DEVIATIONS;
    const sb_tensor *x = &terms->x, *factors = &terms->factors;
    if (x->buffer == factors->buffer && x->offset == factors->offset && x->dtype == factors->dtype)
        return TERMS_SQUARES;
    return sb_is_present(*factors) ? TERMS_PRODUCTS : TERMS_PLAIN;
}

// Returns the kernel for a pass of a sum, and plans the pass.
static sb_task plan_sum(sb_call *call, pass *p, const reduce_args *args, const sb_terms *terms,
                        sb_reduction shape) {
    // A row kernel takes one statistic for each row.
    const bool by_rows = shape.inner == 1 && terms->strides.n == 0;
    const bool in_teams = !by_rows && sb_target_of(call)->gpu;
    const sb_kernel *kernel = by_rows    ? SB_KERNEL(sum_rows)
                              : in_teams ? SB_KERNEL(sum_column_teams)
                                         : SB_KERNEL(sum_columns);
    sb_task task = sb_with_define((sb_task){{kernel}, .args = args}, "TERMS", terms_kind(terms));
    *p = in_teams ? plan_teams(call, shape, sb_group_size(call, task))
                  : plan_pass(call, shape, by_rows);
    return task;
}

void sb_run_sum_of_terms(sb_call *call, sb_tensor y, sb_tensor plain_sums, sb_terms terms,
                         sb_reduction shape) {
    if (!sb_call_ok(call) || shape.n == 0) {
        sb_run_fill(call, y, 0);
        sb_run_fill(call, plain_sums, 0);
        return;
    }
    const uint64_t mark = sb_scratch_mark(call);
    do {
        sb_tensor sums = y, plain = SB_NONE;
        const reduce_args args = {.y = {&sums},
                                  .plain_sums = {&plain},
                                  .x = {&terms.x},
                                  .factors = {&terms.factors},
                                  .means = {&terms.means},
                                  .inverses = {&terms.inverses},
                                  .statistics = terms.strides};
        pass p;
        const sb_task task = plan_sum(call, &p, &args, &terms, shape);
        sums = output_of(call, &p, y, SB_FLOAT32);
        if (sb_is_present(plain_sums))
            plain = output_of(call, &p, plain_sums, SB_FLOAT32);
        launch(call, &p, task, args);
        terms = sb_terms_of_sums(sums, plain);
        shape.n = p.chunks;
    } while (shape.n > 1);
    sb_scratch_release(call, mark);
}

sb_terms sb_terms_of_sums(sb_tensor sums, sb_tensor plain_sums) {
    return sb_is_present(plain_sums)
               ? (sb_terms){.x = plain_sums, .factors = sums, .sums_factors = true}
               : (sb_terms){.x = sums};
}

void sb_run_sum(sb_call *call, sb_tensor y, sb_tensor a, sb_tensor b, sb_reduction shape) {
    sb_run_sum_of_terms(call, y, SB_NONE, (sb_terms){.x = a, .factors = b}, shape);
}

void sb_run_extreme(sb_call *call, sb_tensor y, sb_tensor indices, sb_tensor x, sb_reduction shape,
                    uint32_t operation) {
    if (!sb_call_ok(call))
        return;
    uint64_t mark = sb_scratch_mark(call);
    sb_tensor x_indices = SB_NONE;
    do {
        const pass p = plan_pass(call, shape, shape.inner == 1);
        sb_tensor extremes = output_of(call, &p, y, SB_FLOAT32);
        sb_tensor pass_indices =
            sb_is_present(indices) ? output_of(call, &p, indices, SB_INT32) : SB_NONE;
        launch(call, &p,
               (sb_task){{p.by_rows ? SB_KERNEL(extreme_rows) : SB_KERNEL(extreme_columns)}},
               (reduce_args){.y = {&extremes},
                             .indices = {&pass_indices},
                             .x = {&x},
                             .x_indices = {&x_indices},
                             .flip = operation == REDUCE_MINIMUM ? -1 : 0});
        x = extremes;
        x_indices = pass_indices;
        shape.n = p.chunks;
    } while (shape.n > 1);
    sb_scratch_release(call, mark);
}
