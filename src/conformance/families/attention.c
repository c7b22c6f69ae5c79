// Sizes: batch, heads, queries, keys, width, out. All heads share one mask.
#include "reference.h"

enum { MASKED = 1, CAUSAL = 2, SCALED = 4, DROPOUT = 8 };
enum { Q, K, V, MASK, Y, DY, DQ, DK, DV };

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size;
    sb_declare_input(p, "q", SB_VALUES_SMALL, SB_SHAPE(size[0], size[1], size[2], size[4]));
    sb_declare_input(p, "k", SB_VALUES_SMALL, SB_SHAPE(size[0], size[1], size[3], size[4]));
    sb_declare_input(p, "v", SB_VALUES_SMALL, SB_SHAPE(size[0], size[1], size[3], size[5]));
    sb_leave_out(
        sb_declare_input(p, "mask", SB_VALUES_SMALL, SB_SHAPE(size[0], 1, size[2], size[3])),
        !(p->spec->option & MASKED));
    sb_declare_gradient(p, "dy",
                        sb_declare_output(p, "y", SB_SHAPE(size[0], size[1], size[2], size[5])));
    sb_declare_gradient(p, "dq", &p->operands[Q]);
    sb_declare_gradient(p, "dk", &p->operands[K]);
    sb_declare_gradient(p, "dv", &p->operands[V]);
}

static sb_attention_options options_of(const sb_problem *p) {
    int option = p->spec->option;
    return (sb_attention_options){
        SB_NONE, option & CAUSAL, option & SCALED, 0.75F, option & DROPOUT ? 0.25F : 0, {5, 6, 7}};
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    sb_attention_options options = options_of(p);
    options.mask = t[MASK];
    TRY(sb_attention(context, t[Y], t[Q], t[K], t[V], &options));
    return sb_attention_backward(context, t[DQ], t[DK], t[DV], t[DY], t[Q], t[K], t[V], &options);
}

static scalar dropped(const sb_attention_options *o, scalar x, int64_t position) {
    if (o->dropout == 0)
        return x;
    return random_fraction(o->source, position) < o->dropout ? 0
                                                             : x * (1 / (1 - (scalar)o->dropout));
}

static void softmax_or_zeros(scalar *row, int64_t n) {
    scalar top = n > 0 ? row[place_of_extreme((line){row, 1}, n, false)] : 0;
    if (isinf(top) && top < 0)
        memset(row, 0, (size_t)n * sizeof *row);
    else if (n > 0)
        softmax_of(row, (line){row, 1}, n);
}

// c[m, n] = scale * a b, where a's rows are lines `a_row` apart, and b is dense.
static void multiply(scalar *c, scalar scale, line a, int64_t a_row, const scalar *b,
                     const int64_t m_k_n[3]) {
    for (int64_t at = 0, n = m_k_n[2]; at < m_k_n[0] * n; at++)
        c[at] = stored(scale * product_of((line){a.first + at / n * a_row, a.stride},
                                          (line){b + at % n, n}, m_k_n[1]));
}

static void reference(sb_problem *p) {
    const int64_t *size = p->spec->size, queries = size[2], keys = size[3], width = size[4],
                  out = size[5], area = queries * keys;
    const sb_attention_options o = options_of(p);
    scalar scale = o.has_scale ? (scalar)o.scale : 1 / sqrt((scalar)width);
    scalar *weights = working(3 * area, sizeof *weights), *used = weights + area,
           *d_scores = used + area;
    for (int64_t head = 0; head < size[0] * size[1]; head++) {
        int64_t q_at = head * queries * width, k_at = head * keys * width, v_at = head * keys * out,
                y_at = head * queries * out;
        const scalar *q = floats(p, Q) + q_at, *k = floats(p, K) + k_at, *v = floats(p, V) + v_at,
                     *dy = floats(p, DY) + y_at;
        for (int64_t i = 0; i < queries; i++) {
            scalar *row = weights + i * keys, *d_row = d_scores + i * keys;
            for (int64_t j = 0; j < keys; j++) {
                row[j] =
                    scale * product_of((line){q + i * width, 1}, (line){k + j * width, 1}, width);
                if (floats(p, MASK))
                    row[j] = row[j] + floats(p, MASK)[head / size[1] * area + i * keys + j];
                row[j] = o.causal && j > i ? -(scalar)INFINITY : row[j];
            }
            softmax_or_zeros(row, keys);
            for (int64_t j = 0, position = head * area + i * keys; j < keys; j++, position++) {
                used[i * keys + j] = dropped(&o, row[j], position);
                d_row[j] = dropped(
                    &o, product_of((line){dy + i * out, 1}, (line){v + j * out, 1}, out), position);
            }
            scalar overlap = pairwise((line){d_row, 1}, (line){row, 1}, 0, keys);
            for (int64_t j = 0; j < keys; j++)
                d_row[j] = row[j] * (d_row[j] - overlap);
        }
        multiply(floats(p, Y) + y_at, 1, (line){used, 1}, keys, v, (int64_t[]){queries, keys, out});
        multiply(floats(p, DV) + v_at, 1, (line){used, keys}, 1, dy,
                 (int64_t[]){keys, queries, out});
        multiply(floats(p, DQ) + q_at, scale, (line){d_scores, 1}, keys, k,
                 (int64_t[]){queries, keys, width});
        multiply(floats(p, DK) + k_at, scale, (line){d_scores, keys}, 1, q,
                 (int64_t[]){keys, queries, width});
    }
    free(weights);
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
};

FAMILY(sb_family_attention, "attention", cases);
