// Launches the recurrence of an LSTM, which is cl/sequence/lstm.cl.
#include "schedule/sequence/lstm.h"
#include "schedule/layout.h"
#include "schedule/matmul/tile.h"

enum { ITEM_TILES = 8, CELL_ITERATIONS = 2048 };

// Says how the recurrence is cut into launches.
typedef struct steps_plan {
    int64_t steps; // in one launch
    sb_range range;
} steps_plan;

// A step's matmuls have a depth of 4 * (units + inputs) in all, forward and backward.
static steps_plan plan_on_cpu(const sb_call *call, lstm_extent size, int64_t inputs) {
    int64_t width = sb_panel_width(call), cores = sb_target_of(call)->compute_units;
    int64_t down = sb_blocks_of(size.batch, sb_tile_rows(call)),
            across = sb_blocks_of(size.units, width);
    int64_t tile_iterations = sb_tile_iterations(4 * (size.units + inputs)) + CELL_ITERATIONS;
    int64_t affordable = sb_larger(sb_iteration_budget(call) / tile_iterations, 1);
    // Units are shared out only where rows cannot fill the cores and a step outweighs a launch.
    int64_t panels = sb_smaller(
        down < cores && size.units >= 256 ? sb_blocks_of(across, cores) : across, affordable);
    int64_t tiles = sb_clamped(down / (8 * cores), 1, sb_smaller(ITEM_TILES, affordable / panels));
    int64_t steps = panels < across ? 1 : sb_clamped(affordable / panels / tiles, 1, size.steps);
    const launch_plan grid = {.rows = size.batch,
                              .columns = size.units,
                              .patch_rows = tiles * sb_tile_rows(call),
                              .patch_columns = panels * width};
    return (steps_plan){.steps = steps,
                        .range = {.items = sb_blocks_of(down, tiles) * sb_blocks_of(across, panels),
                                  .iterations = steps * tiles * panels * tile_iterations,
                                  .plan = grid}};
}

// Gives the task its tile, for steps that multiply [rows, depth] by [depth, columns]. Where the
// operands have vec4s, A's lie along k and B's in `b_direction`, which is otherwise 0.
static steps_plan plan_on_gpu(sb_call *call, sb_task *task, int64_t rows, int64_t columns,
                              int64_t depth, int b_direction) {
    const sb_tile tile = {
        .item_edge = 4, .group_size = 256, .depth = sb_target_of(call)->tile_depth};
    sb_tile_size size;
    *task =
        sb_with_gpu_tile(call, &size, *task, tile, b_direction ? ACCESS_VEC4S | ACCESS_ALONG_K : 0,
                         b_direction ? ACCESS_VEC4S | b_direction : 0);
    return (steps_plan){
        .steps = 1,
        .range = {.groups = sb_blocks_of(rows, size.rows) * sb_blocks_of(columns, size.columns),
                  .iterations = sb_tile_iterations(depth)}};
}

static bool allows_vec4(const sb_call *call, int64_t units, const sb_tensor *a,
                        const sb_tensor *b) {
    return units % 4 == 0 && sb_is_aligned(call, a) && sb_is_aligned(call, b);
}

static bool has_whole_rows(const steps_plan *plan) {
    return plan->range.plan.patch_columns >= plan->range.plan.columns;
}

// Projecting the input step by step saves a pass over the gates. It needs full tiles for each core,
// and both matrices of weights must stay in the cache.
static bool projects_in_steps(const sb_call *call, lstm_extent size, int64_t inputs) {
    const sb_target *target = sb_target_of(call);
    const int64_t weight_bytes = 4 * size.units * (size.units + inputs) * (int64_t)sizeof(float);
    if (target->gpu || inputs == 0 || weight_bytes > target->cache_bytes / 2 ||
        size.batch < sb_tile_rows(call) * target->compute_units)
        return false;
    const steps_plan plan = plan_on_cpu(call, size, inputs);
    return has_whole_rows(&plan) && plan.range.iterations <= sb_iteration_budget(call);
}

