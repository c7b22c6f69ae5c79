// Pooling in float64, as indexing by a table of windows for each axis. It serves to check
// gradients, and is not meant to be quick. The order is that of pooling along three axes.
#include "ops/compose.h"
#include "ops/conv/geometry.h"
#include "ops/conv/pooling.h"
#include "runtime/kernels/queue.h"
#include "schedule/elementwise/copy.h"
#include "schedule/layout.h"

#include <stdlib.h>

enum { AXES = SB_MAX_SPATIAL_AXES, TABLE_RANK = 2 * AXES };

// The tables broadcast to [outputs along each axis, taps along each axis]. A tap that reads no
// input has the index of a spare element after the axis's last.
typedef struct windows {
    sb_tensor inputs[AXES];
    sb_tensor divisors;  // float64 [outputs, 1]
    int64_t sizes[AXES]; // of x
    int64_t outputs, taps;
} windows;

// Writes the input of each tap of one output. Returns how many of the taps count in an average.
static int64_t list_inputs(int64_t *inputs, int64_t taps, pool_axis a, int64_t output,
                           bool repeats_inputs) {
    const bool is_adaptive = a.window == 0;
    const int64_t start =
        is_adaptive ? output * a.inputs / a.outputs : output * a.stride - a.padding;
    const int64_t end = is_adaptive ? sb_blocks_of((output + 1) * a.inputs, a.outputs) : a.inputs;
    int64_t inside = 0, counted = 0;
    for (int64_t tap = 0; tap < taps; tap++) {
        const int64_t input = start + tap * a.dilation;
        const bool is_inside = input >= 0 && input < end;
        if (is_inside)
            inputs[inside++] = input;
        counted += is_inside || (a.counts_padding && input < end + a.padding);
    }
    // A maximum must not find its index in the padding, even where all inputs are -infinity.
    for (int64_t tap = inside; tap < taps; tap++)
        inputs[tap] = repeats_inputs && inside > 0 ? inputs[inside - 1] : a.inputs;
    return counted;
}

// Returns int64 scratch [outputs, taps + 1], whose rows hold the inputs and then their count.
static sb_tensor table_of(sb_call *call, pool_axis a, int64_t taps, bool repeats_inputs) {
    const sb_tensor table = sb_scratch(call, SB_INT64, SB_SHAPE(a.outputs, taps + 1));
    if (!sb_call_ok(call))
        return table;
    int64_t *rows = malloc(sb_byte_count(table));
    if (!rows) {
        sb_call_fail(call, SB_ERROR_MEMORY, "out of host memory");
        return table;
    }
    for (int64_t output = 0; output < a.outputs; output++) {
        int64_t *row = rows + output * (taps + 1);
        row[taps] = list_inputs(row, taps, a, output, repeats_inputs);
    }
    sb_upload(call, table, rows);
    free(rows);
    return table;
}

static windows windows_of(sb_call *call, const pool_args *args, bool is_maximum) {
    const pool_axis axes[AXES] = {args->deep, args->down, args->across};
    windows w = {.outputs = 1, .taps = 1};
    sb_tensor counts = sb_number(call, SB_INT64, 1);
    for (int d = 0; d < AXES; d++) {
        const pool_axis a = axes[d].inputs ? axes[d] : (pool_axis){.inputs = 1, .outputs = 1};
        const int64_t taps =
            a.window ? a.window : sb_smaller(sb_blocks_of(a.inputs, a.outputs) + 1, a.inputs);
        const sb_tensor table = table_of(call, a, taps, is_maximum);
        int64_t shape[TABLE_RANK] = {1, 1, 1, 1, 1, 1}, strides[TABLE_RANK] = {0};
        shape[d] = a.outputs;
        strides[d] = taps + 1;
        counts =
            sb_binary(call, sb_multiply, counts, sb_strided(table, taps, AXES, shape, strides));
        shape[AXES + d] = taps;
        strides[AXES + d] = 1;
        w.inputs[d] = sb_strided(table, 0, TABLE_RANK, shape, strides);
        w.sizes[d] = a.inputs;
        w.outputs *= a.outputs;
        w.taps *= taps;
    }
    w.divisors = args->divisor
                     ? sb_number(call, SB_FLOAT64, args->divisor)
                     : sb_reshape(sb_as_type(call, counts, SB_FLOAT64), SB_SHAPE(w.outputs, 1));
    return w;
}

// Returns scratch [depth + 1, height + 1, width + 1, planes], filled with those bits.
static sb_tensor new_volume(sb_call *call, const windows *w, sb_dtype dtype, int64_t planes,
                            uint64_t bits) {
    const sb_tensor volume = sb_scratch(
        call, dtype, SB_SHAPE(w->sizes[0] + 1, w->sizes[1] + 1, w->sizes[2] + 1, planes));
    sb_run_fill(call, volume, bits);
    return volume;
}

