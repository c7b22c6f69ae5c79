// Launches the grouped matmul of cl/matmul/matmul_grouped.cl. Where that kernel cannot serve, it
// reads the groups' ends back and launches a plain matmul for each.
#include "schedule/matmul/matmul_grouped.h"
#include "runtime/kernels/queue.h"
#include "schedule/elementwise/copy.h"
#include "schedule/matmul/tile.h"

#include <stdlib.h>

enum {
    MAX_TILE_STRIDE = 1 << 23, // so that a GPU's offsets within a stage fit 32 bits
    SEARCH_ITERATIONS = 32,
};

static void multiply(sb_call *call, sb_tensor c, sb_tensor a, sb_tensor b) {
    const uint64_t mark = sb_scratch_mark(call);
    (c.dtype == SB_FLOAT64 ? sb_run_float64_matmul : sb_run_matmul)(call, c, a, b);
    sb_scratch_release(call, mark);
}

static void run_group_by_group(sb_call *call, sb_tensor c, sb_tensor a, sb_tensor b,
                               sb_tensor ends) {
    int32_t *host_ends = calloc((size_t)ends.shape[0] + 1, sizeof *host_ends);
    if (!host_ends) {
        sb_call_fail(call, SB_ERROR_MEMORY, "out of host memory");
        return;
    }
    sb_download(call, host_ends, ends);
    int64_t start = 0;
    for (int64_t g = 0; g < ends.shape[0] && sb_call_ok(call); g++) {
        const int64_t count = sb_larger(host_ends[g] - start, 0);
        if (c.rank == 3)
            multiply(call, sb_select(c, 0, g), sb_slice(a, 1, start, count),
                     sb_slice(b, 0, start, count));
        else
            multiply(call, sb_slice(c, 0, start, count), sb_slice(a, 0, start, count),
                     sb_select(b, 0, g));
        start += count;
    }
    if (c.rank == 2)
        sb_run_fill(call, sb_slice(c, 0, start, c.shape[0] - start), 0);
    free(host_ends);
}

static matrix_strides strides_of(const sb_tensor *x) {
    return x->rank == 3 ? sb_matrix_strides(x) : (matrix_strides){0, x->strides[0], x->strides[1]};
}

// Returns the work-groups of a launch whose blocks have that size: see my_grouped_block.
static int64_t block_count(const grouped_matmul_args *args, sb_tile_size size) {
    const int64_t down = args->divides_k ? args->groups * sb_blocks_of(args->m, size.rows)
                                         : args->m / size.rows + args->groups + 1;
    return down * sb_blocks_of(args->n, size.columns);
}

// Each of these two returns false, and launches nothing, if the kernel cannot take the operands.
static bool launch_on_cpu(sb_call *call, const grouped_matmul_args *args) {
    const int64_t rows = sb_tile_rows(call), width = sb_panel_width(call);
    const int64_t tiles = sb_smaller(sb_blocks_of(args->m, rows), GROUPED_TILES),
                  panels = sb_smaller(sb_blocks_of(args->n, width), GROUPED_PANELS);
    const int64_t staged = (tiles * rows + panels * width) * (args->k + width);
    const int64_t iterations =
        tiles * panels * sb_tile_iterations(args->k) + 2 * staged + SEARCH_ITERATIONS;
    if (iterations > sb_iteration_budget(call))
        return false;
    const sb_task task = {{SB_KERNEL(grouped_matmul_blocks)}, .args = args};
    const sb_tile_size size = {GROUPED_TILES * rows, GROUPED_PANELS * width};
    sb_launch(call, sb_with_cpu_tile(task, (int)rows, false),
              (sb_range){.groups = block_count(args, size), .iterations = iterations});
    return true;
}

// An operand of a GPU's tile has `lines` lines, each with `depth` values of k.
typedef struct tile_operand {
    const sb_tensor *tensor;
    int64_t batch_stride, line_stride, k_stride, lines, depth;
    bool has_divided_lines, has_divided_k;
} tile_operand;

