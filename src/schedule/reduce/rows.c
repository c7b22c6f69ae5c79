// Chooses the variant and the range of a row kernel. cl/lib/rows.h describes the parameters.
#include "schedule/reduce/rows.h"

enum {
    LONGEST_ROW = 1 << 18, // Longer rows are few, and an op at a time shares them out better.
    // CPU schedule
    HELD_VECTORS = 4096,
    HELD_SCALARS = 512,
    ITERATIONS_PER_SLOT = 24, // over all of a kernel's passes
    ITEM_SLOTS = 4096,
    LONGEST_CHUNK_SLOTS = 1 << 16,
    ROWS_THAT_EVEN_OUT = 8, // for each core
    // GPU schedule
    FEWEST_VEC4S = 2,
    MOST_VEC4S = 8,
    LONGEST_LONE_ROW = 16,
    ITERATIONS_PER_VEC4 = 256,
    UNITS_PER_LONG_ROW = 8, // With fewer long rows than that, an op shares them out in chunks.
    MOST_PARTS_OF_FEW_ROWS = 8,
    LONG_CHUNK_PARTS = 8,
};

// The arguments of every row kernel start with this head.
typedef union row_args {
    struct {
        launch_plan plan;
        row_shape shape;
    } head;
    unsigned char bytes[SB_MAX_ARGS_SIZE];
} row_args;

// Where `fits` is false, the rest means nothing.
typedef struct rows_plan {
    sb_task task;
    sb_range range;
    bool fits;
} rows_plan;

static int layout_of(const sb_target *target, const sb_rows *rows) {
    if (rows->shape.inner > 1)
        return LANES_ACROSS;
    bool is_short = rows->shape.n <= SHORT_ROW && !rows->needs_lanes_along;
    return is_short && target->lanes > 1 ? LANES_TRANSPOSED : LANES_ALONG;
}

static rows_plan plan_on_cpu(const sb_call *call, sb_task task, const sb_rows *rows,
                             launch_plan plan) {
    const sb_target *target = sb_target_of(call);
    int layout = layout_of(target, rows);
    int64_t lanes = target->lanes, inner = rows->shape.inner;
    int64_t batches = layout == LANES_ALONG    ? plan.rows
                      : layout == LANES_ACROSS ? rows->shape.outer * sb_blocks_of(inner, lanes)
                                               : sb_blocks_of(plan.rows, lanes);
    int64_t slots = sb_blocks_of(plan.columns, layout == LANES_ALONG ? lanes : 1) + lanes + 4;
    // A kernel that goes through a row once keeps what it holds within the L1 cache.
    int held = layout == LANES_TRANSPOSED || rows->chunk_length ? SHORT_ROW
               : lanes == 1                                     ? HELD_SCALARS
                                                                : HELD_VECTORS;
    int64_t affordable = sb_iteration_budget(call) / ITERATIONS_PER_SLOT;
    plan.patch_rows = sb_larger(sb_smaller(ITEM_SLOTS, affordable) / slots, 1);
    task = sb_with_define(sb_with_define(task, "ROW_LAYOUT", layout), "HELD_VECTORS", held);
    return (rows_plan){.task = task,
                       .range = {.items = sb_blocks_of(batches, plan.patch_rows),
                                 .iterations = plan.patch_rows * slots * ITERATIONS_PER_SLOT,
                                 .plan = plan},
                       .fits = slots <= affordable && (inner == 1 || 2 * inner >= lanes)};
}

static int most_vec4s(const sb_target *target) {
    return target->has_few_registers ? MOST_VEC4S / 2 : MOST_VEC4S;
}

// Chooses the smallest team, and then the fewest vec4s, that hold the row.
static rows_plan plan_for_group(const sb_call *call, sb_task task, const sb_rows *rows,
                                launch_plan plan, int64_t group_size) {
    int64_t n = sb_larger(plan.columns, rows->other_length);
    bool in_teams = rows->shape.inner == 1 && n > LONGEST_LONE_ROW && group_size > 1;
    bool is_long = !in_teams || n > 4 * group_size * most_vec4s(sb_target_of(call));
    int vec4s = FEWEST_VEC4S;
    while (in_teams && (4 * vec4s << plan.team_bits) < n && 1 << plan.team_bits < group_size)
        plan.team_bits++;
    while (!is_long && (4 * vec4s << plan.team_bits) < n)
        vec4s *= 2;
    int64_t parts = sb_blocks_of(n, 4 * vec4s << plan.team_bits);
    int64_t iterations = parts * vec4s * ITERATIONS_PER_VEC4;
    const bool leaves_units_idle =
        in_teams && !rows->chunk_length && parts > MOST_PARTS_OF_FEW_ROWS &&
        plan.rows * UNITS_PER_LONG_ROW < sb_target_of(call)->compute_units;
    task = sb_with_define(task, "IN_TEAMS", in_teams);
    task = sb_with_define(task, "LONG_ROWS", is_long);
    task = sb_with_define(task, "ROW_VEC4S", vec4s);
    return (rows_plan){
        .task = task,
        .range = {.items = plan.rows << plan.team_bits, .iterations = iterations, .plan = plan},
        .fits = !leaves_units_idle && parts <= 1 << MEMBER_LEVELS &&
                iterations <= sb_iteration_budget(call)};
}

