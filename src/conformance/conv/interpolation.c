// The reference of interpolation. A case's sizes are the planes, and then the inputs along up to
// three axes beyond the least that the layer needs. Its option picks a layer.
#include "conformance/reference.h"

enum { X, Y, DY, DX, INDICES, WEIGHTS };
enum { AXES = 3 };

static const struct {
    int64_t least;
    int64_t growth[AXES]; // outputs less inputs
    sb_interpolation options;
} layers[] = {
    {3, {5, 3, 2}, {.mode = SB_NEAREST}},
    {1, {4, -1, 1}, {.mode = SB_NEAREST_EXACT}},
    {0, {2, 7, 3}, {.mode = SB_LINEAR}},
    {2, {-2, 4, 1}, {.mode = SB_LINEAR, .aligns_corners = true}},
    {0, {3, 9, 1}, {.mode = SB_CUBIC}},
    {3, {-2, -2, 1}, {.mode = SB_CUBIC, .aligns_corners = true}},
    {0, {9, 21, 1}, {.mode = SB_LINEAR, .steps = {0.37F, 0.6F, 0.5F}}},
};

static int axis_count(const sb_problem *p) {
    return 1 + (p->spec->size[2] > 0) + (p->spec->size[3] > 0);
}
static int64_t inputs_of(const sb_problem *p, int axis) {
    return p->spec->size[1 + axis] + layers[p->spec->option].least;
}
static int64_t outputs_of(const sb_problem *p, int axis) {
    return inputs_of(p, axis) + layers[p->spec->option].growth[axis];
}
static int taps_of(const sb_problem *p) {
    const sb_interpolation_mode mode = layers[p->spec->option].options.mode;
    return mode == SB_CUBIC ? 4 : mode == SB_LINEAR ? 2 : 1;
}

static void describe(sb_problem *p) {
    int64_t x[2 + AXES] = {1, p->spec->size[0]}, y[2 + AXES] = {1, p->spec->size[0]};
    for (int d = 0; d < axis_count(p); d++) {
        x[2 + d] = inputs_of(p, d);
        y[2 + d] = outputs_of(p, d);
    }
    declare_both_passes(p, SB_VALUES_SMALL, 2 + axis_count(p), x, y);
    sb_declare(p, "places", SB_OUTPUT, SB_INT32, SB_SHAPE(taps_of(p), y[2]));
    sb_declare_output(p, "weights", SB_SHAPE(taps_of(p), y[2]));
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const sb_interpolation *options = &layers[p->spec->option].options;
    TRY(sb_interpolation_taps(context, t[INDICES], t[WEIGHTS], inputs_of(p, 0), options));
    TRY(sb_interpolate(context, t[Y], t[X], options));
    return sb_interpolate_backward(context, t[DX], t[DY], options);
}

static int64_t clamped_index(int64_t index, int64_t n) {
    return index < 0 ? 0 : index < n ? index : n - 1;
}

// Finds the coordinates of an output, and returns its plane.
static int64_t locate(int64_t *coordinates, const sb_problem *p, int64_t at) {
    for (int d = axis_count(p) - 1; d >= 0; at /= outputs_of(p, d--))
        coordinates[d] = at % outputs_of(p, d);
    return at;
}

typedef struct tap {
    int64_t index;
    scalar weight;
} tap;

// The position is a float even where `scalar` is not, as it decides which inputs are read.
static tap tap_of(const sb_problem *p, int axis, int64_t output, int k) {
    const sb_interpolation *options = &layers[p->spec->option].options;
    const int64_t n = inputs_of(p, axis), ends = options->aligns_corners;
    const int64_t gaps = outputs_of(p, axis) - ends;
    const float step = options->steps[axis] > 0 || gaps == 0 ? options->steps[axis]
                                                             : (float)(n - ends) / (float)gaps;
    float position = ((float)output + (ends || options->mode == SB_NEAREST ? 0 : 0.5F)) * step;
    position = ends || options->mode < SB_LINEAR ? position : position - 0.5F;
    position = position < 0 && options->mode == SB_LINEAR ? 0 : position;
    const scalar t = position - floorf(position);
    const int64_t index = (int64_t)floorf(position) + k;
    if (options->mode != SB_CUBIC)
        return (tap){clamped_index(index, n), options->mode == SB_LINEAR ? t : 1};
    const scalar d = (scalar[]){t + 1, t, 1 - t, 2 - t}[k];
    return (tap){clamped_index(index - 1, n), k == 1 || k == 2
                                                  ? (d * 1.25F - 2.25F) * d * d + 1
                                                  : ((d * -0.75F + 3.75F) * d - 6) * d + 3};
}

static tap tap_of_combination(const sb_problem *p, int axis, const int64_t *coordinates,
                              int combination, int *k) {
    for (int d = axis + 1; d < axis_count(p); d++)
        combination /= taps_of(p);
    *k = combination % taps_of(p);
    return tap_of(p, axis, coordinates[axis], *k);
}

// Blends the values of all combinations of taps, and overwrites them on the way.
static scalar blended(const sb_problem *p, scalar *values, int count, const int64_t *coordinates) {
    const int taps = taps_of(p);
    for (int d = axis_count(p) - 1; d >= 0 && taps > 1; d--) {
        count /= taps;
        for (int64_t i = 0; i < count; i++) {
            const scalar *v = values + i * taps, first = tap_of(p, d, coordinates[d], 0).weight;
            scalar result = taps == 2 ? v[0] + (v[1] - v[0]) * first : v[0] * first;
            for (int k = 1; taps == 4 && k < taps; k++)
                result = result + v[k] * tap_of(p, d, coordinates[d], k).weight;
            values[i] = stored(result);
        }
    }
    return values[0];
}

