// Gathers and scatter-adds of rows. The sizes are the table's rows and width, and the shape of the
// indices.
#include "conformance/reference.h"

enum { IGNORE_ONE = 1, SKEWED = 2, INT64_INDICES = 4 };
enum { GATHER, SCATTER, EMBEDDING, GATHER_ADD };
enum { ROWS, TABLE, INDICES, D_ROWS, D_TABLE };

static int64_t ignored(const sb_problem *p) {
    return p->spec->option & IGNORE_ONE ? 1 : SB_IGNORE_NOTHING;
}

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size;
    bool scatter = p->spec->op->variant == SCATTER;
    sb_declare(p, "rows", scatter ? SB_INPUT : SB_OUTPUT, SB_FLOAT32,
               p->spec->op->variant == GATHER_ADD ? 2 : 3,
               p->spec->op->variant == GATHER_ADD ? (int64_t[]){size[2], size[1]}
                                                  : (int64_t[]){size[2], size[3], size[1]});
    sb_declare(p, "table", scatter ? SB_IN_OUT : SB_INPUT, SB_FLOAT32, 2, size);
    sb_declare_typed(p, "indices", p->spec->option & INT64_INDICES ? SB_INT64 : SB_INT32,
                     p->spec->option & SKEWED ? SB_VALUES_SKEWED : SB_VALUES_INDEX, 2, size + 2)
        ->limit = size[0];
    if (p->spec->op->variant >= EMBEDDING) {
        sb_declare_gradient(p, "dy", &p->operands[ROWS]);
        // With a padding row, this is by design not the derivative.
        sb_declare_gradient(p, "d_table", &p->operands[TABLE])->gradient_of =
            p->spec->option & IGNORE_ONE ? NULL : &p->operands[TABLE];
    }
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    switch (p->spec->op->variant) {
    case GATHER:
        return sb_gather(context, t[ROWS], t[TABLE], t[INDICES], ignored(p));
    case SCATTER:
        return sb_scatter_add(context, t[TABLE], t[INDICES], t[ROWS], ignored(p));
    case EMBEDDING:
        TRY(sb_embedding(context, t[ROWS], t[TABLE], t[INDICES]));
        return sb_embedding_backward(context, t[D_TABLE], t[D_ROWS], t[INDICES], ignored(p));
    default:
        TRY(sb_gather_add(context, t[ROWS], t[TABLE], t[INDICES], ignored(p)));
        return sb_gather_add_backward(context, t[D_TABLE], t[D_ROWS], t[INDICES], ignored(p));
    }
}

static void add_row(scalar *sums, const scalar *terms, int64_t width) {
    for (int64_t j = 0; j < width; j++)
        sums[j] = stored(sums[j] + terms[j]);
}

static void reference(sb_problem *p) {
    const int v = p->spec->op->variant;
    const int64_t width = p->spec->size[1], repeat = v == GATHER_ADD ? p->spec->size[3] : 1;
    // A gradient check runs the reference again over its own outputs.
    if (v == GATHER_ADD)
        memset(floats(p, ROWS), 0, (size_t)p->operands[ROWS].count * sizeof(scalar));
    if (v >= EMBEDDING)
        memset(floats(p, D_TABLE), 0, (size_t)p->operands[D_TABLE].count * sizeof(scalar));
    for (int64_t i = 0; i < p->operands[INDICES].count; i++) {
        const int64_t index = integer_at(p, INDICES, i);
        const bool counts = index != ignored(p);
        scalar *row = floats(p, ROWS) + i / repeat * width,
               *entry = floats(p, TABLE) + index * width;
        if (v == EMBEDDING || (v == GATHER && counts))
            memcpy(row, entry, (size_t)width * sizeof *row);
        if (v == GATHER_ADD && counts)
            add_row(row, entry, width);
        if (v == SCATTER && counts)
            add_row(entry, row, width);
        if (v >= EMBEDDING && counts)
            add_row(floats(p, D_TABLE) + index * width, floats(p, D_ROWS) + i / repeat * width,
                    width);
    }
}

static const sb_case_op gather_add = {"gather_add", describe, run, reference, GATHER_ADD};
static const sb_case_op gather = {"gather", describe, run, reference, GATHER};
static const sb_case_op scatter = {"scatter_add", describe, run, reference, SCATTER};
static const sb_case_op embedding = {"embedding", describe, run, reference, EMBEDDING};

static const sb_case cases[] = {
    {&gather, {5, 1, 1, 9}},
    {&gather, {4, 17, 2, 5}, IGNORE_ONE},
    {&gather, {7, 16, 1, 9}, 0, SB_SPECIAL},
    {&gather, {4, 3, 0, 5}},
    {&gather, {4, 0, 2, 5}},
    {&scatter, {3, 1, 1, 40}},
    {&scatter, {4, 17, 3, 9}, IGNORE_ONE},
    {&scatter, {1, 8, 1, 25}},
    {&scatter, {20, 5, 1, 19}, 0, SB_SPECIAL},
    {&scatter, {9, 5, 1, 7}, 0, SB_TIES},
    {&scatter, {4, 3, 0, 5}},
    {&scatter, {4, 0, 2, 5}},
    {&embedding, {6, 5, 3, 4}},
    {&embedding, {3, 9, 3, 4}, IGNORE_ONE},
    {&embedding, {3, 9, 3, 4}, 0, SB_SUBNORMAL},
    {&embedding, {3, 2, 0, 4}},
    {&embedding, {3, 9, 3, 4}, IGNORE_ONE | INT64_INDICES},
    {&gather_add, {6, 9, 3, 4}},
    {&gather_add, {3, 2, 5, 3}, IGNORE_ONE, SB_SPECIAL},
    {&gather_add, {3, 2, 5, 0}},
    {&gather_add, {500, 64, 3000, 4}, IGNORE_ONE, SB_LARGE},
    {&gather, {5000, 50, 70, 100}, SKEWED, SB_LARGE},
    {&scatter, {16, 3, 1, 2048}, 0, SB_LARGE},
    {&scatter, {256, 3, 1, 2049}, 0, SB_LARGE},
    {&scatter, {5000, 96, 1, 20000}, SKEWED | IGNORE_ONE, SB_LARGE},
    {&scatter, {70000, 2, 1, 100001}, 0, SB_LARGE},
    {&scatter, {1, 3, 1, 600000}, 0, SB_LARGE},
    {&scatter, {5, 1100, 1, 257}, 0, SB_LARGE},
    {&embedding, {1000, 50, 70, 100}, SKEWED | IGNORE_ONE, SB_LARGE},
};
FAMILY(embedding, cases);