// Packs the transposes of weight[batch, columns, k].
static sb_tensor packed_transpose(sb_call *call, sb_tensor weight) {
    return sb_pack_panels(call, sb_transpose(weight, 1, 2), sb_panel_width(call));
}

void sb_run_lstm_steps(sb_call *call, lstm_args args, sb_tensor weight, sb_projection input) {
    const lstm_extent size = args.extent;
    if (!sb_call_ok(call) || size.steps * size.batch * size.units == 0)
        return;
    if (projects_in_steps(call, size, input.x.shape[1])) {
        args.inputs = input.x.shape[1];
        input = (sb_projection){.x = sb_dense_input(call, input.x),
                                .weight = packed_transpose(call, sb_insert_axis(input.weight, 0)),
                                .bias = sb_dense_input(call, input.bias)};
        args.x.tensor = &input.x;
        args.input_weights.tensor = &input.weight;
        args.bias.tensor = &input.bias;
    } else {
        sb_run_gemm(call, (sb_matmul_args){.c = sb_rows_view(*args.gates.tensor),
                                           .a = input.x,
                                           .b = sb_transpose(input.weight, 0, 1),
                                           .bias = input.bias,
                                           .alpha = 1});
    }
    // This view is [gate, unit, k].
    sb_tensor by_gate = sb_strided(
        weight, 0, SB_SHAPE(4, size.units, size.units),
        SB_STRIDES(size.units * weight.strides[0], weight.strides[0], weight.strides[1]));
    sb_task task = {.args = &args};
    steps_plan plan;
    if (sb_target_of(call)->gpu) {
        task.variant.kernel = SB_KERNEL(lstm_forward_step);
        weight = sb_dense_input(call, sb_transpose(by_gate, 0, 1));
        bool is_vec4_aligned = allows_vec4(call, size.units, args.hidden.tensor, &weight);
        plan = plan_on_gpu(call, &task, size.batch, 4 * size.units, size.units,
                           is_vec4_aligned ? ACCESS_ALONG_K : 0);
    } else {
        task.variant.kernel = SB_KERNEL(lstm_forward_steps);
        task = sb_with_cpu_tile(task, (int)sb_tile_rows(call), false);
        plan = plan_on_cpu(call, size, args.inputs);
        // Packing keeps one copy of a broadcast matrix, and the kernel needs four.
        by_gate = by_gate.strides[0] == 0 ? sb_dense_input(call, by_gate) : by_gate;
        weight =
            packed_transpose(call, has_whole_rows(&plan) ? sb_insert_axis(weight, 0) : by_gate);
    }
    args.weights.tensor = &weight;
    for (int64_t first = 0; first < size.steps; first += plan.steps) {
        args.extent.first_step = first;
        args.extent.end_step = sb_smaller(first + plan.steps, size.steps);
        sb_launch(call, task, plan.range);
    }
}

void sb_run_lstm_steps_backward(sb_call *call, lstm_backward_args args, sb_tensor weight) {
    const lstm_extent size = args.extent;
    if (!sb_call_ok(call) || size.steps * size.batch * size.units == 0)
        return;
    sb_task task = {.args = &args};
    steps_plan plan;
    if (sb_target_of(call)->gpu) {
        task.variant.kernel = SB_KERNEL(lstm_backward_step);
        weight = sb_dense_input(call, weight);
        bool is_vec4_aligned = allows_vec4(call, size.units, args.d_gates.tensor, &weight);
        plan = plan_on_gpu(call, &task, size.batch, size.units, 4 * size.units,
                           is_vec4_aligned ? ACCESS_ALONG_LINES : 0);
    } else {
        task.variant.kernel = SB_KERNEL(lstm_backward_steps);
        task = sb_with_cpu_tile(task, (int)sb_tile_rows(call), false);
        weight = sb_pack_panels(call, sb_insert_axis(weight, 0), sb_panel_width(call));
        plan = plan_on_cpu(call, size, 0);
    }
    args.weights.tensor = &weight;
    for (int64_t end = size.steps; end > 0; end -= plan.steps) {
        args.extent.first_step = sb_larger(end - plan.steps, 0);
        args.extent.end_step = end;
        sb_launch(call, task, plan.range);
    }
}
