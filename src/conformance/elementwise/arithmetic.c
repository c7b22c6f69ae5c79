// Sizes: up to six dimensions, of which the option says how many count (two by default).
#include "conformance/reference.h"

#define FACTOR 0.3F
#define SHIFT (-1.7F)
enum { BROADCAST = 8, WHOLE_A = 16, RANK_BITS = 7 };

typedef enum variant {
    FILL,
    COPY,
    SCALE,
    AFFINE,
    NEGATE,
    ABS,
    SQRT,
    EXP,
    LOG,
    TANH,
    SIGMOID,
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    MAXIMUM,
    MINIMUM,
    FMA
} variant;

static variant variant_of(const sb_problem *p) {
    return (variant)p->spec->op->variant;
}
static int rank_of(const sb_problem *p) {
    return p->spec->option & RANK_BITS ? p->spec->option & RANK_BITS : 2;
}

// Operands: y, a, b, c; then dy and dx for the activations. When broadcasting, a has size 1 in the
// odd dimensions, unless it is whole, and b in the even ones, and c has the last dimension alone.
static void describe(sb_problem *p) {
    variant v = variant_of(p);
    int rank = rank_of(p);
    bool broadcast = p->spec->option & BROADCAST, whole_a = p->spec->option & WHOLE_A;
    int64_t shapes[2][6];
    for (int d = 0; d < rank; d++)
        for (int k = 0; k < 2; k++)
            shapes[k][d] = broadcast && d % 2 != k && (k == 1 || !whole_a) ? 1 : p->spec->size[d];
    sb_array *y = sb_declare_output(p, "y", rank, p->spec->size);
    sb_array *a = sb_declare_input(
        p, "a", v == SQRT || v == LOG ? SB_VALUES_POSITIVE : SB_VALUES_WIDE, rank, shapes[0]);
    sb_leave_out(sb_declare_input(p, "b", SB_VALUES_WIDE, rank, shapes[1]), v < ADD);
    sb_leave_out(sb_declare_input(p, "c", SB_VALUES_WIDE, broadcast ? 1 : rank,
                                  p->spec->size + (broadcast ? rank - 1 : 0)),
                 v < FMA);
    if (v == TANH || v == SIGMOID) {
        sb_declare_gradient(p, "dy", y);
        sb_declare_gradient(p, "dx", a);
    }
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    switch (variant_of(p)) {
    case FILL:
        return sb_fill(context, t[0], SHIFT);
    case COPY:
        return sb_copy(context, t[0], t[1]);
    case SCALE:
        return sb_scale(context, t[0], t[1], FACTOR);
    case AFFINE:
        return sb_affine(context, t[0], t[1], FACTOR, SHIFT);
    case NEGATE:
        return sb_negate(context, t[0], t[1]);
    case ABS:
        return sb_abs(context, t[0], t[1]);
    case SQRT:
        return sb_sqrt(context, t[0], t[1]);
    case EXP:
        return sb_exp(context, t[0], t[1]);
    case LOG:
        return sb_log(context, t[0], t[1]);
    case TANH:
        TRY(sb_tanh(context, t[0], t[1]));
        return sb_tanh_backward(context, t[5], t[4], t[0]);
    case SIGMOID:
        TRY(sb_sigmoid(context, t[0], t[1]));
        return sb_sigmoid_backward(context, t[5], t[4], t[0]);
    case ADD:
        return sb_add(context, t[0], t[1], t[2]);
    case SUBTRACT:
        return sb_subtract(context, t[0], t[1], t[2]);
    case MULTIPLY:
        return sb_multiply(context, t[0], t[1], t[2]);
    case DIVIDE:
        return sb_divide(context, t[0], t[1], t[2]);
    case MAXIMUM:
        return sb_maximum(context, t[0], t[1], t[2]);
    case MINIMUM:
        return sb_minimum(context, t[0], t[1], t[2]);
    default:
        return sb_fma(context, t[0], t[1], t[2], t[3]);
    }
}

static scalar result_of(variant v, scalar a, scalar b, scalar c) {
    switch (v) {
    case FILL:
        return SHIFT;
    case SCALE:
        return a * FACTOR;
    case AFFINE:
        return fma(a, (scalar)FACTOR, (scalar)SHIFT);
    case NEGATE:
        return -a;
    case ABS:
        return fabs(a);
    case SQRT:
        return sqrt(a);
    case EXP:
        return exp_of(a);
    case LOG:
        return log_of(a);
    case TANH:
        return tanh_of(a);
    case SIGMOID:
        return sigmoid_of(a);
    case ADD:
        return a + b;
    case SUBTRACT:
        return a - b;
    case MULTIPLY:
        return a * b;
    case DIVIDE:
        return a / b;
    case MAXIMUM:
    case MINIMUM:
        return beats(b, a, v == MINIMUM) ? b : a;
    default:
        return fma(a, b, c);
    }
}

