// The cases and the reference of attention. The sizes are the batch, the heads, the queries, the
// keys, the width of q and k, and the width of v. All heads share one mask.
#include "conformance/reference.h"

enum {
    MASKED = 1,
    CAUSAL = 2,
    SCALED = 4,
    DROPOUT = 8,
    GROUPED = 16, // q has three heads for each of k and v
    MASK_GRADIENT = 32,
    KEY_MASK = 64,        // all queries share the mask too
    INFINITE_VALUE = 128, // in the last key, which even a causal mask cannot keep out of a sum
    WHOLE_BLOCKS = 256,   // dropout starts at the first word of a block of its stream
};
enum { Q, K, V, MASK, Y, DY, DQ, DK, DV, D_MASK };

static int64_t group_of(const sb_problem *p) {
    return p->spec->option & GROUPED ? 3 : 1;
}

static int32_t ones_and_then_infinity(const sb_problem *p, int64_t element) {
    return element + 1 == p->operands[V].count ? 0x7f800000 : 0x3f800000 + (int32_t)element;
}

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size;
    int option = p->spec->option;
    int64_t heads = size[1] * group_of(p);
    sb_declare_input(p, "q", SB_VALUES_SMALL, SB_SHAPE(size[0], heads, size[2], size[4]));
    sb_declare_input(p, "k", SB_VALUES_SMALL, SB_SHAPE(size[0], size[1], size[3], size[4]));
    sb_declare_input(p, "v", SB_VALUES_SMALL, SB_SHAPE(size[0], size[1], size[3], size[5]))
        ->prescribed = option & INFINITE_VALUE ? ones_and_then_infinity : NULL;
    sb_leave_out(sb_declare_input(p, "mask", SB_VALUES_SMALL,
                                  SB_SHAPE(size[0], 1, option & KEY_MASK ? 1 : size[2], size[3])),
                 !(option & MASKED));
    sb_declare_gradient(p, "dy",
                        sb_declare_output(p, "y", SB_SHAPE(size[0], heads, size[2], size[5])));
    sb_declare_gradient(p, "dq", &p->operands[Q]);
    sb_declare_gradient(p, "dk", &p->operands[K]);
    sb_declare_gradient(p, "dv", &p->operands[V]);
    sb_leave_out(sb_declare_gradient(p, "d_mask", &p->operands[MASK]), !(option & MASK_GRADIENT));
}

static sb_attention_options options_of(const sb_problem *p) {
    int option = p->spec->option;
    return (sb_attention_options){.causal = option & CAUSAL,
                                  .has_scale = option & SCALED,
                                  .scale = 0.75F,
                                  .dropout = option & DROPOUT ? 0.25F : 0,
                                  .source = {5, 6, p->spec->option & WHOLE_BLOCKS ? 8 : 7}};
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    sb_attention_options options = options_of(p);
    options.mask = t[MASK];
    TRY(sb_attention(context, t[Y], t[Q], t[K], t[V], &options));
    if (sb_is_present(t[D_MASK]))
        return sb_masked_attention_backward(context, t[DQ], t[DK], t[DV], t[D_MASK], t[DY], t[Q],
                                            t[K], t[V], &options);
    return sb_attention_backward(context, t[DQ], t[DK], t[DV], t[DY], t[Q], t[K], t[V], &options);
}

static scalar with_dropout(const sb_attention_options *o, scalar x, int64_t position) {
    if (o->dropout == 0)
        return x;
    return random_fraction(o->source, position) < o->dropout ? 0
                                                             : x * (1 / (1 - (scalar)o->dropout));
}

static void softmax_or_zeros(scalar *row, int64_t n) {
    scalar max = n > 0 ? row[index_of_extreme((line){row, 1}, n, false)] : 0;
    if (isinf(max) && max < 0)
        memset(row, 0, (size_t)n * sizeof *row);
    else if (n > 0)
        softmax_of(row, (line){row, 1}, n);
}

// Computes c[m, n] = scale * a b, where a's rows are lines `a_row` apart, and b is dense.
static void multiply(scalar *c, scalar scale, line a, int64_t a_row, const scalar *b,
                     const int64_t m_k_n[3]) {
    for (int64_t at = 0, n = m_k_n[2]; at < m_k_n[0] * n; at++)
        c[at] = stored(scale * matmul_element((line){a.first + at / n * a_row, a.stride},
                                              (line){b + at % n, n}, m_k_n[1]));
}

// Sums the gradients that the heads of q give to k or v, over each group.
static void sum_groups(const sb_problem *p, int gradient, const scalar *each, int64_t area) {
    for (int64_t at = 0; at < p->operands[gradient].count; at++)
        floats(p, gradient)[at] = stored(
            sum_of((line){each + at / area * group_of(p) * area + at % area, area}, group_of(p)));
}

