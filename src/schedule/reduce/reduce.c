// Launches cl/reduce/reduce.cl in passes, each of which reduces aligned chunks. The pairwise order
// gives the same bits for any length of chunk that is a power of two.
#include "schedule/reduce/reduce.h"
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"
#include "schedule/reduce/rows.h"

enum {
    FEW_ROWS = 4, // Large reductions of so few rows get a variant with a chunk this short.
    LONG_COLUMN_CHUNK = 64, // On a GPU a later pass costs a launch, which is more than its work.
};

typedef struct pass {
    sb_reduction shape;
    bool by_rows;
    int64_t chunk_length, chunks;
} pass;

static pass plan_pass(const sb_call *call, sb_reduction shape, bool by_rows, bool is_plain_sum) {
    const bool is_long = is_plain_sum && sb_target_of(call)->gpu &&
                         !sb_target_of(call)->has_few_registers && shape.n > COLUMN_CHUNK;
    int64_t length = by_rows   ? sb_row_chunk_length(call)
                     : is_long ? LONG_COLUMN_CHUNK
                               : COLUMN_CHUNK;
    return (pass){.shape = shape,
                  .by_rows = by_rows,
                  .chunk_length = length,
                  .chunks = sb_blocks_of(shape.n, length)};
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
    if (p->shape.n <= FEW_ROWS &&
        sb_is_worth_a_variant(call, p->shape.outer * p->shape.n * p->shape.inner))
        task = sb_with_define(task, "COLUMN_CHUNK", FEW_ROWS);
    if (p->chunk_length != COLUMN_CHUNK)
        task = sb_with_define(task, "COLUMN_CHUNK", (int)p->chunk_length);
    sb_launch_grid(call, task,
                   (sb_grid){.rows = p->shape.outer * p->chunks,
                             .columns = p->shape.inner,
                             .iterations = 4 * p->chunk_length});
}

static int terms_kind(const sb_terms *terms) {
    if (sb_is_present(terms->means))
        return sb_is_present(terms->inverses) ? TERMS_NORMALISED : TERMS_SQUARED_DEVIATIONS;
    const sb_tensor *x = &terms->x, *factors = &terms->factors;
    if (x->buffer == factors->buffer && x->offset == factors->offset && x->dtype == factors->dtype)
        return TERMS_SQUARES;
    return sb_is_present(*factors) ? TERMS_PRODUCTS : TERMS_PLAIN;
}

void sb_run_sum_of_terms(sb_call *call, sb_tensor y, sb_tensor plain_sums, sb_terms terms,
                         sb_reduction shape) {
    if (!sb_call_ok(call) || shape.n == 0) {
        sb_run_fill(call, y, 0);
        sb_run_fill(call, plain_sums, 0);
        return;
    }
    uint64_t mark = sb_scratch_mark(call);
    // A row kernel takes one statistic for each row.
    const pass p = plan_pass(call, shape, shape.inner == 1 && terms.strides.n == 0,
                             terms_kind(&terms) == TERMS_PLAIN);
    sb_tensor sums = output_of(call, &p, y, SB_FLOAT32);
    sb_tensor plain =
        sb_is_present(plain_sums) ? output_of(call, &p, plain_sums, SB_FLOAT32) : SB_NONE;
    const sb_task task = {{p.by_rows ? SB_KERNEL(sum_rows) : SB_KERNEL(sum_columns)}};
    launch(call, &p, sb_with_define(task, "TERMS", terms_kind(&terms)),
           (reduce_args){.y = {&sums},
                         .plain_sums = {&plain},
                         .x = {&terms.x},
                         .factors = {&terms.factors},
                         .means = {&terms.means},
                         .inverses = {&terms.inverses},
                         .statistics = terms.strides});
    shape.n = p.chunks;
    if (p.chunks > 1)
        sb_run_sum(call, y, sums, SB_NONE, shape);
    if (p.chunks > 1 && sb_is_present(plain_sums))
        sb_run_sum(call, plain_sums, plain, SB_NONE, shape);
    sb_scratch_release(call, mark);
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
        const pass p = plan_pass(call, shape, shape.inner == 1, false);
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
