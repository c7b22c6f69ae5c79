// Random tensors and dropout. Each element takes one word of a Philox stream.
#include "ops/random/random.h"
#include "ops/index/indices.h"
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"
#include "schedule/index/embedding.h"
#include "schedule/index/sort.h"
#include "schedule/layout.h"

#include <inttypes.h>
#include <samebits/scalar.h>

void sb_check_words(sb_call *call, sb_random source, int64_t count) {
    sb_require(call, (uint64_t)count <= UINT64_MAX - source.offset,
               "the offset %" PRIu64 " leaves fewer than %" PRId64 " words in the stream",
               source.offset, count);
}

// y is dense, and so is x, which only dropout has. The kind is a RANDOM_ constant.
static void generate_rows(sb_call *call, sb_tensor y, sb_tensor x, int kind,
                          random_distribution rule, sb_random source, sb_random_rows layout) {
    if (sb_element_count(y) == 0)
        return;
    const sb_task task = SB_TASK(random_values, .y = {&y}, .x = {&x}, .bound = {&layout.bound},
                                 .n = layout.length, .needed = layout.needed, .run = layout.run,
                                 .run_words = layout.run_words, .seed = source.seed,
                                 .stream = source.stream, .offset = source.offset, .rule = rule);
    // A row may start at the last word of a block.
    sb_launch_grid(call, sb_with_define(task, "RANDOM_KIND", kind),
                   (sb_grid){.rows = sb_element_count(y) / layout.length,
                             .columns = sb_blocks_of(layout.length + 3, 4),
                             .iterations = 24});
}

// Fills y, which may have any strides, from consecutive words.
static void generate(sb_call *call, sb_tensor y, sb_tensor x, int kind, random_distribution rule,
                     sb_random source) {
    const sb_tensor dense =
        kind == RANDOM_INTEGERS ? sb_indices_output(call, y) : sb_float32_output(call, y);
    sb_check_words(call, source, sb_element_count(y));
    generate_rows(call, dense, sb_float32_input(call, x), kind, rule, source,
                  (sb_random_rows){.length = sb_element_count(y), .run = 1});
    sb_commit_output(call, y, dense);
}

sb_status sb_random_bits(sb_context *context, sb_tensor y, sb_random source) {
    sb_call call = sb_call_begin(context, "sb_random_bits");
    sb_check(&call, "y", y, SB_INT32, SB_OUT);
    generate(&call, y, SB_NONE, RANDOM_BITS, (random_distribution){0}, source);
    return sb_call_end(&call);
}

sb_status sb_random_uniform(sb_context *context, sb_tensor y, float low, float high,
                            sb_random source) {
    sb_call call = sb_call_begin(context, "sb_random_uniform");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    float range = sb_scalar_subtract(high, low);
    sb_require(&call, sb_is_finite_and_not_negative(range),
               "low is %g and high %g, and high - low must be finite and not negative", (double)low,
               (double)high);
    generate(&call, y, SB_NONE, RANDOM_UNIFORM, (random_distribution){.scale = range, .shift = low},
             source);
    return sb_call_end(&call);
}

sb_status sb_random_normal(sb_context *context, sb_tensor y, float mean, float deviation,
                           sb_random source) {
    sb_call call = sb_call_begin(context, "sb_random_normal");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_require(&call, sb_is_finite_and_not_negative(deviation),
               "the deviation is %g, and must be finite and not negative", (double)deviation);
    generate(&call, y, SB_NONE, RANDOM_NORMAL,
             (random_distribution){.scale = deviation, .shift = mean}, source);
    return sb_call_end(&call);
}

sb_status sb_random_exponential(sb_context *context, sb_tensor y, float rate, sb_random source) {
    sb_call call = sb_call_begin(context, "sb_random_exponential");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_require(&call, rate >= 0, "the rate is %g, and must not be negative", (double)rate);
    generate(&call, y, SB_NONE, RANDOM_EXPONENTIAL, (random_distribution){.scale = rate}, source);
    return sb_call_end(&call);
}

sb_status sb_random_integers(sb_context *context, sb_tensor y, int64_t low, int64_t high,
                             sb_random source) {
    sb_call call = sb_call_begin(context, "sb_random_integers");
    sb_check_indices(&call, "y", y, SB_OUT);
    sb_require(
        &call, low >= INT32_MIN && low < high && high - 1 <= INT32_MAX && high - low <= UINT32_MAX,
        "[%" PRId64 ", %" PRId64 ") must hold between 1 and 2^32 - 1 values of int32", low, high);
    generate(
        &call, y, SB_NONE, RANDOM_INTEGERS,
        (random_distribution){.range = (uint32_t)high - (uint32_t)low, .lowest = (uint32_t)low},
        source);
    return sb_call_end(&call);
}

void sb_check_probability(sb_call *call, const char *name, float p) {
    sb_require(call,
               sb_is_finite_and_not_negative(p) &&
                   sb_is_finite_and_not_negative(sb_scalar_subtract(1, p)),
               "%s is %g, and must be between 0 and 1", name, (double)p);
}

random_distribution sb_dropout_rule(float p) {
    return (random_distribution){.kept_scale = sb_scalar_divide(1, sb_scalar_subtract(1, p)),
                                 .probability = p};
}

void sb_run_dropout(sb_call *call, sb_tensor y, sb_tensor x, float p, sb_random source,
                    sb_random_rows layout) {
    generate_rows(call, y, x, RANDOM_DROPOUT, sb_dropout_rule(p), source, layout);
}

sb_status sb_dropout(sb_context *context, sb_tensor y, sb_tensor x, float p, sb_random source) {
    sb_call call = sb_call_begin_with_halves(context, "sb_dropout");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_check(&call, "x", x, SB_FLOAT32, SB_IN_PLACE | SB_OPTIONAL);
    if (sb_is_present(x))
        sb_check_shape(&call, "y", y, x.rank, x.shape);
    sb_check_probability(&call, "p", p);
    generate(&call, y, x, sb_is_present(x) ? RANDOM_DROPOUT : RANDOM_DROPOUT_OF_ONES,
             sb_dropout_rule(p), source);
    return sb_call_end(&call);
}

// A permutation sorts 64-bit keys: word i is the low half of key i, and word n + i the high half.
sb_status sb_random_permutation(sb_context *context, sb_tensor y, sb_random source) {
    sb_call call = sb_call_begin(context, "sb_random_permutation");
    sb_check_indices(&call, "y", y, SB_OUT);
    sb_check_rank(&call, "y", y, 1, 1);
    sb_require_cause(&call, SB_CAUSE_SHAPE, y.shape[0] <= INT32_MAX,
                     "y has shape %s, and its values would not fit int32", sb_shape_text(y).text);
    if (!sb_call_ok(&call) || y.shape[0] == 0)
        return sb_call_end(&call);
    sb_tensor words = sb_scratch(&call, SB_INT32, SB_SHAPE(2, y.shape[0]));
    sb_tensor low = sb_select(words, 0, 0), high = sb_select(words, 0, 1);
    generate(&call, words, SB_NONE, RANDOM_BITS, (random_distribution){0}, source);
    sb_tensor by_low = sb_run_sort(&call, low, SB_NONE, UINT32_MAX).payload;
    sb_run_gather(&call, low, high, by_low, SB_IGNORE_NOTHING);
    sb_run_cast(&call, y, sb_run_sort(&call, low, by_low, UINT32_MAX).payload);
    return sb_call_end(&call);
}
