// Sizes: rows, columns.
#include "reference.h"

static void describe(sb_problem *p) {
    sb_declare_indices(p, "x", (int64_t)1 << 32, 2, p->spec->size);
    sb_declare(p, "digest", SB_WRITTEN, SB_INT32, SB_SHAPE(4));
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

static void reference(sb_problem *p) {
    int64_t n = p->operands[0].count;
    uint32_t sums[4] = {(uint32_t)n, (uint32_t)(n >> 32), 0, 0};
    for (int64_t block = 0; 4 * block < n; block++) {
        uint32_t words[4] = {0};
        for (int w = 0; w < 4 && 4 * block + w < n; w++)
            words[w] = (uint32_t)ints(p, 0)[4 * block + w];
        sb_shared_philox(words, (uint32_t)block, (uint32_t)(block >> 32));
        for (int w = 0; w < 4; w++)
            sums[w] += words[w];
    }
    memcpy(ints(p, 1), sums, sizeof sums);
}

static const sb_case_op digest = {"tensor_digest", describe, run, reference};

static const sb_case cases[] = {{&digest, {0, 3}},
                                {&digest, {1, 1}},
                                {&digest, {4, 8}},
                                {&digest, {3, 43}},
                                {&digest, {301, 1001}, 0, SB_LARGE}};
FAMILY(sb_family_digest, "digest", cases);
