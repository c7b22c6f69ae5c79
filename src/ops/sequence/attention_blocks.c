// Computes attention from matmuls and softmax, a block of queries at a time, so that memory grows
// only linearly with the length. A GPU takes all queries as one block while it has room for that.
// Heads go in parts whose weights fit a cache, or a share of a GPU's memory. The backward pass
// computes the weights again.
#include "ops/elementwise/arithmetic.h"
#include "ops/index/indices.h"
#include "ops/linalg/matrix.h"
#include "ops/norm/softmax.h"
#include "ops/random/random.h"
#include "ops/sequence/attention.h"
#include "schedule/elementwise/copy.h"
#include "schedule/index/indexing.h"
#include "schedule/layout.h"
#include "schedule/matmul/matmul.h"
#include "schedule/sequence/attention.h"

// A block is the queries from `first` on, in every head of a part.
typedef struct block {
    const sb_attention_work *work;
    int64_t first, queries, keys;
    int64_t visible; // a causal mask hides every key from here on
    sb_tensor bound; // present if the work on those may be skipped
} block;

sb_tensor sb_weights_of(const sb_attention_work *a) {
    sb_tensor q = a->tensors[Q];
    q.shape[q.rank - 1] = a->tensors[K].shape[q.rank - 2];
    return sb_tensor_wrap(NULL, 0, SB_FLOAT32, q.rank, q.shape);
}

// Returns the block's rows of an operand that has a row for each query.
static sb_tensor rows_of(const block *b, int tensor) {
    sb_tensor x = b->work->tensors[tensor];
    return sb_is_present(x) ? sb_slice(x, -2, b->first, b->queries) : x;
}

static sb_tensor visible_part(const block *b, sb_tensor weights) {
    return sb_slice(weights, -1, 0, b->visible);
}

static sb_tensor like_weights(sb_call *call, const block *b) {
    const sb_tensor like = sb_slice(sb_weights_of(b->work), -2, 0, b->queries);
    return sb_scratch(call, SB_FLOAT32, like.rank, like.shape);
}

static sb_tensor as_rows(const block *b, sb_tensor weights) {
    return sb_reshape(weights, SB_SHAPE(sb_element_count(weights) / b->keys, b->keys, 1));
}

// Sets the elements that a causal mask hides.
static void fill_hidden(sb_call *call, const block *b, sb_tensor weights, uint32_t bits) {
    if (!b->work->options.causal)
        return;
    sb_tensor queries = sb_offsets(call, b->first, SB_SHAPE(b->queries), SB_STRIDES(1));
    sb_run_where(call, WHERE_GREATER | WHERE_KEEP,
                 SB_TENSORS(weights, sb_constant(call, bits),
                            sb_iota(call, weights.shape[weights.rank - 1]),
                            sb_insert_axis(queries, 1)));
}

static sb_random first_word_of(const block *b) {
    sb_random source = b->work->options.source;
    source.offset += (uint64_t)(b->first * b->keys);
    return source;
}

// The random words follow the row-major order of all weights.
static void drop(sb_call *call, const block *b, sb_tensor x) {
    const int64_t all_queries = b->work->queries;
    sb_random_rows layout = {b->keys, b->queries, all_queries * b->keys, b->bound, b->visible};
    if (b->queries == all_queries && !sb_is_present(b->bound))
        layout = (sb_random_rows){sb_element_count(x), .run = 1};
    if (sb_is_present(x) && !sb_is_zero(b->work->options.dropout))
        sb_run_dropout(call, x, x, b->work->options.dropout, first_word_of(b), layout);
}

static void add_mask(sb_call *call, const block *b, sb_tensor scores, sb_tensor mask) {
    scores = visible_part(b, scores);
    if (sb_is_present(mask))
        sb_map(call, SB_MAP(map_add), SB_TENSORS(scores, scores, visible_part(b, mask)));
}

// Does what the pass would have done, an op at a time, on whole rows.
static void run_pass_in_steps(sb_call *call, block *b, const sb_weights_pass *pass) {
    if (sb_is_present(pass->gradient) && sb_is_present(b->bound))
        sb_call_fail(call, SB_ERROR_UNSUPPORTED,
                     "the driver's work-groups are too small for so many keys");
    b->bound = SB_NONE;
    const sb_tensor weights = as_rows(b, pass->scores);
    add_mask(call, b, pass->scores, pass->mask);
    fill_hidden(call, b, pass->scores, SB_MINUS_INFINITY);
    sb_run_softmax_in_steps(call, weights, weights, SB_EMPTY_ROWS_ZERO);
    if (sb_is_present(pass->gradient)) {
        const sb_tensor gradient = as_rows(b, pass->gradient);
        if (pass->drops)
            drop(call, b, pass->gradient);
        sb_run_softmax_backward_in_steps(call, gradient, gradient, weights, SB_PLAIN_SOFTMAX);
    }
    if (pass->drops)
        drop(call, b, pass->scores);
}