static void reference(sb_problem *p) {
    const int64_t *size = p->spec->size, queries = size[2], keys = size[3], width = size[4],
                  out = size[5], area = queries * keys;
    const sb_attention_options o = options_of(p);
    scalar scale = o.has_scale ? (scalar)o.scale : 1 / sqrt((scalar)width);
    scalar *weights = working(3 * area, sizeof *weights), *kept = weights + area,
           *d_scores = kept + area;
    const int64_t heads = size[1] * group_of(p), mask_rows = p->operands[MASK].form.shape[2];
    scalar *dk = working(size[0] * heads * keys * width, sizeof *dk),
           *dv = working(size[0] * heads * keys * out, sizeof *dv), *d_mask = floats(p, D_MASK);
    for (int64_t at = 0; at < p->operands[D_MASK].count; at++)
        d_mask[at] = 0;
    for (int64_t head = 0; head < size[0] * heads; head++) {
        int64_t q_at = head * queries * width, y_at = head * queries * out,
                shared = head / group_of(p);
        const scalar *q = floats(p, Q) + q_at, *k = floats(p, K) + shared * keys * width,
                     *v = floats(p, V) + shared * keys * out, *dy = floats(p, DY) + y_at;
        for (int64_t i = 0; i < queries; i++) {
            scalar *row = weights + i * keys, *d_row = d_scores + i * keys;
            int64_t mask_at = (head / heads * mask_rows + (mask_rows > 1 ? i : 0)) * keys;
            for (int64_t j = 0; j < keys; j++) {
                row[j] = scale *
                         matmul_element((line){q + i * width, 1}, (line){k + j * width, 1}, width);
                if (floats(p, MASK))
                    row[j] = row[j] + floats(p, MASK)[mask_at + j];
                row[j] = o.causal && j > i ? -(scalar)INFINITY : row[j];
            }
            softmax_or_zeros(row, keys);
            for (int64_t j = 0, position = head * area + i * keys; j < keys; j++, position++) {
                kept[i * keys + j] = with_dropout(&o, row[j], position);
                d_row[j] = with_dropout(
                    &o, matmul_element((line){dy + i * out, 1}, (line){v + j * out, 1}, out),
                    position);
            }
            softmax_gradient(d_row, d_row, (line){row, 1}, keys);
            for (int64_t j = 0; d_mask && j < keys && !(o.causal && j > i); j++)
                d_mask[mask_at + j] = stored(d_mask[mask_at + j] + d_row[j]);
        }
        multiply(floats(p, Y) + y_at, 1, (line){kept, 1}, keys, v, (int64_t[]){queries, keys, out});
        multiply(dv + head * keys * out, 1, (line){kept, keys}, 1, dy,
                 (int64_t[]){keys, queries, out});
        multiply(floats(p, DQ) + q_at, scale, (line){d_scores, 1}, keys, k,
                 (int64_t[]){queries, keys, width});
        multiply(dk + head * keys * width, scale, (line){d_scores, keys}, 1, q,
                 (int64_t[]){keys, queries, width});
    }
    sum_groups(p, DK, dk, keys * width);
    sum_groups(p, DV, dv, keys * out);
    free(weights);
    free(dk);
    free(dv);
}

static const sb_case_op attention = {"attention", describe, run, reference};

static const sb_case cases[] = {
    {&attention, {1, 2, 3, 5, 4, 3}},
    {&attention, {2, 2, 3, 4, 2, 2}, MASKED | SCALED},
    {&attention, {1, 1, 4, 5, 3, 2}, CAUSAL},
    {&attention, {1, 2, 5, 5, 2, 2}, CAUSAL | DROPOUT},
    {&attention, {1, 1, 2, 0, 2, 2}},
    {&attention, {0, 1, 2, 2, 2, 2}},
    {&attention, {24, 1, 2, 1, 1, 1}, MASKED, SB_SPECIAL},
    {&attention, {3, 5, 130, 150, 17, 16}, MASKED | CAUSAL | DROPOUT, SB_LARGE},
    {&attention, {1, 1, 2, 9000, 3, 2}, MASKED, SB_LARGE},
    {&attention, {2, 2, 3, 4, 2, 2}, GROUPED | MASKED | MASK_GRADIENT},
    {&attention, {1, 2, 3, 4, 2, 2}, CAUSAL | MASKED | KEY_MASK | MASK_GRADIENT},
    {&attention, {1, 2, 600, 600, 8, 4}, CAUSAL | DROPOUT, SB_LARGE},
    {&attention, {1, 1, 20, 1100, 3, 5}, CAUSAL | GROUPED, SB_LARGE},
    {&attention, {1, 2, 520, 30, 3, 5}, SCALED | DROPOUT, SB_LARGE},
    {&attention, {2, 2, 300, 290, 3, 2}, CAUSAL | MASKED | KEY_MASK | MASK_GRADIENT, SB_LARGE},
    {&attention, {1, 1, 300, 300, 3, 2}, CAUSAL | DROPOUT | INFINITE_VALUE, SB_TIES | SB_LARGE},
    {&attention, {1, 1, 270, 40, 4, 4}, GROUPED | MASKED | MASK_GRADIENT, SB_LARGE, SB_BFLOAT16},
    {&attention, {1, 2, 3, 68, 2, 2}, MASKED | DROPOUT | WHOLE_BLOCKS},
    {&attention, {1, 1, 260, 530, 2, 3}, CAUSAL | DROPOUT | GROUPED, SB_LARGE},
    {&attention, {1, 1, 530, 270, 3, 2}, CAUSAL | MASKED, SB_LARGE, SB_FLOAT16},
    {&attention, {1, 1, 2, 70000, 2, 2}, MASKED | DROPOUT | WHOLE_BLOCKS, SB_LARGE},
    {&attention, {1, 2, 520, 520, 3, 2}, CAUSAL | DROPOUT | WHOLE_BLOCKS, SB_LARGE},
};

FAMILY(attention, cases);
