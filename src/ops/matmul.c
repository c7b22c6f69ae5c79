// Matrix products. Inside this file a, b and c are [batch, rows, columns], and the bias is [m, n].
#include "ops/internal.h"

#include <stdlib.h>

enum {
    TURNS_A_STEP = 16,        // for one k of one tile
    TURNS_A_TILE = 1024,      // for finishing it
    ROUND_ELEMENTS = 1 << 24, // of partial sums held at once
    ROUND_SLICES = 1024,
    NARROW_PANELS = 4,
};

int64_t sb_tile_turns(int64_t depth) {
    return depth * TURNS_A_STEP + TURNS_A_TILE;
}

static sb_kernel product_kernel(const sb_product *p, const char *name) {
    return (sb_kernel){sb_is_present(p->a_rows) ? &sb_program_indirect_matmul : &sb_program_matmul,
                       name};
}

#define A_TABLES(p) SB_TENSOR((p)->a_rows), SB_TENSOR((p)->a_columns)
#define STRIDES(x, fourth) SB_LONG((x).strides[0], (x).strides[1], (x).strides[2], fourth)
#define FINISH_ARGUMENTS(p, slice_stride)                                                          \
    SB_TENSOR((p)->c), STRIDES((p)->c, slice_stride), SB_TENSOR((p)->bias),                        \
        SB_LONG((p)->bias.strides[0], (p)->bias.strides[1]), SB_FLOAT((p)->alpha),                 \
        SB_FLOAT((p)->beta), SB_INT(sb_is_zero((p)->beta) ? FINISH_IGNORE_C : FINISH_ADD_C)

sb_tensor sb_pack_panels(sb_call *call, sb_tensor x, int64_t width) {
    int64_t batch = x.strides[0] == 0 ? 1 : x.shape[0], panels = sb_blocks_of(x.shape[2], width);
    sb_tensor packed = sb_scratch(call, SB_FLOAT32, SB_SHAPE(batch, panels, x.shape[1], width));
    // Where rows of x are dense, a patch takes few of them across many panels.
    sb_grid grid = {batch * panels, x.shape[1], width, x.strides[2] == 1 ? 16 : K_BLOCK};
    sb_launch_grid(call, (sb_kernel){&sb_program_matmul, "pack_panels"}, grid,
                   SB_ARGUMENTS(SB_LONG(x.shape[2]), SB_LONG(width), SB_TENSOR(packed),
                                SB_TENSOR(x), STRIDES(x, 0)));
    packed.strides[0] *= x.strides[0] != 0;
    return packed;
}

// A tile of A is read once for every panel of B. In place that is slow if its values of k lie
// far apart, or all fall into the same few sets of the cache.
static bool worth_packing(sb_tensor a, int64_t panels) {
    int64_t step = llabs(a.strides[2]);
    return panels > NARROW_PANELS && (step > 256 || step % 64 == 0);
}

