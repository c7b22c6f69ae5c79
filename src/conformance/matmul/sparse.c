// The cases and the reference of products with a sparse matrix. The sizes are m, n, k, and the
// entries of the longest row. Each case computes y = a x, and the gradients of x and of a's values.
#include "conformance/doubles.h"

enum { CSR, COO };
enum { FLOAT64 = 1 };
enum { OFFSETS, ROWS, COLUMNS, VALUES, X, Y, DY, DX, D_VALUES, COMPRESSED };

// The first row is the longest, the second is empty, and the others vary.
static int32_t row_offset(const sb_problem *p, int64_t row) {
    const int64_t longest = p->spec->size[3];
    int64_t offset = 0;
    for (int64_t i = 0; i < row; i++)
        offset += i == 0 ? longest : (i - 1) * (i + 13) * 37 % (longest + 1);
    return (int32_t)offset;
}

// A CSR case also converts its offsets to rows, and back. A COO case has random rows.
static void describe(sb_problem *p) {
    const int64_t m = p->spec->size[0], n = p->spec->size[1], k = p->spec->size[2];
    const int64_t entries = row_offset(p, m);
    const bool is_csr = p->spec->op->variant == CSR;
    sb_array *offsets = sb_declare_indices(p, "offsets", 0, SB_SHAPE(m + 1));
    offsets->prescribed = row_offset;
    sb_leave_out(offsets, !is_csr);
    sb_array *rows = sb_declare_indices(p, "rows", m, SB_SHAPE(entries));
    rows->role = is_csr ? SB_OUTPUT : SB_INPUT;
    rows->form.dtype = SB_INT64;
    sb_declare_indices(p, "columns", k, SB_SHAPE(entries))->values = SB_VALUES_SKEWED;
    sb_declare_input(p, "values", SB_VALUES_SMALL, SB_SHAPE(entries));
    declare_both_passes(p, SB_VALUES_SMALL, 2, (int64_t[]){k, n}, (int64_t[]){m, n});
    sb_declare_gradient(p, "d_values", &p->operands[VALUES]);
    sb_leave_out(sb_declare(p, "compressed", SB_OUTPUT, SB_INT64, SB_SHAPE(m + 1)), !is_csr);
    for (int i = VALUES; i <= D_VALUES && p->spec->option & FLOAT64; i++) {
        p->operands[i].form.dtype = SB_FLOAT64;
        p->operands[i].gradient_of = NULL;
    }
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    if (p->spec->op->variant == CSR) {
        TRY(sb_csr_matmul(context, t[Y], t[OFFSETS], t[COLUMNS], t[VALUES], t[X]));
        TRY(sb_expand_offsets(context, t[ROWS], t[OFFSETS]));
        TRY(sb_compress_indices(context, t[COMPRESSED], t[ROWS]));
    } else {
        TRY(sb_coo_matmul(context, t[Y], t[ROWS], t[COLUMNS], t[VALUES], t[X]));
    }
    TRY(sb_coo_matmul(context, t[DX], t[COLUMNS], t[ROWS], t[VALUES], t[DY]));
    return sb_sampled_matmul(context, t[D_VALUES], t[ROWS], t[COLUMNS], t[DY],
                             sb_transpose(t[X], 0, 1));
}

// Accumulates one output in matmul's order, in the type of the case.
typedef struct dot_product {
    bool is_float64;
    int terms; // in the open block
    double total, block;
} dot_product;

static double finished(dot_product *d) {
    d->total = d->is_float64 ? d->total + d->block : (scalar)d->total + (scalar)d->block;
    d->block = 0;
    d->terms = 0;
    return d->total;
}

static void add_term(dot_product *d, double a, double b) {
    d->block = d->is_float64 ? fma(a, b, d->block) : fma((scalar)a, (scalar)b, (scalar)d->block);
    if (++d->terms == 256)
        finished(d);
}

// Computes y = a x, where the operands `rows` and `columns` hold the indices of a's entries.
static void multiply(sb_problem *p, int y, int rows, int columns, int x) {
    const int64_t n = p->spec->size[1];
    dot_product *dots = working(p->operands[y].count, sizeof *dots);
    for (int64_t at = 0; at < p->operands[y].count; at++)
        dots[at].is_float64 = p->spec->option & FLOAT64;
    for (int64_t e = 0; e < p->operands[VALUES].count; e++)
        for (int64_t j = 0; j < n; j++)
            add_term(&dots[integer_at(p, rows, e) * n + j], value_at(p, VALUES, e),
                     value_at(p, x, integer_at(p, columns, e) * n + j));
    for (int64_t at = 0; at < p->operands[y].count; at++)
        set_value(p, y, at, finished(&dots[at]));
    free(dots);
}

static void reference(sb_problem *p) {
    const int64_t m = p->spec->size[0], n = p->spec->size[1];
    for (int64_t i = 0; i <= m && p->spec->op->variant == CSR; i++) {
        set_integer(p, COMPRESSED, i, ints(p, OFFSETS)[i]);
        for (int64_t e = ints(p, OFFSETS)[i]; i < m && e < ints(p, OFFSETS)[i + 1]; e++)
            set_integer(p, ROWS, e, i);
    }
    multiply(p, Y, ROWS, COLUMNS, X);
    multiply(p, DX, COLUMNS, ROWS, DY);
    for (int64_t e = 0; e < p->operands[VALUES].count; e++) {
        dot_product dot = {.is_float64 = p->spec->option & FLOAT64};
        for (int64_t j = 0; j < n; j++)
            add_term(&dot, value_at(p, DY, integer_at(p, ROWS, e) * n + j),
                     value_at(p, X, integer_at(p, COLUMNS, e) * n + j));
        set_value(p, D_VALUES, e, finished(&dot));
    }
}

static const sb_case_op csr = {"csr_matmul", describe, run, reference, CSR};
static const sb_case_op coo = {"coo_matmul", describe, run, reference, COO};

static const sb_case cases[] = {
    {&csr, {5, 9, 7, 6}},
    {&csr, {4, 1, 9, 260}},
    {&csr, {3, 2, 4, 0}},
    {&csr, {0, 2, 4, 3}},
    {&csr, {3, 0, 4, 3}},
    {&csr, {6, 3, 5, 3}, 0, SB_SPECIAL},
    {&csr, {6, 3, 5, 2}, 0, SB_TIES},
    {&csr, {4, 3, 5, 6}, 0, SB_SUBNORMAL},
    {&csr, {5, 9, 7, 6}, 0, 0, SB_BFLOAT16},
    {&csr, {5, 3, 7, 6}, FLOAT64},
    {&csr, {40, 70, 50, 1100}, 0, SB_LARGE},
    {&csr, {1, 2, 50, 300000}, 0, SB_LARGE},
    {&csr, {4, 4000, 5, 9}, 0, SB_LARGE},
    {&coo, {5, 9, 7, 6}},
    {&coo, {6, 3, 5, 3}, 0, SB_SPECIAL},
    {&coo, {30, 33, 300, 700}, 0, SB_LARGE},
    {&coo, {4, 260, 9, 700}, FLOAT64, SB_LARGE},
};
FAMILY(sparse, cases);
