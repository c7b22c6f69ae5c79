// The FFT, as passes of cl/linalg/fft.cl. A length with a large prime factor takes Bluestein's
// convolution with a chirp. An inverse transform conjugates both its input and its output.
//
// A CPU's lanes run across signals, so a single long transform uses only one of them, and is slow.
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/float64.h"
#include "schedule/grid.h"
#include "schedule/steps.h"

#include <samebits/signal.h>

enum {
    MAX_LENGTH = 1 << 26,
    MOST_STAGES = 48, // A size up to 2^27 has at most 17 passes, and a convolution takes two sets.
    TABLE_ITERATIONS = 64,
    SLOTS_PER_CORE = 4, // few, so that a core's slot stays in its cache from strip to strip
};

// Holds what the transforms of one length share. See fft_args.
typedef struct transform {
    int64_t length, size; // they differ where it is a convolution with a chirp
    sb_tensor roots, places, chirp, filter;
} transform;

// y and x are dense [outer, count, inner, parts], and the divisor of y is optional.
typedef struct signals {
    sb_tensor y, x, divisor;
    bool conjugates_y, conjugates_x;
} signals;

typedef struct stage_list {
    int64_t words[MOST_STAGES][STAGE_WORDS];
    int64_t count, passes, largest_radix;
    int64_t source, buffers; // the buffer that holds the lines now, and how many are used
} stage_list;

// Returns the next radix: fours first, and then rising primes. Returns 0 if none is small enough.
static int64_t next_radix(int64_t rest) {
    for (int64_t radix = 2; radix <= LARGEST_RADIX; radix++)
        if (rest % radix == 0)
            return rest % 4 == 0 ? 4 : radix;
    return 0;
}

static int64_t working_size(int64_t length) {
    int64_t rest = length, size = 1;
    while (next_radix(rest))
        rest /= next_radix(rest);
    while (size < 2 * length - 1)
        size *= 2;
    return rest == 1 ? length : size;
}

static void add_stage(stage_list *list, int64_t kind, int64_t radix, int64_t done, bool in_place) {
    const int64_t words[] = {[STAGE_KIND] = kind,
                             [STAGE_RADIX] = radix,
                             [STAGE_DONE] = done,
                             [STAGE_SOURCE] = list->source};
    memcpy(list->words[list->count++], words, sizeof words);
    list->passes += kind == FFT_PASS;
    list->largest_radix = sb_larger(list->largest_radix, radix);
    list->source ^= !in_place;
    list->buffers = sb_larger(list->buffers, list->source + 1);
}

static void add_passes(sb_call *call, stage_list *list, int64_t size) {
    for (int64_t done = 1, radix = 0; done < size; done *= radix) {
        radix = next_radix(size / done);
        add_stage(list, FFT_PASS, radix, done, radix <= LARGEST_BUTTERFLY(sb_float64_lanes(call)));
    }
}

static stage_list stages_of(sb_call *call, int64_t size, bool convolves) {
    stage_list list = {0};
    add_stage(&list, FFT_LOAD, 1, 1, true);
    add_passes(call, &list, size);
    if (convolves) {
        add_stage(&list, FFT_FILTER, 1, 1, false);
        add_passes(call, &list, size);
    }
    add_stage(&list, FFT_STORE, 1, 1, true);
    return list;
}

static sb_tensor on_device(sb_call *call, const stage_list *list) {
    return sb_table_on_device(call, list->words, list->count * STAGE_WORDS);
}

static sb_tensor table_of(sb_call *call, fft_table_args args) {
    const sb_tensor table = sb_scratch(call, SB_FLOAT64, SB_SHAPE(args.size, 2));
    args.table.tensor = &table;
    sb_launch_grid(call, sb_in_float64(call, (sb_task){{SB_KERNEL(fft_tables)}, .args = &args}),
                   (sb_grid){1, args.size, TABLE_ITERATIONS});
    return table;
}