static void multiply_on_cpu(sb_call *call, const sb_product *p, int64_t slice,
                            int64_t slice_stride) {
    int64_t batch = p->c.shape[0], m = p->c.shape[1], n = p->c.shape[2], k = p->a.shape[2];
    int64_t width = (int64_t)2 * sb_target_of(call)->lanes;
    int64_t down = sb_blocks_of(m, sb_tile_rows(call)), across = sb_blocks_of(n, width);
    uint64_t mark = sb_scratch_mark(call);
    sb_tensor a = p->a, b = sb_pack_panels(call, p->b, width);
    int64_t a_strides[4] = {a.strides[0], a.strides[1], a.strides[2],
                            a.strides[1] * sb_tile_rows(call)};
    if (!sb_is_present(p->a_rows) && worth_packing(a, across)) {
        a = sb_pack_panels(call, sb_transpose(a, 1, 2), sb_tile_rows(call));
        memcpy(a_strides, (int64_t[]){a.strides[0], 1, sb_tile_rows(call), a.strides[1]},
               sizeof a_strides);
    }
    bool plain = sb_is_zero(p->beta) && p->c.strides[2] == 1 &&
                 (!sb_is_present(p->bias) || (p->bias.strides[0] == 0 && p->bias.strides[1] == 1));
    // Blocks of equal size: within the turn budget, and narrow where the cores would lack work.
    int64_t strips = batch * sb_blocks_of(k, slice) * sb_blocks_of(down, BLOCK_TILES);
    int64_t cached = sb_clamped(sb_target_of(call)->cache_bytes / 2 / (K_BLOCK * width * 4),
                                NARROW_PANELS, BLOCK_PANELS);
    int64_t widest = sb_clamped(across * strips / (8 * (int64_t)sb_target_of(call)->compute_units),
                                NARROW_PANELS, cached);
    int64_t affordable = sb_larger(sb_turn_budget(call) / sb_tile_turns(slice), 1);
    int64_t panels = sb_blocks_of(across, sb_blocks_of(across, sb_smaller(widest, affordable)));
    int64_t tiles =
        sb_blocks_of(down, sb_blocks_of(down, sb_smaller(BLOCK_TILES, affordable / panels)));

    sb_range range = {batch * sb_blocks_of(k, slice) * sb_blocks_of(down, tiles) *
                          sb_blocks_of(across, panels),
                      tiles * panels * sb_tile_turns(slice)};
    sb_launch(call, product_kernel(p, "multiply_blocks"), range,
              SB_ARGUMENTS(SB_LONG(m, n, k, slice), SB_INT((int32_t)tiles, (int32_t)panels),
                           SB_INT(plain), SB_TENSOR(a),
                           {.value = a_strides, .size = sizeof a_strides}, A_TABLES(p),
                           SB_TENSOR(b), SB_LONG(b.strides[0], width, b.strides[1], 0),
                           FINISH_ARGUMENTS(p, slice_stride)));
    sb_scratch_release(call, mark);
}

// The blocks of C that the schedule would compute side by side.
static int64_t block_count(const sb_call *call, sb_tensor c) {
    const sb_target *target = sb_target_of(call);
    int64_t rows =
        target->gpu ? (int64_t)THREAD_TILE * target->side : BLOCK_TILES * sb_tile_rows(call);
    int64_t columns = target->gpu ? rows : (int64_t)NARROW_PANELS * 2 * target->lanes;
    return c.shape[0] * sb_blocks_of(c.shape[1], rows) * sb_blocks_of(c.shape[2], columns);
}

static bool is_row_product(const sb_call *call, const sb_product *p) {
    return !sb_target_of(call)->gpu && p->c.shape[1] == 1 && p->b.strides[2] == 1 &&
           p->c.shape[2] > 1 && !sb_is_present(p->a_rows);
}

// Slice s of k goes to c + s * slice_stride.
static void multiply(sb_call *call, const sb_product *p, int64_t slice, int64_t slice_stride) {
    if (!sb_call_ok(call))
        return;
    int64_t k = p->a.shape[2], lanes = sb_target_of(call)->lanes;
    const char *kernel = "multiply_tiles";
    sb_range range = {block_count(call, p->c), sb_tile_turns(slice)};
    if (is_row_product(call, p)) {
        kernel = "multiply_row";
        range = (sb_range){p->c.shape[0] * sb_blocks_of(p->c.shape[2], STRIP_VECTORS * lanes),
                           (slice + 16) * (STRIP_VECTORS + 32)};
    } else if (lanes > 1 && p->c.shape[2] == 1 && p->a.strides[2] == 1 &&
               !sb_is_present(p->a_rows)) {
        kernel = "multiply_column";
        range.groups = p->c.shape[0] * sb_blocks_of(p->c.shape[1], lanes);
    } else if (!sb_target_of(call)->gpu) {
        multiply_on_cpu(call, p, slice, slice_stride);
        return;
    }
    range.groups *= sb_blocks_of(k, slice);
    sb_launch(call, product_kernel(p, kernel), range,
              SB_ARGUMENTS(SB_LONG(p->c.shape[1], p->c.shape[2], k, slice), SB_TENSOR(p->a),
                           STRIDES(p->a, 0), A_TABLES(p), SB_TENSOR(p->b), STRIDES(p->b, 0),
                           FINISH_ARGUMENTS(p, slice_stride)));
}