// Returns the ACCESS_ flags. A group may start anywhere, so its axis allows no aligned vec4s.
static int access_of(const sb_call *call, tile_operand x) {
    const bool along_k = llabs(x.k_stride) < llabs(x.line_stride);
    const bool has_vec4s =
        along_k ? !x.has_divided_k && x.k_stride == 1 && (x.line_stride | x.depth) % 4 == 0
                : !x.has_divided_lines && x.line_stride == 1 && (x.k_stride | x.lines) % 4 == 0;
    const bool is_aligned = sb_is_aligned(call, x.tensor) && x.batch_stride % 4 == 0;
    return (along_k ? ACCESS_ALONG_K : ACCESS_ALONG_LINES) |
           (has_vec4s && is_aligned ? ACCESS_VEC4S : 0);
}

static bool has_far_strides(matrix_strides x) {
    return llabs(x.row) >= MAX_TILE_STRIDE || llabs(x.column) >= MAX_TILE_STRIDE;
}

// Returns the tile that would suit groups of equal sizes.
static sb_tile tile_for(const sb_call *call, const grouped_matmul_args *args) {
    const int64_t groups = sb_larger(args->groups, 1);
    const int64_t m = args->divides_k ? args->m : sb_blocks_of(args->m, groups),
                  k = args->divides_k ? sb_blocks_of(args->k, groups) : args->k;
    const sb_matmul_args even = {.c = {.rank = 3, .shape = {groups, m, args->n}},
                                 .a = {.rank = 3, .shape = {groups, m, k}}};
    return sb_choose_tile(call, &even, false).tile;
}

static bool launch_on_gpu(sb_call *call, grouped_matmul_args *args) {
    const matrix_strides a = args->a_strides, b = args->b_strides;
    const int64_t iterations = sb_tile_iterations(args->k) + SEARCH_ITERATIONS;
    if (iterations > sb_iteration_budget(call) || has_far_strides(a) || has_far_strides(b))
        return false;
    const int a_access = access_of(call, (tile_operand){.tensor = args->a.tensor,
                                                        .line_stride = a.row,
                                                        .k_stride = a.column,
                                                        .lines = args->m,
                                                        .depth = args->k,
                                                        .has_divided_lines = !args->divides_k,
                                                        .has_divided_k = args->divides_k});
    const int b_access = access_of(call, (tile_operand){.tensor = args->b.tensor,
                                                        .batch_stride = b.batch,
                                                        .line_stride = b.column,
                                                        .k_stride = b.row,
                                                        .lines = args->n,
                                                        .depth = args->k,
                                                        .has_divided_k = args->divides_k});
    args->a_along_k = (a_access & ACCESS_ALONG_K) != 0;
    args->b_along_k = (b_access & ACCESS_ALONG_K) != 0;
    const sb_tile tile = tile_for(call, args);
    // Small matmuls take little time in any variant, so they all share one.
    const int usable = tile.item_edge == 4 && tile.group_size == 64 ? 0 : ~0;
    sb_task task = {{SB_KERNEL(grouped_matmul_tiles)}, .args = args};
    sb_tile_size size;
    task = sb_with_gpu_tile(call, &size, task, tile, a_access & usable, b_access & usable);
    sb_launch(call, task, (sb_range){.groups = block_count(args, size), .iterations = iterations});
    return true;
}

void sb_run_grouped_matmul(sb_call *call, sb_tensor c, sb_tensor a, sb_tensor b, sb_tensor ends) {
    if (!sb_call_ok(call) || sb_element_count(c) == 0)
        return;
    grouped_matmul_args args = {.c = {&c},
                                .a = {&a},
                                .b = {&b},
                                .ends = {&ends},
                                .groups = ends.shape[0],
                                .m = a.shape[0],
                                .n = c.shape[c.rank - 1],
                                .k = a.shape[1],
                                .c_strides = strides_of(&c),
                                .a_strides = strides_of(&a),
                                .b_strides = strides_of(&b),
                                .divides_k = c.rank == 3};
    const bool is_launched =
        c.dtype != SB_FLOAT64 &&
        (sb_target_of(call)->gpu ? launch_on_gpu(call, &args) : launch_on_cpu(call, &args));
    if (!is_launched)
        run_group_by_group(call, c, a, b, ends);
}