// Replaces the scores by the weights after dropout, and the optional gradient of those weights by
// that of the scores.
static void weigh(sb_call *call, block *b, sb_tensor scores, sb_tensor gradient) {
    if (sb_element_count(scores) == 0)
        return;
    const sb_attention_options *options = &b->work->options;
    sb_weights_pass pass = {.scores = scores,
                            .gradient = gradient,
                            .mask = rows_of(b, MASK),
                            .bound = b->bound,
                            .first_query = b->first,
                            .is_causal = options->causal,
                            .drops = !sb_is_zero(options->dropout) &&
                                     sb_pass_takes_dropout(call, b->keys, first_word_of(b)),
                            .dropout = sb_dropout_rule(options->dropout),
                            .source = first_word_of(b),
                            .head_words = b->work->queries * b->keys};
    if (sb_is_present(pass.mask) && !sb_pass_takes_mask(call, pass.mask)) {
        add_mask(call, b, scores, pass.mask);
        pass.mask = SB_NONE;
    }
    if (!pass.drops)
        drop(call, b, gradient);
    if (!sb_launch_weights_pass(call, &pass))
        run_pass_in_steps(call, b, &pass);
    if (!pass.drops)
        drop(call, b, scores);
}

// The axis says which of the matmul's sizes counts the keys.
static void multiply(sb_call *call, const block *b, int axis, sb_matmul_args op) {
    if (!sb_is_present(op.c))
        return;
    int last = op.c.rank - 1;
    op.skip.bound = b->bound;
    op.skip.needed = (matmul_sizes){.m = axis == KEYS_ARE_M ? b->visible : op.c.shape[last - 1],
                                    .n = axis == KEYS_ARE_N ? b->visible : op.c.shape[last],
                                    .k = axis == KEYS_ARE_K ? b->visible : op.a.shape[last]};
    op.skip.staircase = sb_is_present(b->bound) && b->queries > SB_QUERY_BLOCK ? axis : 0;
    sb_run_gemm(call, op);
}

// A hidden score is never computed, since -infinity would take its place whatever it was.
static sb_tensor compute_scores(sb_call *call, block b) {
    const sb_tensor scores = like_weights(call, &b);
    if (b.queries <= SB_QUERY_BLOCK)
        b.bound = SB_NONE;
    multiply(call, &b, KEYS_ARE_N,
             (sb_matmul_args){.c = visible_part(&b, scores),
                              .a = rows_of(&b, Q),
                              .b = visible_part(&b, sb_transposed(b.work->tensors[K])),
                              .alpha = b.work->options.scale});
    return scores;
}

static void add_mask_gradient(sb_call *call, const block *b, sb_tensor d_scores) {
    if (!sb_is_present(b->work->tensors[D_MASK]) || sb_element_count(d_scores) == 0)
        return;
    d_scores = visible_part(b, d_scores);
    fill_hidden(call, b, d_scores, 0);
    sb_tensor d_mask = visible_part(b, rows_of(b, D_MASK));
    int row_rank = d_mask.strides[d_mask.rank - 1] != 0;
    sb_tensor addresses = sb_addresses_of(call, row_rank ? sb_select(d_mask, -1, 0) : d_mask);
    sb_run_index_write(call, d_mask, row_rank, addresses, sb_dense_input(call, d_scores),
                       WRITE_ADD);
}

// into_dk and into_dv have their outputs and scales, and get their factors here.
static void run_block(sb_call *call, block b, sb_matmul_args into_dk, sb_matmul_args into_dv) {
    const sb_attention_work *a = b.work;
    const sb_tensor *t = a->tensors, weights = compute_scores(call, b), y = rows_of(&b, Y);
    if (!a->backward) {
        weigh(call, &b, weights, SB_NONE);
        multiply(call, &b, KEYS_ARE_K,
                 (sb_matmul_args){.c = y, .a = weights, .b = t[V], .alpha = 1});
        return;
    }
    const sb_tensor d_weights = like_weights(call, &b);
    multiply(call, &b, KEYS_ARE_N,
             (sb_matmul_args){.c = d_weights, .a = y, .b = sb_transposed(t[V]), .alpha = 1});
    weigh(call, &b, weights, d_weights);
    into_dv.a = sb_transposed(weights);
    into_dv.b = y;
    multiply(call, &b, KEYS_ARE_M, into_dv);
    multiply(call, &b, KEYS_ARE_K,
             (sb_matmul_args){
                 .c = rows_of(&b, DQ), .a = d_weights, .b = t[K], .alpha = a->options.scale});
    into_dk.a = sb_transposed(d_weights);
    into_dk.b = rows_of(&b, Q);
    multiply(call, &b, KEYS_ARE_M, into_dk);
    add_mask_gradient(call, &b, d_weights);
}

