// The FFT, as passes of cl/linalg/fft.cl. A length with a large prime factor takes Bluestein's
// convolution with a chirp. An inverse transform conjugates both its input and its output.
#include "schedule/elementwise/copy.h"
#include "schedule/elementwise/float64.h"
#include "schedule/elementwise/typed_map.h"
#include "schedule/grid.h"

#include <samebits/signal.h>

enum { MAX_LENGTH = 1 << 26, MOVE_ITERATIONS = 4 * FLOAT64_LANES + 8, TABLE_ITERATIONS = 32 };

typedef struct transform {
    int64_t length, size;    // they differ where it is a convolution with a chirp
    sb_tensor roots;         // [size, 2]
    sb_tensor chirp, filter; // of that convolution
    sb_tensor work[2];       // the first holds the lines, and a pass swaps the two
    int64_t strips;
} transform;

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

static sb_tensor table_of(sb_call *call, uint32_t stage, int64_t size) {
    const sb_tensor table = sb_scratch(call, SB_FLOAT64, SB_SHAPE(size, 2));
    const sb_task task = SB_TASK(fft_tables, .to = {&table}, .size = size, .stage = stage);
    sb_launch_grid(call, sb_in_float64(call, task), (sb_grid){1, size, TABLE_ITERATIONS});
    return table;
}

static void run_passes(sb_call *call, transform *t) {
    for (int64_t done = 1, radix = 0; done < t->size; done *= radix) {
        radix = next_radix(t->size / done);
        const sb_tensor from = t->work[0], to = t->work[1];
        sb_task task = SB_TASK(fft_pass, .to = {&to}, .from = {&from}, .table = {&t->roots},
                               .size = t->size, .radix = radix, .done = done);
        sb_grid grid = {t->strips, t->size, radix + 1};
        if (radix == 4 && sb_float64_lanes(call) > 1) {
            task.variant.kernel = SB_KERNEL(fft_pass_of_four);
            grid = (sb_grid){t->strips, t->size / 4, 4 * grid.iterations};
        }
        sb_launch_grid(call, sb_in_float64(call, task), grid);
        t->work[0] = to;
        t->work[1] = from;
    }
}

// Launches a stage that loads, filters or stores. args.data is [outer, count, inner, parts].
static void move(sb_call *call, const transform *t, fft_args args) {
    const sb_tensor *data = args.data.tensor;
    args.to.tensor = &t->work[0];
    args.size = t->size;
    args.length = args.length ? args.length : t->length;
    args.lines = data->shape[0] * data->shape[2];
    args.count = data->shape[1];
    args.inner = data->shape[2];
    args.parts = data->shape[3];
    args.types = data->dtype;
    const sb_task task = sb_for_types(call, (sb_task){{SB_KERNEL(fft_move)}, .args = &args},
                                      args.types, 0, sb_element_count(*data));
    sb_launch_grid(
        call, sb_in_float64(call, task),
        (sb_grid){t->strips, args.stage == FFT_STORE ? args.count : t->size, MOVE_ITERATIONS});
}

// Returns the spectrum of the chirp's conjugate, wrapped around a circle and divided by its size.
static sb_tensor filter_of(sb_call *call, transform *t) {
    const sb_tensor circle = sb_scratch(call, SB_FLOAT64, SB_SHAPE(1, t->size, 1, 2));
    const sb_tensor line = sb_reshape(circle, SB_SHAPE(t->size, 2));
    const sb_tensor divisor = sb_float64_constant(call, t->size);
    sb_run_fill(call, circle, 0);
    sb_run_copy(call, sb_slice(line, 0, 0, t->length), t->chirp);
    sb_run_copy(call, sb_slice(sb_flip(line, 0), 0, 0, t->length - 1),
                sb_slice(t->chirp, 0, 1, t->length - 1));
    t->strips = 1;
    move(call, t,
         (fft_args){.stage = FFT_LOAD, .data = {&circle}, .length = t->size, .conjugates = true});
    run_passes(call, t);
    move(call, t, (fft_args){.stage = FFT_STORE, .data = {&circle}, .divisor = {&divisor}});
    return line;
}

// y and x are dense [outer, count, inner, parts]. Lines go in parts that stay in the cache.
static void run_transform(sb_call *call, sb_tensor y, sb_tensor x, bool inverse,
                          sb_tensor divisor) {
    transform t = {.length = sb_larger(x.shape[1], y.shape[1])};
    t.size = working_size(t.length);
    const int64_t lanes = sb_float64_lanes(call),
                  strips = sb_blocks_of(x.shape[0] * x.shape[2], lanes);
    const int64_t part = sb_clamped(sb_part_elements(call) / (2 * t.size * lanes), 1, strips);
    for (int i = 0; i < 2; i++)
        t.work[i] = sb_scratch(call, SB_FLOAT64, SB_SHAPE(part, t.size, 2, lanes));
    t.roots = table_of(call, FFT_ROOTS, t.size);
    if (t.size != t.length) {
        t.chirp = table_of(call, FFT_CHIRP, t.length);
        t.filter = filter_of(call, &t);
    }
    for (int64_t first = 0; first < strips && sb_call_ok(call); first += part) {
        t.strips = sb_smaller(part, strips - first);
        fft_args args = {.stage = FFT_LOAD,
                         .data = {&x},
                         .table = {&t.chirp},
                         .first_line = first * lanes,
                         .conjugates = inverse};
        move(call, &t, args);
        run_passes(call, &t);
        if (t.size != t.length) {
            move(call, &t, (fft_args){.stage = FFT_FILTER, .data = {&x}, .table = {&t.filter}});
            run_passes(call, &t);
        }
        args.stage = FFT_STORE;
        args.data.tensor = &y;
        args.divisor.tensor = &divisor;
        move(call, &t, args);
    }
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
