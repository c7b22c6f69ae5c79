// Random tensors and dropout. The sizes are rows, columns, and the offset into the stream.
#include "conformance/index/sort.h"

typedef enum variant { BITS, INTEGERS, PERMUTATION, UNIFORM, NORMAL, DROPOUT, FACTORS } variant;
#define LOW (-0.3F)
#define HIGH 1.9F

static sb_random source_of(const sb_problem *p) {
    return (sb_random){0x0123456789abcdefU, 0xfedcba9876543210U, (uint64_t)p->spec->size[2]};
}

// The option of dropout is its probability in tenths. That of integers picks the widest range.
static float probability_of(const sb_problem *p) {
    return (float)p->spec->option / 10;
}
static int64_t lowest_of(const sb_problem *p) {
    return p->spec->option ? INT32_MIN : -3;
}
static int64_t bound_of(const sb_problem *p) {
    return p->spec->option ? INT32_MAX : 1000;
}

static void describe(sb_problem *p) {
    variant v = (variant)p->spec->op->variant;
    sb_declare(p, "y", SB_OUTPUT, v < UNIFORM ? SB_INT32 : SB_FLOAT32, v == PERMUTATION ? 1 : 2,
               p->spec->size + (v == PERMUTATION));
    if (v == DROPOUT)
        sb_declare_input(p, "x", SB_VALUES_WIDE, 2, p->spec->size);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    switch (p->spec->op->variant) {
    case BITS:
        return sb_random_bits(context, t[0], source_of(p));
    case INTEGERS:
        return sb_random_integers(context, t[0], lowest_of(p), bound_of(p), source_of(p));
    case PERMUTATION:
        return sb_random_permutation(context, t[0], source_of(p));
    case UNIFORM:
        return sb_random_uniform(context, t[0], LOW, HIGH, source_of(p));
    case NORMAL:
        return sb_random_normal(context, t[0], LOW, HIGH, source_of(p));
    case FACTORS:
        return sb_dropout(context, t[0], SB_NONE, probability_of(p), source_of(p));
    default:
        return sb_dropout(context, t[0], t[1], probability_of(p), source_of(p));
    }
}

static scalar normal_of(uint32_t word) {
#ifdef SB_REFERENCE_DOUBLE
    double tail = ((word & 0x7fffffffU) + 0.5) / 2147483648.0, low = 0, high = 7;
    for (int step = 0; step < 40; step++)
        *(erfc((low + high) / 2 / sqrt(2.0)) > tail ? &low : &high) = (low + high) / 2;
    return word >> 31 ? -low : low;
#else
    return sb_shared_normal(word);
#endif
}

static void permutation_reference(sb_problem *p) {
    int64_t n = p->operands[0].count;
    sort_entry *order = working(n, sizeof *order);
    for (int64_t i = 0; i < n; i++) {
        const uint64_t low = random_word(source_of(p), i), high = random_word(source_of(p), n + i);
        order[i] = (sort_entry){.key = high << 32 | low, .index = i};
    }
    qsort(order, (size_t)n, sizeof *order, ascending);
    for (int64_t i = 0; i < n; i++)
        ints(p, 0)[i] = (int32_t)order[i].index;
    free(order);
}

static void reference(sb_problem *p) {
    variant v = (variant)p->spec->op->variant;
    for (int64_t i = 0; i < p->operands[0].count; i++) {
        uint32_t word = random_word(source_of(p), i);
        scalar u = random_fraction(source_of(p), i), dropped = probability_of(p);
        if (v == BITS)
            ints(p, 0)[i] = (int32_t)word;
        else if (v == INTEGERS)
            ints(p, 0)[i] =
                (int32_t)(lowest_of(p) +
                          (int64_t)(word * (uint64_t)(bound_of(p) - lowest_of(p)) >> 32));
        else if (v == UNIFORM)
            floats(p, 0)[i] = fma(u, (scalar)HIGH - LOW, (scalar)LOW);
        else if (v == NORMAL)
            floats(p, 0)[i] = fma(normal_of(word), (scalar)HIGH, (scalar)LOW);
        else if (v == FACTORS)
            floats(p, 0)[i] = u < dropped ? 0 : 1 / (1 - dropped);
        else
            floats(p, 0)[i] = u < dropped ? 0 : stored(floats(p, 1)[i] * (1 / (1 - dropped)));
    }
}

static const sb_case_op bits = {"random_bits", describe, run, reference, BITS};
static const sb_case_op integers = {"random_integers", describe, run, reference, INTEGERS};
static const sb_case_op uniform = {"random_uniform", describe, run, reference, UNIFORM};
static const sb_case_op normal = {"random_normal", describe, run, reference, NORMAL};
static const sb_case_op dropout = {"dropout", describe, run, reference, DROPOUT};
static const sb_case_op factors = {"dropout_of_ones", describe, run, reference, FACTORS};
static const sb_case_op permutation = {"random_permutation", describe, run, permutation_reference,
                                       PERMUTATION};

// This offset is just below the block whose number needs 33 bits.
#define CARRY (((int64_t)1 << 34) - 13)

static const sb_case cases[] = {
    {&bits, {1, 1}},
    {&bits, {1, 1, 3}},
    {&bits, {1, 32}},
    {&bits, {3, 43, 1}},
    {&bits, {3, 43, CARRY}},
    {&bits, {0, 5, 2}},
    {&integers, {3, 43}},
    {&integers, {3, 43, 2}, 1},
    {&uniform, {3, 43}},
    {&uniform, {1, 63, 7}},
    {&normal, {3, 43}},
    {&normal, {1, 65, 6}},
    {&dropout, {3, 43}, 3},
    {&dropout, {3, 43, 5}, 5, SB_SPECIAL},
    {&dropout, {1, 20}, 0},
    {&dropout, {1, 20}, 10},
    {&dropout, {1, 20}, 1, SB_SUBNORMAL},
    {&factors, {3, 43, 5}, 3},
    {&factors, {1, 20}, 10},
    {&permutation, {1, 0}},
    {&permutation, {1, 37, 3}},
    {&uniform, {101, 1001, 1}, 0, SB_LARGE},
    {&normal, {101, 1001, 2}, 0, SB_LARGE},
    {&dropout, {101, 1001, 3}, 2, SB_LARGE},
    {&permutation, {1, 1}, 0, SB_LARGE},
    {&permutation, {1, 2048}, 0, SB_LARGE},
    {&permutation, {1, 4097}, 0, SB_LARGE},
    {&permutation, {1, 600001}, 0, SB_LARGE},
};
FAMILY(random, cases);