// A driver may allow the variant only smaller groups, for which another variant may be needed.
static rows_plan plan_on_gpu(sb_call *call, sb_task task, const sb_rows *rows, launch_plan plan) {
    for (int64_t size = sb_target_of(call)->group_size;;) {
        rows_plan planned = plan_for_group(call, task, rows, plan, size);
        int64_t allowed = planned.fits ? sb_group_size(call, planned.task) : size;
        if (allowed >= size)
            return planned;
        size = allowed;
        task.variant.group_size = (int)size;
    }
}

static rows_plan plan_rows(sb_call *call, sb_task task, const sb_rows *rows, int64_t chunks) {
    const launch_plan plan = {.rows = rows->shape.outer * chunks * rows->shape.inner,
                              .columns = chunks > 1 ? rows->chunk_length : rows->shape.n};
    if (plan.columns > LONGEST_ROW && !rows->chunk_length)
        return (rows_plan){.fits = false};
    return sb_target_of(call)->gpu ? plan_on_gpu(call, task, rows, plan)
                                   : plan_on_cpu(call, task, rows, plan);
}

static int64_t chunks_of(const sb_rows *rows) {
    return rows->chunk_length ? sb_blocks_of(rows->shape.n, rows->chunk_length) : 1;
}

bool sb_launch_rows(sb_call *call, sb_task task, sb_rows rows) {
    if (!sb_call_ok(call) || rows.shape.outer * rows.shape.n * rows.shape.inner == 0)
        return true;
    const int64_t chunks = chunks_of(&rows);
    row_args args;
    memcpy(args.bytes, task.args, task.variant.kernel->args_size);
    args.head.shape = (row_shape){.n = rows.shape.n, .chunks = chunks, .inner = rows.shape.inner};
    task.args = &args;
    const rows_plan planned = plan_rows(call, task, &rows, chunks);
    if (planned.fits)
        sb_launch(call, planned.task, planned.range);
    return planned.fits;
}

bool sb_rows_fit(sb_call *call, sb_task task, sb_rows rows) {
    return plan_rows(call, task, &rows, chunks_of(&rows)).fits;
}

void sb_launch_chunks(sb_call *call, sb_task task, sb_rows rows) {
    if (!sb_launch_rows(call, task, rows))
        sb_call_fail(call, SB_ERROR_UNSUPPORTED,
                     "the driver runs %s only in groups that are too small",
                     task.variant.kernel->name);
}

int64_t sb_row_chunk_length(const sb_call *call) {
    const sb_target *target = sb_target_of(call);
    if (target->gpu)
        return sb_larger((int64_t)4 * most_vec4s(target) * target->group_size,
                         (int64_t)4 * LONGEST_LONE_ROW);
    const bool is_ample = sb_iteration_budget(call) / ITERATIONS_PER_SLOT > (int64_t)2 * ITEM_SLOTS;
    return (int64_t)target->lanes * (is_ample ? ITEM_SLOTS : 1024);
}

int64_t sb_chunk_length_for(const sb_call *call, sb_reduction shape) {
    const sb_target *target = sb_target_of(call);
    const int64_t units = target->compute_units;
    const int64_t longest = target->gpu
                                ? (int64_t)LONG_CHUNK_PARTS * 4 * FEWEST_VEC4S * target->group_size
                                : (int64_t)LONGEST_CHUNK_SLOTS * target->lanes;
    const bool is_shared_evenly =
        target->gpu ? shape.outer >= units
                    : (shape.outer % units == 0 || shape.outer >= ROWS_THAT_EVEN_OUT * units) &&
                          sb_iteration_budget(call) / ITERATIONS_PER_SLOT >
                              (int64_t)2 * LONGEST_CHUNK_SLOTS;
    return sb_larger(sb_row_chunk_length(call),
                     is_shared_evenly && shape.n <= longest ? longest : 0);
}
