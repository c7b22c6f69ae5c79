#include "ops/random/random.h"
#include "ops/index/indices.h"
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"
#include "schedule/index/embedding.h"
#include "schedule/index/sort.h"
#include "schedule/layout.h"

#include <inttypes.h>
#include <samebits/scalar.h>

typedef struct draw_settings {
    int kind;
    random_distribution rule;
} draw_settings;

void sb_check_words(sb_call *call, sb_random source, int64_t count) {
    sb_require(call, (uint64_t)count <= UINT64_MAX - source.offset,
               "the offset %" PRIu64 " leaves fewer than %" PRId64 " words in the stream",
               source.offset, count);
}

// y is dense, and so is x, which only dropout has.
static void draw_rows(sb_call *call, sb_tensor y, sb_tensor x, draw_settings settings,
                      sb_random source, sb_random_rows layout) {
    if (sb_element_count(y) == 0)
        return;
    const sb_task task =
        SB_TASK(draw, .y = {&y}, .x = {&x}, .bound = {&layout.bound}, .n = layout.length,
                .needed = layout.needed, .run = layout.run, .run_words = layout.run_words,
                .seed = source.seed, .stream = source.stream, .offset = source.offset,
                .rule = settings.rule);
    // A row may start at the last word of a block.
    sb_launch_grid(call, sb_with_define(task, "DRAW", settings.kind),
                   (sb_grid){sb_element_count(y) / layout.length,
                             sb_blocks_of(layout.length + 3, 4), .iterations = 24});
}

static void run_draw(sb_call *call, sb_tensor y, sb_tensor x, draw_settings settings,
                     sb_random source) {
    sb_check_words(call, source, sb_element_count(y));
    draw_rows(call, y, x, settings, source, (sb_random_rows){sb_element_count(y), .run = 1});
}

static sb_status draw_and_end(sb_call *call, sb_tensor y, sb_tensor x, draw_settings settings,
                              sb_random source) {
    sb_tensor result =
        (settings.kind == RANDOM_INTEGERS ? sb_indices_output : sb_float32_output)(call, y);
    run_draw(call, result, sb_float32_input(call, x), settings, source);
    sb_commit_output(call, y, result);
    return sb_call_end(call);
}

sb_status sb_random_bits(sb_context *context, sb_tensor y, sb_random source) {
    sb_call call = sb_call_begin(context, "sb_random_bits");
    sb_check(&call, "y", y, SB_INT32, SB_OUT);
    return draw_and_end(&call, y, SB_NONE, (draw_settings){.kind = RANDOM_BITS}, source);
}

sb_status sb_random_uniform(sb_context *context, sb_tensor y, float low, float high,
                            sb_random source) {
    sb_call call = sb_call_begin(context, "sb_random_uniform");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    float range = sb_scalar_subtract(high, low);
    sb_require(&call, sb_is_finite_and_not_negative(range),
               "low is %g and high %g, and high - low must be finite and not negative", (double)low,
               (double)high);
    return draw_and_end(&call, y, SB_NONE,
                        (draw_settings){RANDOM_UNIFORM, {.scale = range, .shift = low}}, source);
}

sb_status sb_random_normal(sb_context *context, sb_tensor y, float mean, float deviation,
                           sb_random source) {
    sb_call call = sb_call_begin(context, "sb_random_normal");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_require(&call, sb_is_finite_and_not_negative(deviation),
               "the deviation is %g, and must be finite and not negative", (double)deviation);
    return draw_and_end(&call, y, SB_NONE,
                        (draw_settings){RANDOM_NORMAL, {.scale = deviation, .shift = mean}},
                        source);
}

sb_status sb_random_exponential(sb_context *context, sb_tensor y, float rate, sb_random source) {
    sb_call call = sb_call_begin(context, "sb_random_exponential");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_require(&call, rate >= 0, "the rate is %g, and must not be negative", (double)rate);
    return draw_and_end(&call, y, SB_NONE, (draw_settings){RANDOM_EXPONENTIAL, {.scale = rate}},
                        source);
}

sb_status sb_random_integers(sb_context *context, sb_tensor y, int64_t low, int64_t high,
                             sb_random source) {
    sb_call call = sb_call_begin(context, "sb_random_integers");
    sb_check_indices(&call, "y", y, SB_OUT);
    sb_require(
        &call, low >= INT32_MIN && low < high && high - 1 <= INT32_MAX && high - low <= UINT32_MAX,
        "[%" PRId64 ", %" PRId64 ") must hold between 1 and 2^32 - 1 values of int32", low, high);
    return draw_and_end(
        &call, y, SB_NONE,
        (draw_settings){RANDOM_INTEGERS,
                        {.range = (uint32_t)high - (uint32_t)low, .lowest = (uint32_t)low}},
        source);
}

void sb_check_probability(sb_call *call, const char *name, float p) {
    sb_require(call,
               sb_is_finite_and_not_negative(p) &&
                   sb_is_finite_and_not_negative(sb_scalar_subtract(1, p)),
               "%s is %g, and must be between 0 and 1", name, (double)p);
}

static draw_settings dropout_settings(float p) {
    return (draw_settings){
        RANDOM_DROPOUT, {.kept_scale = sb_scalar_divide(1, sb_scalar_subtract(1, p)), .chance = p}};
}

void sb_run_dropout(sb_call *call, sb_tensor y, sb_tensor x, float p, sb_random source,
                    sb_random_rows layout) {
    draw_rows(call, y, x, dropout_settings(p), source, layout);
}

sb_status sb_dropout(sb_context *context, sb_tensor y, sb_tensor x, float p, sb_random source) {
    sb_call call = sb_call_begin_with_halves(context, "sb_dropout");
    sb_check(&call, "y", y, SB_FLOAT32, SB_OUT);
    sb_check(&call, "x", x, SB_FLOAT32, SB_IN_PLACE);
    sb_check_shape(&call, "y", y, x.rank, x.shape);
    sb_check_probability(&call, "p", p);
    return draw_and_end(&call, y, x, dropout_settings(p), source);
}

// The stable order of 64-bit keys: word i is the low half of key i, and word n + i the high half.
sb_status sb_random_permutation(sb_context *context, sb_tensor y, sb_random source) {
    sb_call call = sb_call_begin(context, "sb_random_permutation");
    sb_check_indices(&call, "y", y, SB_OUT);
    sb_check_rank(&call, "y", y, 1, 1);
    sb_require(&call, y.shape[0] <= INT32_MAX, "y has shape %s, and its values would not fit int32",
               sb_shape_text(y).text);
    if (!sb_call_ok(&call) || y.shape[0] == 0)
        return sb_call_end(&call);
    sb_tensor words = sb_scratch(&call, SB_INT32, SB_SHAPE(2, y.shape[0]));
    sb_tensor low = sb_select(words, 0, 0), high = sb_select(words, 0, 1);
    run_draw(&call, words, SB_NONE, (draw_settings){.kind = RANDOM_BITS}, source);
    sb_tensor by_low = sb_run_sort(&call, low, SB_NONE, UINT32_MAX).payload;
    sb_run_gather(&call, low, high, by_low, SB_IGNORE_NOTHING);
    sb_run_cast(&call, y, sb_run_sort(&call, low, by_low, UINT32_MAX).payload);
    return sb_call_end(&call);
}