// Returns a matmul that adds to float32 zeros, which is what matmul's order does with its blocks.
static sb_matmul_args accumulator(sb_call *call, sb_tensor gradient) {
    if (!sb_is_present(gradient))
        return (sb_matmul_args){0};
    sb_tensor total = sb_float32_output(call, gradient);
    sb_run_fill(call, total, 0);
    return (sb_matmul_args){.c = total, .alpha = 1, .beta = 1};
}

static int64_t queries_in_a_block(const sb_call *call, const sb_attention_work *a) {
    const int last = a->tensors[Q].rank - 1;
    const int64_t widest = sb_larger(a->tensors[K].shape[last], a->tensors[V].shape[last]);
    return sb_takes_all_queries(call, a->queries, a->keys, widest)
               ? sb_larger(a->queries, SB_QUERY_BLOCK)
               : SB_QUERY_BLOCK;
}

// Returns how many keys that many queries see, in whole blocks.
static int64_t keys_visible_to(const sb_attention_work *a, int64_t queries) {
    const int64_t blocks = sb_larger(sb_blocks_of(queries, SB_QUERY_BLOCK), 1);
    return a->options.causal ? sb_smaller(a->keys, blocks * SB_QUERY_BLOCK) : a->keys;
}

static void run_part(sb_call *call, const sb_attention_work *a) {
    const sb_tensor *t = a->tensors;
    const int64_t queries = a->queries, keys = a->keys, step = queries_in_a_block(call, a);
    uint64_t part_mark = sb_scratch_mark(call);
    // Keys that no query sees may be skipped, and must still get gradients.
    bool accumulates =
        queries > step || (sb_is_present(a->bound) && keys_visible_to(a, queries) < keys);
    sb_matmul_args into_dk = {.c = t[DK], .alpha = a->options.scale},
                   into_dv = {.c = t[DV], .alpha = 1};
    if (accumulates) {
        into_dk = accumulator(call, t[DK]);
        into_dv = accumulator(call, t[DV]);
    }
    for (int64_t first = 0; (first == 0 || first < queries) && sb_call_ok(call); first += step) {
        const int64_t count = sb_smaller(step, queries - first);
        uint64_t mark = sb_scratch_mark(call);
        const block b = {.work = a,
                         .first = first,
                         .queries = count,
                         .keys = keys,
                         .visible = keys_visible_to(a, first + count),
                         .bound = keys_visible_to(a, first + 1) < keys ? a->bound : SB_NONE};
        run_block(call, b, into_dk, into_dv);
        sb_scratch_release(call, mark);
    }
    if (accumulates) {
        sb_run_affine(call, t[DK], into_dk.c, a->options.scale, -0.0F);
        sb_commit_output(call, t[DV], into_dv.c);
    }
    sb_scratch_release(call, part_mark);
}

// Cuts the leading dimensions from `axis` on, so that each part is a run of the whole weights.
static void run_in_parts(sb_call *call, const sb_attention_work *a, int axis, int64_t max_heads) {
    sb_tensor heads = sb_weights_of(a);
    const int64_t area = a->queries * a->keys;
    heads = sb_tensor_wrap(NULL, 0, SB_FLOAT32, heads.rank - 2, heads.shape);
    if (sb_element_count(heads) <= max_heads) {
        run_part(call, a);
        return;
    }
    int64_t step = sb_larger(max_heads / heads.strides[axis], 1);
    for (int64_t start = 0; start < heads.shape[axis] && sb_call_ok(call); start += step) {
        sb_attention_work part = *a;
        for (int t = 0; t < ATTENTION_TENSORS; t++)
            if (sb_is_present(a->tensors[t]))
                part.tensors[t] = sb_slice(a->tensors[t], axis, start,
                                           sb_smaller(step, heads.shape[axis] - start));
        part.options.source.offset += (uint64_t)(start * heads.strides[axis] * area);
        run_in_parts(call, &part, axis + 1, max_heads);
    }
}

void sb_run_attention(sb_call *call, const sb_attention_work *a) {
    if (!sb_call_ok(call))
        return;
    const int64_t step = queries_in_a_block(call, a), area = sb_smaller(a->queries, step) * a->keys;
    // The mask's gradient adds up in row-major order, so one head must end before the next begins.
    bool one_by_one = sb_is_present(a->tensors[D_MASK]) && a->queries > step;
    run_in_parts(call, a, 0,
                 one_by_one ? 1 : sb_larger(sb_weights_at_a_time(call) / sb_larger(area, 1), 1));
}