static void fold(sb_call *call, const sb_product *p, sb_tensor sums, int64_t slices,
                 sb_tensor carry) {
    sb_grid grid = {p->c.shape[0] * p->c.shape[1], p->c.shape[2], slices + 4, 0};
    sb_launch_grid(call, (sb_kernel){&sb_program_matmul, "fold_slices"}, grid,
                   SB_ARGUMENTS(SB_LONG(p->c.shape[1]), SB_LONG(slices), SB_TENSOR(sums),
                                SB_TENSOR(carry), FINISH_ARGUMENTS(p, 0)));
}

// Computes the blocks of k side by side, and adds them in order: in several rounds, with a carry,
// where their sums would take too much memory.
static void multiply_by_blocks_of_k(sb_call *call, const sb_product *p) {
    int64_t k = p->a.shape[2], elements = sb_element_count(p->c);
    int64_t slices = sb_clamped(ROUND_ELEMENTS / elements, 1,
                                sb_smaller(ROUND_SLICES, sb_blocks_of(k, K_BLOCK)));
    uint64_t mark = sb_scratch_mark(call);
    sb_tensor sums =
        sb_scratch(call, SB_FLOAT32, SB_SHAPE(slices, p->c.shape[0], p->c.shape[1], p->c.shape[2]));
    sb_product so_far = {.c = slices * K_BLOCK < k ? sb_scratch(call, SB_FLOAT32, 3, p->c.shape)
                                                   : SB_NONE,
                         .alpha = 1};
    for (int64_t start = 0; start < k; start += slices * K_BLOCK) {
        int64_t depth = sb_smaller(slices * K_BLOCK, k - start);
        sb_product round = {.c = sb_select(sums, 0, 0),
                            .a = sb_slice(p->a, 2, start, depth),
                            .b = sb_slice(p->b, 1, start, depth),
                            .alpha = 1,
                            .a_rows = p->a_rows};
        if (sb_is_present(p->a_columns))
            round.a_columns = sb_slice(p->a_columns, 0, start, depth);
        multiply(call, &round, K_BLOCK, elements);
        fold(call, start + depth == k ? p : &so_far, sums, sb_blocks_of(depth, K_BLOCK),
             start ? so_far.c : SB_NONE);
    }
    sb_scratch_release(call, mark);
}

// The transposed product has the same bits, as fma commutes.
static bool is_better_transposed(const sb_call *call, const sb_product *p) {
    const int64_t *size = p->c.shape;
    if (sb_is_present(p->a_rows))
        return false;
    // On a CPU a large matrix beside a vector should be read in place, along its dense dimension.
    if (!sb_target_of(call)->gpu && (size[1] == 1) != (size[2] == 1))
        return size[1] == 1 ? p->b.strides[2] != 1 : p->a.strides[1] == 1;
    // Kernels store along rows.
    return p->c.strides[2] != 1 && p->c.strides[1] == 1;
}

static void run_batch(sb_call *call, sb_product p) {
    if (sb_is_present(p.bias))
        p.bias = sb_broadcast(p.bias, 2, p.c.shape + 1);
    if (is_better_transposed(call, &p)) {
        sb_tensor bias = sb_is_present(p.bias) ? sb_transpose(p.bias, 0, 1) : SB_NONE;
        p = (sb_product){sb_transpose(p.c, 1, 2),
                         sb_transpose(p.b, 1, 2),
                         sb_transpose(p.a, 1, 2),
                         bias,
                         p.alpha,
                         p.beta};
    }
    int64_t k = p.a.shape[2];
    bool starved = block_count(call, p.c) < (int64_t)2 * sb_target_of(call)->compute_units;
    if (k == 0)
        fold(call, &p, SB_NONE, 0, SB_NONE);
    else if ((starved && k > (int64_t)2 * K_BLOCK) || (is_row_product(call, &p) && k > K_BLOCK) ||
             sb_tile_turns(k) > sb_turn_budget(call))
        multiply_by_blocks_of_k(call, &p);
    else
        multiply(call, &p, k, 0);
}