// Returns a volume without its spare elements, as the view [planes, depth, height, width].
static sb_tensor planes_in(const windows *w, sb_tensor volume) {
    const int64_t *step = volume.strides;
    return sb_strided(volume, 0,
                      SB_SHAPE(volume.shape[AXES], w->sizes[0], w->sizes[1], w->sizes[2]),
                      SB_STRIDES(1, step[0], step[1], step[2]));
}

// Returns scratch with an element for each tap of each window and plane, in the tables' shape.
static sb_tensor new_terms(sb_call *call, const windows *w, sb_dtype dtype, int64_t planes) {
    int64_t shape[TABLE_RANK + 1] = {[TABLE_RANK] = planes};
    for (int d = 0; d < TABLE_RANK; d++)
        shape[d] = w->inputs[d % AXES].shape[d];
    return sb_scratch(call, dtype, TABLE_RANK + 1, shape);
}

// Takes dense x, and returns its windows as [outputs, taps, planes].
static sb_tensor gathered(sb_call *call, const windows *w, sb_tensor x, int64_t planes,
                          uint64_t spare_bits) {
    const sb_tensor volume = new_volume(call, w, x.dtype, planes, spare_bits);
    const sb_tensor inside = planes_in(w, volume), terms = new_terms(call, w, x.dtype, planes);
    sb_run_copy(call, inside, sb_reshape(x, inside.rank, inside.shape));
    SB_STEP(call, sb_index, terms, volume, w->inputs, AXES, 0);
    return sb_reshape(terms, SB_SHAPE(w->outputs, w->taps, planes));
}

// Casts [outputs, planes] into y[batch, channels, ...].
static void store_outputs(sb_call *call, sb_tensor y, sb_tensor outputs) {
    sb_run_cast(call, y,
                sb_reshape(sb_dense_input(call, sb_transpose(outputs, 0, 1)), y.rank, y.shape));
}

void sb_run_float64_pooling(sb_call *call, sb_tensor y, sb_tensor indices, sb_tensor x,
                            const pool_args *args) {
    if (sb_element_count(y) == 0)
        return;
    const bool is_maximum = sb_is_present(indices);
    const windows w = windows_of(call, args, is_maximum);
    const int64_t planes = x.shape[0] * x.shape[1];
    const uint64_t minus_infinity = (uint64_t)0xfff << 52;
    const sb_tensor terms =
        gathered(call, &w, sb_dense_input(call, x), planes, is_maximum ? minus_infinity : 0);
    const sb_tensor results = sb_scratch(call, SB_FLOAT64, SB_SHAPE(w.outputs, planes));
    if (is_maximum) {
        const sb_tensor pixels = sb_sequence(call, SB_INT64, 0, sb_plane_size(x));
        const sb_tensor best = sb_scratch(call, SB_INT64, 2, results.shape);
        const sb_tensor found = sb_scratch(call, SB_INT64, 2, results.shape);
        SB_STEP(call, sb_max, results, terms, 1);
        SB_STEP(call, sb_argmax, best, terms, 1);
        SB_STEP(call, sb_gather_along, found, sb_select(gathered(call, &w, pixels, 1, 0), 2, 0),
                best, 1, 0);
        store_outputs(call, indices, found);
    } else {
        // An indexed write adds its terms one after another, where sb_sum would add them pairwise.
        const sb_tensor outputs = sb_broadcast(
            sb_insert_axis(sb_sequence(call, SB_INT64, 0, w.outputs), 1), 2, terms.shape);
        sb_run_fill(call, results, 0);
        SB_STEP(call, sb_index_put, results, &outputs, 1, terms, SB_INDEX_ADD);
        SB_STEP(call, sb_divide, results, results, w.divisors);
    }
    store_outputs(call, y, results);
}

void sb_run_float64_average_pool_backward(sb_call *call, sb_tensor dx, sb_tensor dy,
                                          const pool_args *args) {
    if (sb_element_count(dy) == 0) {
        sb_run_fill(call, dx, 0);
        return;
    }
    const windows w = windows_of(call, args, false);
    const int64_t planes = dx.shape[0] * dx.shape[1];
    const sb_tensor sums = new_volume(call, &w, SB_FLOAT64, planes, 0);
    const sb_tensor terms = new_terms(call, &w, SB_FLOAT64, planes);
    dy = sb_transpose(sb_reshape(sb_dense_input(call, dy), SB_SHAPE(planes, w.outputs)), 0, 1);
    SB_STEP(call, sb_divide,
            sb_transpose(sb_reshape(terms, SB_SHAPE(w.outputs, w.taps, planes)), 0, 1), dy,
            w.divisors);
    SB_STEP(call, sb_index_put, sums, w.inputs, AXES, terms, SB_INDEX_ADD);
    sb_run_copy(call, dx, sb_reshape(sb_dense_input(call, planes_in(&w, sums)), dx.rank, dx.shape));
}
