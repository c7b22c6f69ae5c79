// Probes a device's arithmetic. It runs cl/runtime/probe.cl, built like every other kernel, and
// compares the results with the host's software floating point.
#include "runtime/kernels/launch.h"

#include <samebits/scalar.h>

enum { CASES = 512, SHORT_LOOP = 2, LONG_LOOP = 70000, FIRST_DIVIDE = 11 };

// The order is that of the kernel's results.
static const char *const operations[PROBE_RESULTS] = {
    "add",
    "subtract",
    "multiply",
    "fma",
    "multiply then add (fused)",
    "multiply then add in a loop (fused)",
    "multiply then subtract through a helper (fused)",
    "(a + b) - a (reassociated)",
    "x * 0 (folded)",
    "x + 0 (folded)",
    "integer to float",
    "divide",
    "square root"};

static const uint32_t specials[] = {0x00000000, 0x80000000, 0x00000001, 0x807fffff,
                                    0x00800000, 0x3f800000, 0xbf7fffff, 0x3fffffff,
                                    0x7f7fffff, 0x7f800000, 0xff800000, 0x7fc00000};

static uint32_t next_state(uint32_t state) {
    return (state ^ (state >> 15)) * 0x2c1b3c6dU + 1;
}

// Starts with every pair of special values. The rest are full significands near 1, where a fused or
// loosely rounded operation shows, and in one case of four, values whose results are subnormal.
static void make_operands(float operands[3][CASES]) {
    const size_t count = SB_COUNT_OF(specials);
    uint32_t state = 1;
    for (size_t i = 0; i < CASES; i++) {
        const size_t picks[3] = {i / count, i, i / count + i + 1};
        const uint32_t exponents[3] = {i % 4 == 3 ? 1 : 126, 126, i % 4 == 3 ? 0 : 126};
        for (int k = 0; k < 3; k++) {
            state = next_state(next_state(state));
            uint32_t random = (state & 0x80ffffffU) + (exponents[k] << 23);
            operands[k][i] =
                sb_float_from_bits(i < count * count ? specials[picks[k] % count] : random);
        }
    }
}

static void compute_answers(float *answers, float a, float b, float c) {
    float chain = c;
    for (int i = 0; i < SHORT_LOOP; i++)
        chain = sb_scalar_add(sb_scalar_multiply(chain, a), b);
    const float all[PROBE_RESULTS] = {sb_scalar_add(a, b),
                                      sb_scalar_subtract(a, b),
                                      sb_scalar_multiply(b, c),
                                      sb_scalar_fma(a, b, c),
                                      sb_scalar_add(sb_scalar_multiply(a, b), c),
                                      chain,
                                      sb_scalar_subtract(b, sb_scalar_multiply(a, c)),
                                      sb_scalar_subtract(sb_scalar_add(a, c), a),
                                      sb_scalar_multiply(a, 0.0F),
                                      sb_scalar_add(a, 0.0F),
                                      sb_scalar_from_int((int32_t)sb_float_bits(a) >> 8),
                                      sb_scalar_divide(a, b),
                                      sb_scalar_sqrt(a)};
    memcpy(answers, all, sizeof all);
}

static bool keeps_chains_in_order(float operands[3][CASES], const uint32_t facts[FACT_COUNT]) {
    float sum = 0, dot = 0;
    for (int i = CASES / 2; i < CASES; i++) {
        sum = sb_scalar_add(sum, operands[1][i]);
        dot = sb_scalar_fma(operands[0][i], operands[1][i], dot);
    }
    return facts[FACT_SUM] == sb_float_bits(sum) && facts[FACT_DOT] == sb_float_bits(dot);
}

static void judge(sb_probe_result *result, float operands[3][CASES],
                  float results[PROBE_RESULTS][CASES], const uint32_t facts[FACT_COUNT]) {
    if (!keeps_chains_in_order(operands, facts))
        result->basic_failure = "a sum in a loop (reordered)";
    bool wrong[PROBE_RESULTS] = {false};
    for (int i = 0; i < CASES; i++) {
        float answers[PROBE_RESULTS];
        compute_answers(answers, operands[0][i], operands[1][i], operands[2][i]);
        for (int op = 0; op < PROBE_RESULTS; op++)
            wrong[op] |= sb_float_bits(answers[op]) != sb_float_bits(results[op][i]);
    }
    for (int op = PROBE_RESULTS - 1; op >= 0; op--)
        if (wrong[op])
            *(op < FIRST_DIVIDE ? &result->basic_failure : &result->divide_failure) =
                operations[op];
    if (facts[FACT_RELAXED])
        result->basic_failure = "relaxed math is switched on";

    uint32_t state = SHORT_LOOP;
    for (int i = 0; i < LONG_LOOP; i++)
        state = next_state(state);
    result->cuts_loops = facts[FACT_STATE] != state;
}

sb_status sb_probe(sb_context *context, sb_probe_result *result) {
    float operands[3][CASES], results[PROBE_RESULTS][CASES];
    uint32_t facts[FACT_COUNT] = {0};
    make_operands(operands);

    sb_call call = sb_call_begin(context, "probing the device");
    sb_tensor device_operands = sb_scratch(&call, SB_FLOAT32, SB_SHAPE(3, CASES));
    sb_tensor device_results = sb_scratch(&call, SB_FLOAT32, SB_SHAPE(PROBE_RESULTS, CASES));
    sb_tensor device_facts = sb_scratch(&call, SB_INT32, SB_SHAPE(FACT_COUNT));
    sb_upload(&call, device_operands, operands);
    sb_launch(&call,
              SB_TASK(probe, .results = {&device_results}, .facts = {&device_facts},
                      .operands = {&device_operands}, .n = CASES, .short_loop = SHORT_LOOP,
                      .long_loop = LONG_LOOP),
              (sb_range){.items = CASES / context->target.lanes, .iterations = 1});
    sb_download(&call, results, device_results);
    sb_download(&call, facts, device_facts);
    *result = (sb_probe_result){0};
    if (sb_call_ok(&call))
        judge(result, operands, results, facts);
    return sb_call_end(&call);
}
