// The cases and the reference of alpha a b + beta c, where a and b are matrices or vectors. The
// sizes are m, n, and for matrices k. With the option, beta is zero.
#include "conformance/reference.h"

enum { Y, C, A, B };
enum { OF_MATRICES, OF_VECTORS };
#define ALPHA 0.3

static double beta_of(const sb_problem *p) {
    return p->spec->option ? 0 : -1.7;
}

static void describe(sb_problem *p) {
    const int64_t m = p->spec->size[0], n = p->spec->size[1], k = p->spec->size[2];
    const bool has_vectors = p->spec->op->variant == OF_VECTORS;
    sb_declare_output(p, "y", SB_SHAPE(m, n));
    sb_declare_input(p, "c", SB_VALUES_WIDE, 1, &n);
    sb_declare_input(p, "a", SB_VALUES_WIDE, has_vectors ? 1 : 2, (const int64_t[]){m, k});
    sb_declare_input(p, "b", SB_VALUES_WIDE, has_vectors ? 1 : 2,
                     (const int64_t[]){has_vectors ? n : k, n});
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    return (p->spec->op->variant == OF_VECTORS ? sb_add_outer_product : sb_add_matmul)(
        context, t[Y], t[C], t[A], t[B], ALPHA, beta_of(p));
}

static void reference(sb_problem *p) {
    const int64_t n = p->spec->size[1], k = p->spec->size[2];
    const scalar *a = floats(p, A), *b = floats(p, B), alpha = (scalar)ALPHA;
    for (int64_t at = 0; at < p->operands[Y].count; at++) {
        const int64_t i = at / n, j = at % n;
        const scalar summand = p->spec->option ? 0 : floats(p, C)[j] * (scalar)beta_of(p);
        if (p->spec->op->variant == OF_VECTORS) {
            const scalar product = a[i] * b[j] * alpha;
            floats(p, Y)[at] = stored(p->spec->option ? product : product + summand);
        } else {
            const scalar product = matmul_element((line){a + i * k, 1}, (line){b + j, n}, k);
            floats(p, Y)[at] = stored(fma(product, alpha, summand));
        }
    }
}

static const sb_case_op matrices = {"add_matmul", describe, run, reference, OF_MATRICES};
static const sb_case_op vectors = {"add_outer_product", describe, run, reference, OF_VECTORS};

static const sb_case cases[] = {
    {&matrices, {3, 5, 4}},
    {&matrices, {3, 9, 1}, 1, SB_SPECIAL},
    {&vectors, {3, 5}},
    {&vectors, {3, 9}, 1, SB_SPECIAL},
};
FAMILY(matmul_scaled, cases);
