// Layers over hashed ids. The sizes are those of segments.h, and then the table's rows. The option
// of an embedding is its seed, and 1 leaves out a sparse layer's values and bias.
#include "conformance/sequence/segments.h"

enum { EMBED, SPARSE };
enum { LENGTHS, TABLE, IDS, VALUES, BIAS, Y, DY, D_TABLE, D_BIAS };

static void describe(sb_problem *p) {
    bool sparse = p->spec->op->variant == SPARSE, bare = !sparse || p->spec->option;
    const int64_t *size = p->spec->size, rows = declare_lengths(p);
    sb_declare_input(p, "table", SB_VALUES_SMALL, SB_SHAPE(size[3], size[2]));
    sb_declare_indices(p, "ids", (int64_t)1 << 32, SB_SHAPE(rows, 2));
    sb_leave_out(sb_declare_input(p, "values", SB_VALUES_SMALL, 1, &rows), bare);
    sb_leave_out(sb_declare_input(p, "bias", SB_VALUES_SMALL, 1, size + 2), bare);
    sb_declare_gradient(p, "dy",
                        sb_declare_output(p, "y", SB_SHAPE(sparse ? size[0] : rows, size[2])));
    sb_declare_gradient(p, "d_table", &p->operands[TABLE]);
    sb_declare_gradient(p, "d_bias", &p->operands[BIAS]);
}

static sb_status run_sparse(sb_context *context, const sb_tensor *t, const sb_problem *p,
                            const sb_segments *s) {
    (void)p;
    TRY(sb_sparse_linear(context, t[Y], t[TABLE], t[BIAS], t[IDS], t[VALUES], s));
    return sb_sparse_linear_backward(context, t[D_TABLE], t[D_BIAS], t[DY], t[IDS], t[VALUES], s);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    if (p->spec->op->variant == SPARSE)
        return with_segments(context, t, p, run_sparse);
    TRY(sb_hash_embed(context, t[Y], t[TABLE], t[IDS], (uint32_t)p->spec->option));
    return sb_hash_embed_backward(context, t[D_TABLE], t[DY], t[IDS], (uint32_t)p->spec->option);
}

static uint32_t murmur_32(const int32_t id[2], uint32_t h) {
    for (int i = 0; i < 2; i++) {
        uint32_t k = (uint32_t)id[i] * 0xcc9e2d51U;
        h ^= (k << 15 | k >> 17) * 0x1b873593U;
        h = (h << 13 | h >> 19) * 5 + 0xe6546b64U;
    }
    h ^= 8;
    for (int i = 0; i < 2; i++)
        h = (h ^ h >> (i ? 13 : 16)) * (i ? 0xc2b2ae35U : 0x85ebca6bU);
    return h ^ h >> 16;
}

static uint32_t murmur_128(const int32_t id[2], uint32_t seed, int word) {
    uint64_t k = ((uint64_t)(uint32_t)id[1] << 32 | (uint32_t)id[0]) * 0x87c37b91114253d5U;
    uint64_t h[2] = {(k << 31 | k >> 33) * 0x4cf5ad432745937fU ^ seed ^ 8, seed ^ 8};
    for (int pass = 0; pass < 2; pass++) {
        h[0] += h[1];
        h[1] += h[0];
        for (int i = 0; i < 6 && pass == 0; i++)
            h[i / 3] = (h[i / 3] ^ h[i / 3] >> 33) *
                       (uint64_t[]){0xff51afd7ed558ccdU, 0xc4ceb9fe1a85ec53U, 1}[i % 3];
    }
    return (uint32_t)(h[word / 2] >> (word % 2 * 32));
}

// Returns the sum of column j of the id's rows, and adds `gradient` to each of them in d_table.
static scalar visit(sb_problem *p, int64_t row, int64_t j, scalar gradient) {
    bool sparse = p->spec->op->variant == SPARSE;
    const int32_t *id = ints(p, IDS) + 2 * row;
    scalar total = 0;
    for (int k = 0; k < (sparse ? 2 : 4); k++) {
        int64_t hash =
            sparse ? murmur_32(id, (uint32_t)k) : murmur_128(id, (uint32_t)p->spec->option, k);
        int64_t at = hash % p->spec->size[3] * p->spec->size[2] + j;
        total = total + floats(p, TABLE)[at];
        floats(p, D_TABLE)[at] = stored(floats(p, D_TABLE)[at] + gradient);
    }
    return total;
}

static void reference(sb_problem *p) {
    const int64_t *size = p->spec->size, width = size[2], rows = p->operands[IDS].form.shape[0];
    const scalar *values = floats(p, VALUES), *bias = floats(p, BIAS), *dy = floats(p, DY);
    if (p->spec->op->variant == EMBED) {
        for (int64_t at = 0; at < rows * width; at++)
            floats(p, Y)[at] = stored(visit(p, at / width, at % width, dy[at]));
        return;
    }
    scalar *terms = working(size[1], sizeof *terms);
    for (int64_t j = 0; j < width; j++) {
        for (int64_t s = 0, row = 0; s < size[0]; s++) {
            for (int64_t i = 0; i < ints(p, LENGTHS)[s]; i++, row++) {
                scalar value = values ? values[row] : 1;
                terms[i] = visit(p, row, j, dy[s * width + j] * value) * value;
            }
            scalar total = sum_of((line){terms, 1}, ints(p, LENGTHS)[s]);
            floats(p, Y)[s * width + j] = stored(bias ? total + bias[j] : total);
        }
        if (bias)
            floats(p, D_BIAS)[j] = stored(sum_of((line){dy + j, width}, size[0]));
    }
    free(terms);
}

static const sb_case_op embed = {"hash_embed", describe, run, reference, EMBED};
static const sb_case_op sparse = {"sparse_linear", describe, run, reference, SPARSE};

static const sb_case cases[] = {
    {&embed, {1, 9, 9, 11}, 8},
    {&embed, {1, 5, 2, 7}, -3, SB_SPECIAL},
    {&embed, {1, 0, 2, 7}},
    {&embed, {1, 9000, 64, 2000}, 9, SB_LARGE},
    {&sparse, {4, 6, 3, 13}},
    {&sparse, {3, 18, 9, 16}, 1},
    {&sparse, {4, 3, 2, 13}, 0, SB_SPECIAL},
    {&sparse, {200, 40, 77, 4096}, 0, SB_LARGE},
};

FAMILY(hashing, cases);
