// Hashes of x[rows, columns]. Those are the sizes, and the option, if any, is the type.
#include "conformance/numbers.h"

enum { DIGEST, FINGERPRINTS };

static void describe(sb_problem *p) {
    if (p->spec->option)
        sb_declare_typed(p, "x", (sb_dtype)p->spec->option, SB_VALUES_ANY, 2, p->spec->size);
    else
        sb_declare_indices(p, "x", (int64_t)1 << 32, 2, p->spec->size);
    if (p->spec->op->variant == DIGEST)
        sb_declare(p, "digest", SB_OUTPUT, SB_INT32, SB_SHAPE(4));
    else
        sb_declare(p, "fingerprints", SB_OUTPUT, SB_INT32, SB_SHAPE(2, 2));
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    (void)p;
    sb_digest digest;
    TRY(sb_tensor_digest(context, &digest, t[0]));
    uint32_t words[4];
    for (size_t w = 4; w > 0; w--) {
        digest.hex[8 * w] = 0;
        words[w - 1] = (uint32_t)strtoul(digest.hex + 8 * (w - 1), NULL, 16);
    }
    return sb_write(context, t[1], words, sizeof words);
}

static uint32_t word_at(const sb_problem *p, int64_t i) {
    sb_dtype dtype = type_of(p, 0);
    if (sb_element_size(dtype) == 8)
        return (uint32_t)(bits_at(p, 0, i / 2) >> (i % 2 * 32));
    return sb_is_float_type(dtype) ? (uint32_t)encoded(number_at(p, 0, i), format_of(SB_FLOAT32))
                                   : (uint32_t)integer_at(p, 0, i);
}

static void reference(sb_problem *p) {
    int64_t n = p->operands[0].count;
    uint32_t sums[4] = {(uint32_t)n, (uint32_t)(n >> 32), 0, 0};
    n *= sb_element_size(type_of(p, 0)) == 8 ? 2 : 1;
    for (int64_t block = 0; 4 * block < n; block++) {
        uint32_t words[4] = {0};
        for (int w = 0; w < 4 && 4 * block + w < n; w++)
            words[w] = word_at(p, 4 * block + w);
        sb_shared_philox(words, (uint32_t)block, (uint32_t)(block >> 32));
        for (int w = 0; w < 4; w++)
            sums[w] += words[w];
    }
    memcpy(ints(p, 1), sums, sizeof sums);
}

// Takes the fingerprints of the whole tensor and of its first row.
static sb_status run_fingerprints(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const sb_tensor tensors[] = {t[0], sb_slice(t[0], 0, 0, p->spec->size[0] > 0)};
    return sb_fingerprints(context, t[1], tensors, 2);
}

static void fingerprints_reference(sb_problem *p) {
    const int64_t words = sb_element_size(type_of(p, 0)) == 8 ? 2 : 1;
    uint32_t sums[2][2] = {{0}};
    for (int64_t i = 0; i < words * p->operands[0].count; i++) {
        const uint32_t key = (uint32_t)i * 0x9e3779b9U + (uint32_t)(i >> 32);
        uint32_t h = word_at(p, i) ^ key;
        h ^= h >> 16;
        h *= 0x85ebca6bU;
        h ^= h >> 13;
        h *= 0xc2b2ae35U;
        h ^= h >> 16;
        for (int t = 0; t < 1 + (i < words * p->spec->size[1]); t++) {
            sums[t][0] += h;
            sums[t][1] += h * (key | 1);
        }
    }
    memcpy(ints(p, 1), sums, sizeof sums);
}

static const sb_case_op fingerprints = {"fingerprints", describe, run_fingerprints,
                                        fingerprints_reference, FINGERPRINTS};
static const sb_case_op digest = {"tensor_digest", describe, run, reference, DIGEST};

static const sb_case cases[] = {
    {&digest, {0, 3}},
    {&digest, {1, 1}},
    {&digest, {4, 8}},
    {&digest, {3, 43}},
    {&digest, {301, 1001}, 0, SB_LARGE},
    {&digest, {3, 7}, SB_BOOL},
    {&digest, {3, 7}, SB_UINT8},
    {&digest, {3, 7}, SB_INT8},
    {&digest, {3, 7}, SB_INT16},
    {&digest, {3, 7}, SB_INT64},
    {&digest, {0, 7}, SB_INT64},
    {&digest, {3, 7}, SB_FLOAT16},
    {&digest, {3, 7}, SB_BFLOAT16},
    {&digest, {3, 7}, SB_FLOAT64},
    {&fingerprints, {0, 3}},
    {&fingerprints, {4, 8}},
    {&fingerprints, {3, 43}},
    {&fingerprints, {301, 1001}, 0, SB_LARGE},
    {&fingerprints, {3, 7}, SB_BOOL},
    {&fingerprints, {3, 7}, SB_INT64},
    {&fingerprints, {3, 7}, SB_BFLOAT16},
};
FAMILY(digest, cases);