static bool first_two_merge(const sb_tensor *x) {
    return x->shape[1] > 1 && x->strides[0] == x->strides[1] * x->shape[1];
}

// The kernels take one batch dimension. Of two that do not merge, the shorter takes a launch each.
void sb_run_product(sb_call *call, sb_product product) {
    if (!sb_call_ok(call) || sb_element_count(product.c) == 0)
        return;
    sb_tensor *operands[] = {&product.c, &product.a, &product.b};
    if (product.c.rank <= 3) {
        for (int t = 0; t < 3; t++)
            *operands[t] = operands[t]->rank == 2 ? sb_insert_axis(*operands[t], 0) : *operands[t];
        run_batch(call, product);
        return;
    }
    if (first_two_merge(&product.c) && first_two_merge(&product.a) && first_two_merge(&product.b)) {
        for (int t = 0; t < 3; t++) {
            operands[t]->shape[1] *= operands[t]->shape[0];
            *operands[t] = sb_select(*operands[t], 0, 0);
        }
        sb_run_product(call, product);
        return;
    }
    int axis = product.c.shape[0] <= product.c.shape[1] ? 0 : 1;
    for (int64_t i = 0; i < product.c.shape[axis]; i++)
        sb_run_product(call,
                       (sb_product){sb_select(product.c, axis, i), sb_select(product.a, axis, i),
                                    sb_select(product.b, axis, i), product.bias, product.alpha,
                                    product.beta});
}

void sb_run_matmul(sb_call *call, sb_tensor c, sb_tensor a, sb_tensor b) {
    sb_run_product(call, (sb_product){.c = c, .a = a, .b = b, .alpha = 1});
}

// x with the leading dimensions of c.
static sb_tensor check_batch(sb_call *call, const char *name, sb_tensor x, sb_tensor c) {
    c.shape[c.rank - 2] = x.shape[x.rank - 2];
    c.shape[c.rank - 1] = x.shape[x.rank - 1];
    return sb_check_broadcast(call, name, x, c.rank, c.shape);
}

static sb_status gemm(sb_context *context, const char *op, sb_tensor c, float alpha, sb_tensor a,
                      sb_tensor b, float beta) {
    sb_call call = sb_call_begin(context, op);
    sb_check(&call, "c", c, SB_FLOAT32, SB_OUT);
    sb_check(&call, "a", a, SB_FLOAT32, SB_IN);
    sb_check(&call, "b", b, SB_FLOAT32, SB_IN);
    sb_check_rank(&call, "c", c, 2, SB_MAX_RANK);
    sb_check_rank(&call, "a", a, 2, c.rank);
    sb_check_rank(&call, "b", b, 2, c.rank);
    sb_require(&call,
               a.shape[a.rank - 1] == b.shape[b.rank - 2] &&
                   a.shape[a.rank - 2] == c.shape[c.rank - 2] &&
                   b.shape[b.rank - 1] == c.shape[c.rank - 1],
               "a %s times b %s does not give c %s", sb_shape_text(a).text, sb_shape_text(b).text,
               sb_shape_text(c).text);
    if (sb_call_ok(&call)) {
        a = check_batch(&call, "a", a, c);
        b = check_batch(&call, "b", b, c);
        sb_run_product(&call, (sb_product){c, a, b, SB_NONE, alpha, beta});
    }
    return sb_call_end(&call);
}

sb_status sb_gemm(sb_context *context, sb_tensor c, float alpha, sb_tensor a, sb_tensor b,
                  float beta) {
    return gemm(context, "sb_gemm", c, alpha, a, b, beta);
}

sb_status sb_matmul(sb_context *context, sb_tensor c, sb_tensor a, sb_tensor b) {
    return gemm(context, "sb_matmul", c, 1, a, b, 0);
}