// The element of an input that element i of y reads.
static const scalar *source_of(const sb_problem *p, int operand, int64_t i) {
    static const scalar nothing = 0;
    const sb_tensor *x = &p->operands[operand].form, *y = &p->operands[0].form;
    int64_t at = 0;
    for (int d = 1; d <= x->rank; i /= y->shape[y->rank - d++])
        at += i % y->shape[y->rank - d] % x->shape[x->rank - d] * x->strides[x->rank - d];
    return floats(p, operand) ? floats(p, operand) + at : &nothing;
}

static void reference(sb_problem *p) {
    variant v = variant_of(p);
    scalar *y = floats(p, 0);
    for (int64_t i = 0; i < p->operands[0].count; i++) {
        if (v == COPY)
            memcpy(&y[i], source_of(p, 1, i), sizeof *y);
        else
            y[i] =
                stored(result_of(v, *source_of(p, 1, i), *source_of(p, 2, i), *source_of(p, 3, i)));
        if (v == TANH || v == SIGMOID)
            floats(p, 5)[i] = stored(floats(p, 4)[i] * fma(-y[i], y[i], v == TANH ? 1 : y[i]));
    }
}

#define OP(name, variant) (&(const sb_case_op){name, describe, run, reference, variant})
#define USUAL(op)                                                                                  \
    {op, {3, 37}}, {op, {9, 67}, 0, SB_SPECIAL}, {                                                 \
        op, {70}, 1, SB_SUBNORMAL                                                                  \
    }

static const sb_case cases[] = {
    {OP("fill", FILL), {3, 37}},
    {OP("fill", FILL), {0, 4}},
    USUAL(OP("copy", COPY)),
    {OP("copy", COPY), {2, 3, 2, 3, 2, 5}, 6 | BROADCAST},
    USUAL(OP("scale", SCALE)),
    USUAL(OP("affine", AFFINE)),
    USUAL(OP("negate", NEGATE)),
    USUAL(OP("abs", ABS)),
    USUAL(OP("sqrt", SQRT)),
    USUAL(OP("exp", EXP)),
    USUAL(OP("log", LOG)),
    USUAL(OP("tanh", TANH)),
    USUAL(OP("sigmoid", SIGMOID)),
    USUAL(OP("add", ADD)),
    USUAL(OP("subtract", SUBTRACT)),
    USUAL(OP("multiply", MULTIPLY)),
    USUAL(OP("divide", DIVIDE)),
    USUAL(OP("maximum", MAXIMUM)),
    USUAL(OP("minimum", MINIMUM)),
    USUAL(OP("fma", FMA)),
    {OP("maximum", MAXIMUM), {3, 37}, 0, SB_TIES},
    {OP("minimum", MINIMUM), {3, 37}, 0, SB_TIES},
    {OP("add", ADD), {3, 37}, 0, SB_TIES},
    {OP("add", ADD), {1}, 1},
    {OP("add", ADD), {5, 0, 3}, 3},
    {OP("add", ADD), {5, 16}, BROADCAST},
    {OP("subtract", SUBTRACT), {2, 3, 4, 17}, 4 | BROADCAST},
    {OP("fma", FMA), {2, 3, 2, 3, 2, 9}, 6 | BROADCAST},
    {OP("add", ADD), {300, 129}, BROADCAST, SB_LARGE},
    {OP("add", ADD), {16421, 3}, BROADCAST | WHOLE_A, SB_LARGE, SB_BFLOAT16},
    {OP("divide", DIVIDE), {100003}, 1, SB_LARGE | SB_SPECIAL},
    {OP("sqrt", SQRT), {100003}, 1, SB_LARGE},
    {OP("exp", EXP), {100003}, 1, SB_LARGE},
    {OP("log", LOG), {100003}, 1, SB_LARGE},
    {OP("tanh", TANH), {100003}, 1, SB_LARGE},
    {OP("sigmoid", SIGMOID), {100003}, 1, SB_LARGE},
    {OP("add", ADD), {1027}, 1, SB_SPECIAL},
    {OP("multiply", MULTIPLY), {2, 3, 2, 88}, 4 | BROADCAST},
    {OP("add", ADD), {3, 37}, 0, SB_SPECIAL, SB_FLOAT16},
    {OP("add", ADD), {3, 370}, 0, SB_SUBNORMAL, SB_FLOAT16},
    {OP("fma", FMA), {30, 40}, BROADCAST, SB_SPECIAL | SB_LARGE, SB_BFLOAT16, 1 << 3},
    {OP("exp", EXP), {1500}, 1, SB_SPECIAL | SB_LARGE, SB_BFLOAT16},
};
FAMILY(arithmetic, cases);
