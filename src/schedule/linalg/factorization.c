// Divides the algorithms of cl/linalg/factorization*.cl into steps and tasks.
#include "schedule/linalg/factorization.h"
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/float64.h"
#include "schedule/grid.h"
#include "schedule/steps.h"

enum {
    DOT_ITERATIONS = 4 * DOT_CHAINS, // that a dot product makes beside those of its terms
    TASK_ITERATIONS = 32,            // of a task's loops that run once where a vector has one lane
    // Rows of this many elements get one vector more, so that a column is spread over a cache's
    // sets.
    SKEWED_PITCH = 64,
    REPEATING_TASKS_PER_CORE = 4, // PoCL would give some of more to the core that has the sweep.
};

// ---- Working matrices ----

static int64_t strip_columns(sb_call *call) {
    return STRIP_COLUMNS(sb_float64_lanes(call));
}

// Returns the whole scratch of a working matrix, with its padding.
static sb_tensor padded_scratch(sb_call *call, int64_t batch, int64_t rows, int64_t columns) {
    const int64_t strip = strip_columns(call), padded = sb_blocks_of(columns, strip) * strip;
    const int64_t skew = strip > 1 && padded >= SKEWED_PITCH ? sb_float64_lanes(call) : 0;
    return sb_scratch(call, SB_FLOAT64, SB_SHAPE(batch, rows, padded + skew));
}

static sb_tensor new_working(sb_call *call, int64_t batch, int64_t rows, int64_t columns) {
    return sb_slice(padded_scratch(call, batch, rows, columns), 2, 0, columns);
}

sb_tensor sb_working_zeros(sb_call *call, int64_t batch, int64_t rows, int64_t columns) {
    const sb_tensor padded = padded_scratch(call, batch, rows, columns);
    sb_run_fill(call, padded, 0);
    return sb_slice(padded, 2, 0, columns);
}

static void move(sb_call *call, sb_tensor work, sb_tensor data, bool stores) {
    if (!sb_call_ok(call))
        return;
    const int64_t lanes = sb_float64_lanes(call), rows = MOVE_ROWS(lanes);
    const int64_t unit = stores ? lanes : strip_columns(call);
    const sb_task task =
        SB_TASK(matrix_move, .work = {&work}, .data = {&data}, .rows = work.shape[1],
                .columns = work.shape[2], .pitch = work.strides[1], .batch_stride = data.strides[0],
                .row_stride = data.strides[1], .column_stride = data.strides[2], .type = data.dtype,
                .stores = stores);
    sb_launch_grid(call, sb_in_float64(call, task),
                   (sb_grid){work.shape[0] * sb_blocks_of(work.shape[1], rows),
                             sb_blocks_of(work.shape[2], unit) * unit / lanes,
                             (rows + 1) * (lanes + 2)});
}

// Returns x[..., rows, columns] with the shape of the working matrix. The view is absent if the
// strides of the leading dimensions do not allow it.
static sb_tensor in_one_batch(sb_tensor x, sb_tensor work) {
    int64_t strides[] = {0, x.strides[x.rank - 2], x.strides[x.rank - 1]}, matrices = 1;
    for (int d = x.rank - 3; d >= 0; matrices *= x.shape[d--]) {
        if (matrices == 1)
            strides[0] = x.strides[d];
        else if (x.shape[d] > 1 && x.strides[d] != matrices * strides[0])
            return SB_NONE;
    }
    return sb_strided(x, 0, 3, work.shape, strides);
}

sb_tensor sb_working_copy(sb_call *call, int64_t batch, sb_tensor x) {
    if (!sb_call_ok(call))
        return SB_NONE;
    const sb_tensor work = new_working(call, batch, x.shape[x.rank - 2], x.shape[x.rank - 1]);
    if (sb_element_count(x) == 0)
        return work;
    if (!sb_is_present(in_one_batch(x, work)))
        x = sb_dense_input(call, x);
    move(call, work, in_one_batch(x, work), false);
    return work;
}

void sb_store_working(sb_call *call, sb_tensor y, sb_tensor work) {
    if (!sb_call_ok(call) || !sb_is_present(y) || sb_element_count(y) == 0)
        return;
    const bool is_direct = sb_is_present(in_one_batch(y, work));
    const sb_tensor result = is_direct ? y : sb_dense_output(call, y);
    move(call, work, in_one_batch(result, work), true);
    if (!is_direct)
        sb_commit_output(call, y, result);
}

// ---- Launches ----

#define ALGORITHM(name, ...) ((factorization_args){.algorithm = (name), __VA_ARGS__})

static int64_t stride_of(tensor_arg x, int axis) {
    return x.tensor && sb_is_present(*x.tensor) ? x.tensor->strides[axis] : 0;
}

