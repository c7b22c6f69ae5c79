// Launches a MAP function. It merges the operands' dimensions where it can, and then picks the grid
// and the variant that suit their strides.
#include "schedule/elementwise/map.h"
#include "schedule/grid.h"
#include "schedule/layout.h"

#include <stdlib.h>

enum {
    OPERANDS = MAP_MAX_OPERANDS,
    SMALLEST_SQUARE = 4, // a CPU does not transpose squares with a shorter edge
    JOINED_ROWS = 64,    // a multiple of any vector's lanes
    SHORT_ROW_VECTORS = 4,
    ELEMENTS_WORTH_VEC4S = 1 << 10, // with fewer, a GPU's time goes into the launch
    NARROW_GRID_ITERATIONS = 4,
    SHORTEST_NARROWED_ROW = 32,
    ELEMENTS_PER_UNIT = 1 << 13, // so many fill a compute unit even with a narrow grid
    // A CPU's work-item takes this many elements of a typed kernel with few loop iterations, and
    // always a multiple of what its vectorised loop takes at once.
    TYPED_PATCH = 8192,
    PLAIN_ITERATIONS = 32,
    TYPED_PATCH_STEP = 32,
};
// The kernel has these dimensions, from the densest outward.
enum { COLUMN, ROW, PLANE, BLOCK, OUTER };
_Static_assert(OUTER + MAP_OUTER_AXES == SB_MAX_RANK, "one launch takes every dimension");

typedef struct dimension {
    int64_t size, strides[OPERANDS];
} dimension;

// Returns dimension d of the output. An input that lacks it, or has size 1 there, gets the stride
// 0.
static dimension dimension_of(const sb_tensor *tensors, int count, int d) {
    dimension result = {.size = tensors[0].shape[d]};
    for (int t = 0; t < count; t++) {
        int own = d - (tensors[0].rank - tensors[t].rank);
        result.strides[t] = own < 0 || tensors[t].shape[own] == 1 ? 0 : tensors[t].strides[own];
    }
    return result;
}

static bool can_merge(const dimension *inner, const dimension *outer) {
    for (int t = 0; t < OPERANDS; t++)
        if (outer->strides[t] != inner->strides[t] * inner->size)
            return false;
    return true;
}