static void reference(sb_problem *p) {
    const int taps = taps_of(p);
    const int64_t inputs = p->operands[X].count;
    int combinations = 1, k = 0;
    for (int d = 0; d < axis_count(p); d++)
        combinations *= taps;
    scalar *shares = working(combinations * inputs, sizeof *shares), values[4 * 4 * 4] = {0};
    for (int64_t at = 0, coordinates[AXES]; at < p->operands[Y].count; at++) {
        for (int c = 0; c < combinations; c++) {
            int64_t source = locate(coordinates, p, at);
            scalar dy = floats(p, DY)[at];
            for (int d = 0; d < axis_count(p); d++) {
                const tap t = tap_of_combination(p, d, coordinates, c, &k);
                source = source * inputs_of(p, d) + t.index;
                dy = taps == 2 && k == 0 ? dy - dy * t.weight : dy * t.weight;
            }
            values[c] = floats(p, X)[source];
            shares[c * inputs + source] = shares[c * inputs + source] + dy;
        }
        floats(p, Y)[at] = blended(p, values, combinations, coordinates);
    }
    for (int64_t i = 0; i < inputs; i++) {
        scalar sum = shares[(combinations - 1) * inputs + i];
        for (int c = combinations - 2; c >= 0; c--)
            sum = sum + shares[c * inputs + i];
        floats(p, DX)[i] = stored(sum);
    }
    free(shares);
    for (int64_t at = 0; at < p->operands[INDICES].count; at++) {
        const tap t = tap_of(p, 0, at % outputs_of(p, 0), (int)(at / outputs_of(p, 0)));
        ints(p, INDICES)[at] = (int32_t)t.index;
        floats(p, WEIGHTS)[at] = t.weight;
    }
}

// ---- Cubic interpolation of bytes, along two axes ----

static void describe_bytes(sb_problem *p) {
    const int64_t planes = p->spec->size[0];
    sb_declare_typed(p, "x", SB_UINT8, SB_VALUES_ANY,
                     SB_SHAPE(1, planes, inputs_of(p, 0), inputs_of(p, 1)));
    sb_declare(p, "y", SB_OUTPUT, SB_UINT8,
               SB_SHAPE(1, planes, outputs_of(p, 0), outputs_of(p, 1)));
}

static sb_status run_bytes(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    return sb_interpolate(context, t[Y], t[X], &layers[p->spec->option].options);
}

// Returns the fractional bits with which every weight of the axis fits an int16.
static int precision_of(const sb_problem *p, int axis) {
    for (int64_t at = 0; at < 4 * outputs_of(p, axis); at++)
        if (tap_of(p, axis, at / 4, (int)(at % 4)).weight * 32768 + (scalar)0.5 >= 32768)
            return 14;
    return 15;
}

static int64_t blended_bytes(const sb_problem *p, int axis, int64_t output,
                             const int64_t bytes[4]) {
    const int64_t one = (int64_t)1 << precision_of(p, axis);
    int64_t sum = one / 2;
    for (int k = 0; k < 4; k++) {
        const float weight = (float)tap_of(p, axis, output, k).weight;
        sum += bytes[k] * (int64_t)(weight * (float)one + (weight < 0 ? -0.5F : 0.5F));
    }
    return clamped_index(sum / one, UINT8_MAX + 1);
}

static void bytes_reference(sb_problem *p) {
    for (int64_t at = 0, output[AXES] = {0}; at < p->operands[Y].count; at++) {
        const int64_t plane = locate(output, p, at);
        int64_t rows[4], bytes[4];
        for (int i = 0; i < 4; i++) {
            const int64_t row = plane * inputs_of(p, 0) + tap_of(p, 0, output[0], i).index;
            for (int k = 0; k < 4; k++)
                bytes[k] =
                    integer_at(p, X, row * inputs_of(p, 1) + tap_of(p, 1, output[1], k).index);
            rows[i] = blended_bytes(p, 1, output[1], bytes);
        }
        set_integer(p, Y, at, blended_bytes(p, 0, output[0], rows));
    }
}

static const sb_case_op of_bytes = {"interpolate_bytes", describe_bytes, run_bytes,
                                    bytes_reference};
static const sb_case_op interpolate = {"interpolate", describe, run, reference};

static const sb_case cases[] = {
    {&interpolate, {2, 1, 3}, 3}, // one output, with aligned corners
    {&interpolate, {2, 1, 16}},
    {&interpolate, {1, 1, 4, 2}, 1, SB_SPECIAL},
    {&interpolate, {2, 19}, 2},
    {&interpolate, {1, 2, 1, 3}, 2},
    {&interpolate, {2, 5, 3}, 3},
    {&interpolate, {1, 3, 4}, 2, SB_SPECIAL},
    {&interpolate, {1, 3, 5}, 4},
    {&interpolate, {1, 2, 16}, 5},
    {&interpolate, {1, 4, 7}, 6},
    {&interpolate, {0, 4, 7}, 6},
    {&of_bytes, {1, 3, 5}, 4},
    {&of_bytes, {1, 2, 6}, 5},
    {&interpolate, {6, 40, 70}, 2, SB_LARGE},
    {&interpolate, {2, 3, 19}, 2, 0, SB_BFLOAT16, 1 << X | 1 << Y | 1 << WEIGHTS},
};
FAMILY(interpolation, cases);
