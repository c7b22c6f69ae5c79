// The reference and the cases of pow and its gradients. The size is the number of elements.
#include "conformance/elementwise/map.h"

// The option 1 gives bases of both signs.
static void describe(sb_problem *p) {
    declare_map(p,
                (map_signature){.inputs = 2,
                                .gradients = 2,
                                .a_values = p->spec->option ? SB_VALUES_WIDE : SB_VALUES_POSITIVE,
                                .b_values = p->spec->flags ? SB_VALUES_WIDE : SB_VALUES_SMALL});
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    TRY(sb_pow(context, t[Y], t[A], t[B]));
    return sb_pow_backward(context, t[DA], t[DB], t[DY], t[A], t[B]);
}

static void reference(sb_problem *p) {
    for (int64_t i = 0; i < p->spec->size[0]; i++) {
        scalar a = floats(p, A)[i], b = floats(p, B)[i], dy = floats(p, DY)[i];
        floats(p, Y)[i] = stored(pow_of(a, b));
        floats(p, DA)[i] = b == 0 ? 0 : stored(dy * (pow_of(a, b - 1) * b));
        floats(p, DB)[i] = a == 0 && b >= 0 ? 0 : stored(dy * (pow_of(a, b) * log_of(a)));
    }
}

static const sb_case_op power = {"pow", describe, run, reference};

static const sb_case cases[] = {
    {&power, {37}},
    {&power, {150}, 1, SB_SPECIAL},
    {&power, {40}, 1, SB_TIES},
    {&power, {40}, 0, SB_SUBNORMAL},
    {&power, {30000}, 1, SB_SPECIAL | SB_LARGE},
};

FAMILY(power, cases);