// Orders the dimensions from the output's densest outward, merges those that every operand walks as
// one, and pads with dimensions of size 1.
static void simplify(dimension dims[SB_MAX_RANK], const sb_tensor *tensors, int operand_count) {
    dimension sorted[SB_MAX_RANK];
    int count = 0;
    for (int d = 0; d < tensors[0].rank; d++) {
        if (tensors[0].shape[d] == 1)
            continue;
        int at = count++;
        for (; at > 0 && llabs(sorted[at - 1].strides[0]) > llabs(tensors[0].strides[d]); at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = dimension_of(tensors, operand_count, d);
    }
    int merged = 0;
    for (int d = 0; d < count; d++) {
        if (merged > 0 && can_merge(&dims[merged - 1], &sorted[d]))
            dims[merged - 1].size *= sorted[d].size;
        else
            dims[merged++] = sorted[d];
    }
    for (; merged < SB_MAX_RANK; merged++)
        dims[merged] = (dimension){.size = 1};
}

void sb_map_column_strides(int64_t *strides, const sb_map_operands *operands, int count) {
    dimension dims[SB_MAX_RANK];
    simplify(dims, operands->tensors, count);
    memcpy(strides, dims[COLUMN].strides, (size_t)count * sizeof *strides);
}

// Describes one launch.
typedef struct map_plan {
    sb_task task;
    sb_map_operands operands;
    dimension dims[SB_MAX_RANK];
    int64_t iterations;
} map_plan;

static int operand_count(const map_plan *plan) {
    return plan->task.variant.kernel->tensor_count;
}

static int64_t plane_count(const map_plan *plan) {
    int64_t count = 1;
    for (int d = PLANE; d < SB_MAX_RANK; d++)
        count *= plan->dims[d].size;
    return count;
}

// Most tensors merge into four dimensions, and their variant saves the divisions for the others.
static sb_task for_rank(const map_plan *plan, sb_task task) {
    return plan->dims[OUTER].size > 1 ? sb_with_define(task, "HAS_OUTER_AXES", 1) : task;
}

static map_args args_of(const map_plan *plan) {
    const sb_tensor *x = plan->operands.tensors;
    const dimension *dims = plan->dims;
    map_args args = {
        .y = {x},
        .a = {x + 1},
        .b = {x + 2},
        .c = {x + 3},
        .d = {x + 4},
        .e = {x + 5},
        .f = {x + 6},
        .g = {x + 7},
        .sizes = {dims[BLOCK].size, dims[PLANE].size, dims[ROW].size, dims[COLUMN].size}};
    for (int t = 0; t < operand_count(plan); t++)
        args.strides[t] = (map_axes){dims[BLOCK].strides[t], dims[PLANE].strides[t],
                                     dims[ROW].strides[t], dims[COLUMN].strides[t]};
    for (int d = 0; d < MAP_OUTER_AXES && dims[OUTER].size > 1; d++) {
        args.sizes.outer[d] = dims[OUTER + d].size;
        for (int t = 0; t < operand_count(plan); t++)
            args.strides[t].outer[d] = dims[OUTER + d].strides[t];
    }
    return args;
}

// A typed kernel's vector is one element, but the compiler vectorises the loop over them.
static int64_t patch_vectors(const map_plan *plan) {
    if (!plan->task.variant.kernel->program->scalar)
        return 0;
    const int64_t elements = TYPED_PATCH / sb_blocks_of(plan->iterations + 1, PLAIN_ITERATIONS);
    return sb_blocks_of(elements, TYPED_PATCH_STEP) * TYPED_PATCH_STEP;
}

static void launch_rows(sb_call *call, const map_plan *plan, sb_task task, int64_t columns) {
    const map_args args = args_of(plan);
    task.args = &args;
    sb_launch_grid(call, for_rank(plan, task),
                   (sb_grid){.rows = plane_count(plan) * plan->dims[ROW].size,
                             .columns = columns,
                             .iterations = plan->iterations,
                             .patch_vectors = patch_vectors(plan)});
}

// Returns whether a copy transposes squares of at least that edge. If it does, this moves the
// source's dense dimension to ROW.
static bool find_transposition(dimension *dims, int64_t edge) {
    const dimension *column = &dims[COLUMN];
    if (edge == 1 || column->strides[0] != 1 || column->strides[1] == 1 || column->size < edge)
        return false;
    for (int d = ROW; d < SB_MAX_RANK; d++) {
        if (dims[d].strides[1] != 1 || dims[d].size < edge)
            continue;
        dimension dense = dims[d];
        dims[d] = dims[ROW];
        dims[ROW] = dense;
        return true;
    }
    return false;
}

static void launch_transposition(sb_call *call, const map_plan *plan) {
    const map_args args = args_of(plan);
    int64_t rows = args.sizes.row, columns = args.sizes.column, lanes = sb_target_of(call)->lanes;
    if (sb_target_of(call)->gpu) {
        int64_t across = sb_blocks_of(columns, GPU_SQUARE);
        sb_launch(
            call, for_rank(plan, (sb_task){{SB_KERNEL(copy_squares)}, .args = &args}),
            (sb_range){.groups = plane_count(plan) * sb_blocks_of(rows, GPU_SQUARE) * across,
                       .iterations = 2 * GPU_SQUARE * GPU_SQUARE / sb_target_of(call)->group_size,
                       .plan = {.columns = across}});
        return;
    }
    sb_launch_grid(call, for_rank(plan, (sb_task){{SB_KERNEL(copy_transposed)}, .args = &args}),
                   (sb_grid){.rows = plane_count(plan) * sb_blocks_of(rows, lanes),
                             .columns = columns,
                             .iterations = 4 * lanes,
                             .patch_columns = 8 * lanes});
}

// Returns the VEC4S_ constant that the operands allow, or 0 if they allow none.
static int vec4s_of(const sb_call *call, const map_plan *plan) {
    const dimension *dims = plan->dims;
    int64_t rows = plane_count(plan) * dims[ROW].size;
    if (!sb_target_of(call)->gpu || plan->task.variant.kernel->program->scalar ||
        rows * dims[COLUMN].size < ELEMENTS_WORTH_VEC4S || (rows > 1 && dims[COLUMN].size % 4))
        return 0;
    bool flat = rows == 1;
    for (int t = 0; t < operand_count(plan); t++) {
        int64_t stride = dims[COLUMN].strides[t];
        bool aligned = sb_is_aligned(call, &plan->operands.tensors[t]);
        for (int d = ROW; d < SB_MAX_RANK; d++)
            aligned = aligned && dims[d].strides[t] % 4 == 0;
        if (stride != 0 && !(stride == 1 && aligned))
            return 0;
        flat = flat && stride == 1;
    }
    if (dims[COLUMN].size % 4)
        return VEC4S_WITH_REST;
    return flat ? VEC4S_FLAT : VEC4S_IN_ROWS;
}

// Without vec4s, a GPU's work-item spends more on finding its row than on moving one element. In a
// large launch it therefore takes several elements of the row.
static bool suits_narrow_grid(const sb_call *call, const map_plan *plan) {
    const sb_target *target = sb_target_of(call);
    return target->gpu && !plan->task.variant.kernel->program->scalar && plan->iterations == 0 &&
           plan->dims[COLUMN].size >= SHORTEST_NARROWED_ROW &&
           sb_element_count(plan->operands.tensors[0]) >=
               (int64_t)ELEMENTS_PER_UNIT * target->compute_units;
}

static void launch_narrow_grid(sb_call *call, map_plan plan) {
    plan.iterations = (int64_t)4 * NARROW_GRID_ITERATIONS;
    launch_rows(call, &plan, sb_with_define(plan.task, "NARROW_GRID", 1),
                sb_blocks_of(plan.dims[COLUMN].size, NARROW_GRID_ITERATIONS));
}

// Returns the variant for these strides along a row, if they are all small and not all 1.
static sb_task for_strides(const sb_call *call, const map_plan *plan) {
    const dimension *column = &plan->dims[COLUMN];
    if (plan->task.variant.kernel->program->scalar || column->size < sb_target_of(call)->lanes ||
        !sb_is_worth_a_variant(call, sb_element_count(plan->operands.tensors[0])))
        return plan->task;
    int strides = 0;
    bool is_dense = true;
    for (int t = 0; t < operand_count(plan); t++) {
        if (column->strides[t] < 0 || column->strides[t] > LARGEST_FIXED_STRIDE)
            return plan->task;
        strides |= (int)column->strides[t] << (BITS_A_STRIDE * t);
        is_dense = is_dense && column->strides[t] == 1;
    }
    return is_dense ? plan->task : sb_with_define(plan->task, "FIXED_STRIDES", strides);
}

// Returns whether rows are short and would merge into one, but for inputs that repeat a single row.
static bool can_join_rows(const sb_call *call, const map_plan *plan) {
    const dimension *column = &plan->dims[COLUMN], *row = &plan->dims[ROW];
    const int64_t lanes = sb_target_of(call)->lanes;
    if (plan->task.variant.kernel->program->scalar || plane_count(plan) > 1 ||
        column->size % lanes == 0 || column->size > SHORT_ROW_VECTORS * lanes ||
        !sb_is_worth_a_variant(call, row->size))
        return false;
    for (int t = 0; t < operand_count(plan); t++)
        if (row->strides[t] != 0 && row->strides[t] != column->strides[t] * column->size)
            return false;
    return true;
}

// Takes JOINED_ROWS rows as one, with that many copies of each repeated row. The last few rows take
// a launch of their own.
static void launch_joined_rows(sb_call *call, map_plan rest) {
    const uint64_t mark = sb_scratch_mark(call);
    const int64_t columns = rest.dims[COLUMN].size;
    map_plan joined = rest;
    joined.dims[COLUMN].size *= JOINED_ROWS;
    joined.dims[ROW].size /= JOINED_ROWS;
    rest.dims[ROW].size %= JOINED_ROWS;
    for (int t = 0; t < operand_count(&rest); t++) {
        sb_tensor *x = &rest.operands.tensors[t], *copies = &joined.operands.tensors[t];
        const int64_t step = rest.dims[COLUMN].strides[t];
        if (rest.dims[ROW].strides[t] == 0 && step != 0) {
            // map_copy widens a 16-bit float exactly as the kernel's own load would.
            *copies = sb_scratch(call, sb_is_half(x->dtype) ? SB_FLOAT32 : x->dtype,
                                 SB_SHAPE(JOINED_ROWS, columns));
            const sb_tensor repeated =
                sb_strided(*x, 0, SB_SHAPE(JOINED_ROWS, columns), SB_STRIDES(0, step));
            sb_map(call, SB_MAP(map_copy), SB_TENSORS(*copies, repeated));
            joined.dims[COLUMN].strides[t] = 1;
        }
        joined.dims[ROW].strides[t] *= JOINED_ROWS;
        x->offset += joined.dims[ROW].size * joined.dims[ROW].strides[t];
    }
    launch_rows(call, &joined, for_strides(call, &joined), joined.dims[COLUMN].size);
    launch_rows(call, &rest, rest.task, columns);
    sb_scratch_release(call, mark);
}

// Returns whether rows are strided and would leave most of a vector empty, as those of a pixel
// shuffle do. Dense rows do not count, nor inputs that run backward: they load at once, and a typed
// variant may rely on the strides of dense ones.
static bool is_narrow_and_strided(const sb_call *call, const map_plan *plan) {
    const dimension *column = &plan->dims[COLUMN];
    const int64_t lanes = sb_target_of(call)->lanes;
    bool is_strided = false;
    for (int t = 0; t < operand_count(plan); t++)
        is_strided =
            is_strided || llabs(column->strides[t]) > 1 || (t == 0 && column->strides[t] < 0);
    return is_strided && 4 * column->size <= lanes && plan->dims[ROW].size >= lanes;
}

static void launch_down_columns(sb_call *call, map_plan plan) {
    const dimension across = plan.dims[COLUMN];
    plan.dims[COLUMN] = plan.dims[ROW];
    plan.dims[ROW] = across;
    launch_rows(call, &plan, plan.task, plan.dims[COLUMN].size);
}

static void launch(sb_call *call, map_plan *plan) {
    const sb_target *target = sb_target_of(call);
    int vec4s = vec4s_of(call, plan);
    if (plan->task.variant.kernel == SB_KERNEL(map_copy) &&
        find_transposition(plan->dims, target->gpu         ? GPU_SQUARE / 4
                                       : target->lanes > 1 ? SMALLEST_SQUARE
                                                           : 1))
        launch_transposition(call, plan);
    else if (vec4s)
        launch_rows(call, plan, sb_with_define(plan->task, "MAP_VEC4S", vec4s),
                    sb_blocks_of(plan->dims[COLUMN].size, 4));
    else if (suits_narrow_grid(call, plan))
        launch_narrow_grid(call, *plan);
    else if (can_join_rows(call, plan))
        launch_joined_rows(call, *plan);
    else if (is_narrow_and_strided(call, plan))
        launch_down_columns(call, *plan);
    else
        launch_rows(call, plan, for_strides(call, plan), plan->dims[COLUMN].size);
}

void sb_map_looping(sb_call *call, sb_task task, const sb_map_operands *operands,
                    int64_t iterations) {
    if (!sb_call_ok(call) || sb_element_count(operands->tensors[0]) == 0)
        return;
    map_plan plan = {.task = task, .operands = *operands, .iterations = iterations};
    simplify(plan.dims, operands->tensors, operand_count(&plan));
    launch(call, &plan);
}

void sb_map(sb_call *call, sb_task task, const sb_map_operands *operands) {
    sb_map_looping(call, task, operands, 0);
}
