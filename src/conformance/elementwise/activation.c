// Sizes: rows, columns.
#include "conformance/reference.h"

typedef enum variant { RELU, SILU, GELU, ELU, EXPM1, ERF, SIN, COS } variant;
enum { X, Y, DY, DX };
enum { ANY_BITS = 1 };
#define ALPHA 1.3F

static void describe(sb_problem *p) {
    sb_declare_input(p, "x", p->spec->option == ANY_BITS ? SB_VALUES_ANY : SB_VALUES_WIDE, 2,
                     p->spec->size);
    sb_declare_output(p, "y", 2, p->spec->size);
    if (p->spec->op->variant <= ELU) {
        sb_declare_gradient(p, "dy", &p->operands[Y]);
        sb_declare_gradient(p, "dx", &p->operands[X]);
    }
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    static sb_status (*const forward[])(sb_context *, sb_tensor, sb_tensor) = {
        sb_relu, sb_silu, sb_gelu, NULL, sb_expm1, sb_erf, sb_sin, sb_cos};
    static sb_status (*const backward[])(sb_context *, sb_tensor, sb_tensor, sb_tensor) = {
        sb_relu_backward, sb_silu_backward, sb_gelu_backward};
    int v = p->spec->op->variant;
    TRY(v == ELU ? sb_elu(context, t[Y], t[X], ALPHA) : forward[v](context, t[Y], t[X]));
    if (v >= ELU)
        return v == ELU ? sb_elu_backward(context, t[DX], t[DY], t[X], ALPHA) : SB_OK;
    return backward[v](context, t[DX], t[DY], t[X]);
}

static scalar normal_share(scalar x) {
    return fma(erf_of(x * (scalar)0.70710678118654752), (scalar)0.5, (scalar)0.5);
}

static scalar value_at(variant v, scalar x) {
    switch (v) {
    case RELU:
        return x <= 0 ? 0 : x;
    case SILU:
        return x * sigmoid_of(x);
    case GELU:
        return x * normal_share(x);
    case ELU:
        return x <= 0 ? ALPHA * expm1_of(x) : x;
    case EXPM1:
        return expm1_of(x);
    case ERF:
        return erf_of(x);
    default:
        return v == SIN ? sin_of(x) : cos_of(x);
    }
}

static scalar gradient_at(variant v, scalar x, scalar dy) {
    switch (v) {
    case RELU:
        return x <= 0 ? 0 : dy;
    case SILU:
        return dy * (sigmoid_of(x) * fma(x, 1 - sigmoid_of(x), (scalar)1));
    case GELU:
        return dy *
               fma(x * (scalar)0.39894228040143268, exp_of(x * (scalar)-0.5 * x), normal_share(x));
    default:
        return dy * (x <= 0 ? ALPHA * exp_of(x) : 1);
    }
}

static void reference(sb_problem *p) {
    variant v = (variant)p->spec->op->variant;
    for (int64_t i = 0; i < p->operands[X].count; i++) {
        floats(p, Y)[i] = stored(value_at(v, floats(p, X)[i]));
        if (v <= ELU)
            floats(p, DX)[i] = stored(gradient_at(v, floats(p, X)[i], floats(p, DY)[i]));
    }
}

#define OP(name, variant) (&(const sb_case_op){name, describe, run, reference, variant})
#define USUAL(op)                                                                                  \
    {op, {3, 37}}, {op, {3, 67}, ANY_BITS, SB_SPECIAL}, {op, {1, 40}, 0, SB_SUBNORMAL}, {          \
        op, {31, 1001}, 0, SB_LARGE                                                                \
    }

static const sb_case cases[] = {
    USUAL(OP("relu", RELU)), USUAL(OP("silu", SILU)),   USUAL(OP("gelu", GELU)),
    USUAL(OP("elu", ELU)),   USUAL(OP("expm1", EXPM1)), USUAL(OP("erf", ERF)),
    USUAL(OP("sin", SIN)),   USUAL(OP("cos", COS)),     {OP("relu", RELU), {0, 3}},
};
FAMILY(activation, cases);