// work.problems counts those of one matrix.
static void run(sb_call *call, factorization_args args, sb_steps work) {
    const sb_tensor *a = args.a.tensor;
    const sb_kernel *kernel = args.algorithm < LINALG_HOUSEHOLDER ? SB_KERNEL(elimination_steps)
                              : args.algorithm < LINALG_MIRROR    ? SB_KERNEL(reflection_steps)
                                                                  : SB_KERNEL(jacobi_steps);
    args.rows = a->shape[1];
    args.columns = a->shape[2];
    args.pitch = stride_of(args.a, 1);
    args.b_pitch = stride_of(args.b, 1);
    args.a_size = stride_of(args.a, 0);
    args.b_size = stride_of(args.b, 0);
    args.float_count = stride_of(args.floats, 0);
    args.int_count = stride_of(args.ints, 0);
    args.parts = work.problems;
    work.problems *= a->shape[0];
    work.iterations += TASK_ITERATIONS;
    sb_launch_steps(call, (sb_task){{kernel}, .args = &args}, &args.range, work);
}

static sb_tensor int32_zeros(sb_call *call, int rank, const int64_t *shape) {
    const sb_tensor x = sb_scratch(call, SB_INT32, rank, shape);
    sb_run_fill(call, x, 0);
    return x;
}

// ---- Eliminations ----

// Returns the iterations of a task that takes a panel out of its strip, and then factors that. With
// one lane, each row is a tile of its own, and passes through all the loops around a tile.
static int64_t elimination_iterations(sb_call *call, int64_t rows) {
    return rows * (4 * strip_columns(call) + 8);
}

sb_tensor sb_run_cholesky(sb_call *call, sb_tensor a) {
    const sb_tensor failures = int32_zeros(call, SB_SHAPE(a.shape[0]));
    const int64_t strips = sb_blocks_of(a.shape[2], strip_columns(call));
    run(call, ALGORITHM(LINALG_CHOLESKY, .a = {&a}, .ints = {&failures}),
        (sb_steps){1, strips + 1, strips, elimination_iterations(call, a.shape[1])});
    return failures;
}

sb_tensor sb_run_lu(sb_call *call, sb_tensor a) {
    const int64_t count = sb_smaller(a.shape[1], a.shape[2]), strip = strip_columns(call);
    const sb_tensor ints = int32_zeros(call, SB_SHAPE(a.shape[0], count + 1));
    run(call, ALGORITHM(LINALG_LU, .a = {&a}, .ints = {&ints}, .count = count),
        (sb_steps){1, sb_blocks_of(count, strip) + 1, sb_blocks_of(a.shape[2], strip),
                   elimination_iterations(call, a.shape[1])});
    return ints;
}

void sb_run_row_swaps(sb_call *call, sb_tensor x, sb_tensor pivots, bool from_the_last) {
    run(call,
        ALGORITHM(LINALG_SWAP_ROWS, .a = {&x}, .ints = {&pivots},
                  .options = from_the_last ? LINALG_BACKWARD : 0),
        (sb_steps){sb_blocks_of(x.shape[2], strip_columns(call)), x.shape[1], 1, 0});
}

void sb_run_substitution(sb_call *call, sb_tensor x, sb_tensor a, bool upper, bool unit_diagonal) {
    const int64_t tile_rows = ELIMINATION_TILE_ROWS(sb_float64_lanes(call));
    run(call,
        ALGORITHM(LINALG_SUBSTITUTE, .a = {&a}, .b = {&x},
                  .options =
                      (upper ? LINALG_BACKWARD : 0) | (unit_diagonal ? LINALG_UNIT_DIAGONAL : 0)),
        (sb_steps){sb_blocks_of(x.shape[2], strip_columns(call)),
                   sb_blocks_of(a.shape[1], tile_rows), 1,
                   3 * tile_rows * (a.shape[1] + tile_rows)});
}

// ---- Reflections ----

// A dot product has an outer iteration for each DOT_CHAINS terms.
static int64_t dot_iterations(int64_t terms) {
    return terms + terms / DOT_CHAINS + DOT_ITERATIONS;
}

sb_reflectors sb_run_householder(sb_call *call, sb_tensor a) {
    const int64_t batch = a.shape[0], rows = a.shape[1], columns = a.shape[2];
    const int64_t count = sb_smaller(rows, columns), lanes = sb_float64_lanes(call);
    const sb_reflectors q = {sb_working_zeros(call, batch, columns, rows),
                             sb_scratch(call, SB_FLOAT64, SB_SHAPE(batch, count))};
    // A column takes up to three dot products, and four more passes.
    run(call,
        ALGORITHM(LINALG_HOUSEHOLDER, .a = {&a}, .b = {&q.rows}, .floats = {&q.tau},
                  .count = count),
        (sb_steps){1, sb_blocks_of(count, lanes) + 1, sb_blocks_of(columns, lanes),
                   lanes * (3 * dot_iterations(rows) + 4 * rows)});
    return q;
}

void sb_run_reflections(sb_call *call, sb_tensor x, sb_reflectors q, bool is_transposed) {
    const int64_t rows = x.shape[1], count = q.tau.shape[1];
    run(call,
        ALGORITHM(LINALG_REFLECT, .a = {&x}, .b = {&q.rows}, .floats = {&q.tau}, .count = count,
                  .options = is_transposed ? 0 : LINALG_BACKWARD),
        (sb_steps){sb_blocks_of(x.shape[2], sb_float64_lanes(call)), count, 1,
                   dot_iterations(rows) + rows});
}

