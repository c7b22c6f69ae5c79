// The cases and the reference of float64 matmul. The sizes are batch, m, n and k. b has no batch.
#include "conformance/doubles.h"

enum { C, A, B };

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size;
    sb_declare(p, "c", SB_OUTPUT, SB_FLOAT64, 3, size);
    sb_declare_typed(p, "a", SB_FLOAT64, SB_VALUES_WIDE, SB_SHAPE(size[0], size[1], size[3]));
    sb_declare_typed(p, "b", SB_FLOAT64, SB_VALUES_WIDE, SB_SHAPE(size[3], size[2]));
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    return sb_matmul(context, t[C], t[A], t[B]);
}

static void reference(sb_problem *p) {
    const int64_t n = p->spec->size[2], depth = p->spec->size[3];
    for (int64_t at = 0; at < p->operands[C].count; at++) {
        double total = 0;
        for (int64_t start = 0; start < depth; start += 256) {
            double block = 0;
            for (int64_t k = start; k < depth && k < start + 256; k++)
                block =
                    fma(value_at(p, A, at / n * depth + k), value_at(p, B, k * n + at % n), block);
            total += block;
        }
        set_value(p, C, at, total);
    }
}

static const sb_case_op matmul = {"float64_matmul", describe, run, reference};

static const sb_case cases[] = {
    {&matmul, {2, 7, 9, 5}},
    {&matmul, {1, 2, 3, 4}, 0, SB_SPECIAL},
    {&matmul, {1, 2, 3, 0}},
    {&matmul, {2, 13, 17, 600}, 0, SB_LARGE},
};
FAMILY(matmul_float64, cases);