// Returns whether the passes may take the second half of a real signal's spectra from the first.
// The roots of a power of two are symmetric, and so are all sums, but for the signs of zeros. Those
// cannot reach the first half of the result: there, each sum has a term that is not -0, except
// at the two ends, which take no mirrored term. Terms no wider than float32 never underflow to a
// zero.
static bool may_halve(sb_call *call, const transform *t, const signals *s) {
    const bool is_power_of_two = t->length >= 4 && (t->length & (t->length - 1)) == 0;
    return LARGEST_BUTTERFLY(sb_float64_lanes(call)) >= 4 && is_power_of_two &&
           s->x.shape[3] == 1 && s->x.dtype != SB_FLOAT64 && s->y.shape[1] < t->length;
}

static void run_stages(sb_call *call, const transform *t, signals s) {
    if (!sb_call_ok(call))
        return;
    const stage_list list = stages_of(call, t->size, sb_is_present(t->filter));
    const int64_t lanes = sb_float64_lanes(call), lines = s.x.shape[0] * s.x.shape[2];
    const int64_t strips = sb_blocks_of(lines, lanes), run = sb_smaller(FFT_RUN(lanes), t->size);
    const int64_t most_slots = sb_smaller(strips, sb_tasks_at_a_time(call, SLOTS_PER_CORE));
    const int64_t slots = sb_clamped(sb_part_elements(call) / (2 * t->size * lanes), 1, most_slots);
    const sb_tensor work =
        sb_scratch(call, SB_FLOAT64, SB_SHAPE(slots, list.buffers, t->size, 2, lanes));
    const sb_tensor stages = on_device(call, &list);
    fft_args args = {.y = {&s.y},
                     .x = {&s.x},
                     .work = {&work},
                     .stages = {&stages},
                     .roots = {&t->roots},
                     .places = {&t->places},
                     .chirp = {&t->chirp},
                     .filter = {&t->filter},
                     .divisor = {&s.divisor},
                     .size = t->size,
                     .length = t->length,
                     .lines = lines,
                     .inner = s.x.shape[2],
                     .y_count = s.y.shape[1],
                     .y_parts = s.y.shape[3],
                     .x_count = s.x.shape[1],
                     .x_parts = s.x.shape[3],
                     .stage_count = list.count,
                     .buffers = list.buffers,
                     .turns = sb_blocks_of(strips, slots),
                     .y_type = s.y.dtype,
                     .x_type = s.x.dtype,
                     .conjugates_y = s.conjugates_y,
                     .conjugates_x = s.conjugates_x,
                     .is_halved = may_halve(call, t, &s)};
    // An element takes a pass's terms, or the lanes of its two parts.
    sb_launch_steps(call, (sb_task){{SB_KERNEL(fft_steps)}, .args = &args}, &args.range,
                    (sb_steps){slots, args.turns * list.count, sb_blocks_of(t->size, run),
                               (run + 1) * (list.largest_radix + 2 * lanes + 4)});
}

// Returns the spectrum of the chirp's conjugate, wrapped around a circle and divided by its size.
static sb_tensor filter_of(sb_call *call, const transform *t) {
    const sb_tensor circle = sb_scratch(call, SB_FLOAT64, SB_SHAPE(1, t->size, 1, 2));
    const sb_tensor line = sb_reshape(circle, SB_SHAPE(t->size, 2));
    const sb_tensor divisor = sb_float64_constant(call, t->size);
    sb_run_fill(call, circle, 0);
    sb_run_copy(call, sb_slice(line, 0, 0, t->length), t->chirp);
    sb_run_copy(call, sb_slice(sb_flip(line, 0), 0, 0, t->length - 1),
                sb_slice(t->chirp, 0, 1, t->length - 1));
    run_stages(call, &(transform){t->size, t->size, t->roots, t->places},
               (signals){.y = circle, .x = circle, .divisor = divisor, .conjugates_x = true});
    return line;
}