sb_tensor sb_signed_identity(sb_call *call, sb_reflectors q, int64_t columns) {
    const sb_tensor x = sb_working_zeros(call, q.rows.shape[0], q.rows.shape[2], columns);
    run(call, ALGORITHM(LINALG_SIGNS, .a = {&x}, .b = {&q.rows}, .count = q.rows.shape[1]),
        (sb_steps){1, 1, columns, 0});
    return x;
}

// ---- Jacobi's method ----

void sb_run_mirror(sb_call *call, sb_tensor a) {
    run(call, ALGORITHM(LINALG_MIRROR, .a = {&a}), (sb_steps){1, 1, a.shape[1], a.shape[1]});
}

static sb_tensor working_identity(sb_call *call, int64_t batch, int64_t n) {
    const sb_tensor x = sb_working_zeros(call, batch, n, n);
    const int64_t strides[] = {x.strides[0], x.strides[1] + 1};
    sb_run_fill_converted(call, sb_strided(x, 0, 2, x.shape, strides), 1, SB_INT64);
    return x;
}

// A CPU's round is mostly too short to share. One core then takes a through a whole sweep, while
// the others repeat the sweep before on the optional `rotations`. The host never asks whether the
// method has ended: the later steps find that out, and do nothing.
static void run_sweeps(sb_call *call, sb_tensor a, sb_tensor rotations) {
    const int64_t batch = a.shape[0], n = a.shape[1], lanes = sb_float64_lanes(call);
    if (n == 0)
        return;
    const int64_t rounds = (n - 1) | 1, pairs = (n + 1) / 2,
                  vectors = sb_blocks_of(a.shape[2], lanes);
    const int64_t pair_iterations = 3 * dot_iterations(vectors) + vectors + 4;
    const bool in_sweeps = !sb_target_of(call)->gpu &&
                           pairs * pair_iterations < SB_CPU_STEP_ITERATIONS &&
                           rounds * (pairs + 1) * pair_iterations <= sb_iteration_budget(call) / 2;
    const int64_t units = sb_target_of(call)->compute_units, count = in_sweeps ? rounds : 1;
    const int64_t pairs_per_task =
        in_sweeps ? pairs : sb_clamped(pairs / units, 1, JACOBI_RUN(lanes));
    const int64_t strips = sb_is_present(rotations) ? sb_blocks_of(n, strip_columns(call)) : 0;
    const int64_t repeating_tasks =
        in_sweeps ? sb_smaller(strips, REPEATING_TASKS_PER_CORE * units) : strips;
    const sb_tensor angles = sb_scratch(call, SB_FLOAT64, SB_SHAPE(batch, 2 * count, 2 * pairs));
    const sb_tensor has_rotated = int32_zeros(call, SB_SHAPE(batch, JACOBI_SWEEPS));
    run(call,
        ALGORITHM(LINALG_JACOBI, .a = {&a}, .b = {&rotations}, .floats = {&angles},
                  .ints = {&has_rotated}, .count = count, .pairs_per_task = pairs_per_task),
        (sb_steps){1, JACOBI_SWEEPS * rounds / count + 1,
                   sb_blocks_of(pairs, pairs_per_task) + repeating_tasks,
                   count * (sb_larger(pairs_per_task * pair_iterations, 2 * pairs) + 8)});
}

// lengths[batch, 2 n] has the lengths of the rows, and gets them in their new order after those.
static sb_tensor sorted_rows(sb_call *call, sb_tensor x, sb_tensor lengths, bool longest_first) {
    const int64_t n = x.shape[1], columns = x.shape[2];
    const sb_tensor sorted = sb_working_zeros(call, x.shape[0], n, columns);
    run(call,
        ALGORITHM(LINALG_SORT, .a = {&x}, .b = {&sorted}, .floats = {&lengths},
                  .options = longest_first ? LINALG_BACKWARD : 0),
        (sb_steps){1, 1, n, n + columns});
    return sorted;
}

sb_orthogonalized sb_run_jacobi(sb_call *call, sb_tensor a, bool longest_first,
                                bool keeps_rotations) {
    const int64_t batch = a.shape[0], n = a.shape[1];
    const sb_tensor rotations = keeps_rotations ? working_identity(call, batch, n) : SB_NONE;
    run_sweeps(call, a, rotations);
    const sb_tensor lengths = sb_scratch(call, SB_FLOAT64, SB_SHAPE(batch, 2 * n));
    run(call, ALGORITHM(LINALG_MEASURE, .a = {&a}, .floats = {&lengths}),
        (sb_steps){1, 1, n, 3 * dot_iterations(a.shape[2])});
    sb_orthogonalized found = {.rows = sorted_rows(call, a, lengths, longest_first),
                               .lengths = sb_slice(lengths, 1, n, n)};
    if (keeps_rotations)
        found.rotations = sorted_rows(call, rotations, lengths, longest_first);
    return found;
}