static void run_transform(sb_call *call, sb_tensor y, sb_tensor x, bool inverse,
                          sb_tensor divisor) {
    if (!sb_call_ok(call))
        return;
    transform t = {.length = sb_larger(x.shape[1], y.shape[1])};
    t.size = working_size(t.length);
    const stage_list list = stages_of(call, t.size, false);
    const sb_tensor stages = on_device(call, &list);
    t.places = sb_scratch(call, SB_INT32, 1, &t.size);
    t.roots = table_of(call, (fft_table_args){.places = {&t.places},
                                              .stages = {&stages},
                                              .size = t.size,
                                              .passes = list.passes});
    if (t.size != t.length) {
        t.chirp = table_of(call, (fft_table_args){.size = t.length});
        t.filter = filter_of(call, &t);
    }
    run_stages(call, &t,
               (signals){y, x, divisor, .conjugates_y = inverse, .conjugates_x = inverse});
}

static sb_tensor as_lines(sb_tensor dense, int axis) {
    int64_t sizes[4] = {1, dense.shape[axis], 1, 1};
    for (int d = 0; d < dense.rank; d++)
        sizes[d < axis ? 0 : d < dense.rank - 1 ? 2 : 3] *= d == axis ? 1 : dense.shape[d];
    return sb_reshape(dense, 4, sizes);
}

static bool shapes_fit(sb_tensor y, sb_tensor x, int axis) {
    const int last = x.rank - 1;
    const int64_t longer = sb_larger(x.shape[axis], y.shape[axis]);
    const int64_t shorter = sb_smaller(x.shape[axis], y.shape[axis]);
    bool fit = axis < last && shorter > 0 && (shorter == longer || shorter == longer / 2 + 1);
    for (int d = 0; d < last; d++)
        fit = fit && (d == axis || x.shape[d] == y.shape[d]);
    return fit && (x.shape[last] == 1 || x.shape[last] == 2) &&
           (y.shape[last] == 1 || y.shape[last] == 2);
}

sb_status sb_fft(sb_context *context, sb_tensor y, sb_tensor x, int axis, bool inverse,
                 sb_fft_scale scale) {
    sb_call call = sb_call_begin(context, "sb_fft");
    sb_check_kind(&call, "x", x, TYPE_KIND_FLOAT, SB_IN);
    sb_check_kind(&call, "y", y, TYPE_KIND_FLOAT, SB_OUT);
    sb_check_rank(&call, "y", y, x.rank, x.rank);
    axis = sb_check_axis(&call, "x", x, axis);
    sb_require_cause(&call, SB_CAUSE_SHAPE, shapes_fit(y, x, axis),
                     "y %s is no transform of x %s along axis %d", sb_shape_text(y).text,
                     sb_shape_text(x).text, axis);
    const int64_t length = sb_larger(x.shape[axis], y.shape[axis]);
    sb_require_cause(&call, SB_CAUSE_SHAPE, length <= MAX_LENGTH,
                     "the transform has more than 2^26 terms");
    sb_require(&call, scale >= SB_FFT_UNSCALED && scale <= SB_FFT_BY_LENGTH,
               "the scale is %d, which is no sb_fft_scale", (int)scale);
    if (!sb_call_ok(&call) || sb_element_count(y) == 0)
        return sb_call_end(&call);
    const sb_tensor divisor =
        scale == SB_FFT_UNSCALED ? SB_NONE : sb_float64_constant(&call, length);
    if (scale == SB_FFT_BY_ROOT)
        sb_map_float64(&call, F64_SQRT, SB_TENSORS(divisor, divisor));
    const sb_tensor result = sb_dense_output(&call, y);
    run_transform(&call, as_lines(result, axis), as_lines(sb_dense_input(&call, x), axis), inverse,
                  divisor);
    sb_commit_output(&call, y, result);
    return sb_call_end(&call);
}
