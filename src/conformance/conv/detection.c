// The reference of non-maximum suppression, roi_align and roi_pool.
#include "conformance/reference.h"

// Returns a number below the limit that depends only on the element's index.
static int32_t scattered(int64_t element, int64_t limit) {
    const uint64_t mixed = ((uint64_t)element + 1) * 0x9e3779b97f4a7c15U;
    return (int32_t)(((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9U >> 32) % (uint64_t)limit);
}

static int32_t bits_of(float x) {
    int32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

// Returns the bits of a coordinate. In a special case a few are infinite, NaN or far away.
static int32_t coordinate(const sb_problem *p, int64_t element, float value) {
    const float rare[] = {INFINITY, -INFINITY, NAN, 3e7F, -0.0F, 900, -700};
    const int32_t choice = scattered(element + 1000003, 60);
    return bits_of(p->spec->flags & SB_SPECIAL && choice < (int32_t)SB_COUNT_OF(rare) ? rare[choice]
                                                                                      : value);
}

// ---- Suppression. The size is the number of boxes, and the option the threshold in eighths. ----

enum { BOXES, SCORES, KEPT, COUNT };

// Corners are whole numbers, so that some ratios equal the threshold. A few boxes are inverted.
static int32_t box_corner(const sb_problem *p, int64_t element) {
    const int32_t low = scattered(element / 4 * 4 + element % 2, 4 + p->spec->size[0] / 16);
    return coordinate(p, element, (float)(element % 4 < 2 ? low : low - 1 + scattered(element, 9)));
}

static void describe_nms(sb_problem *p) {
    const int64_t n = p->spec->size[0];
    sb_declare_input(p, "boxes", SB_VALUES_SMALL, SB_SHAPE(n, 4))->prescribed = box_corner;
    sb_declare_input(p, "scores", SB_VALUES_SMALL, SB_SHAPE(n));
    sb_declare(p, "indices", SB_OUTPUT, SB_INT64, SB_SHAPE(n));
    sb_declare(p, "count", SB_OUTPUT, SB_INT32, 0, NULL);
}

// A product with a power of two does not depend on the caller's rounding mode.
static double threshold_of(const sb_problem *p) {
    return p->spec->option * 0x1p-3;
}

static sb_status run_nms(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    return sb_nms(context, t[KEPT], t[COUNT], t[BOXES], t[SCORES], threshold_of(p));
}

static scalar intersection_over_union(const scalar *a, const scalar *b) {
    const scalar width = fmax(fmin(a[2], b[2]) - fmax(a[0], b[0]), (scalar)0);
    const scalar height = fmax(fmin(a[3], b[3]) - fmax(a[1], b[1]), (scalar)0);
    const scalar areas = (a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]);
    return width * height / (areas - width * height);
}

static void reference_nms(sb_problem *p) {
    const int64_t n = p->spec->size[0];
    const scalar *boxes = floats(p, BOXES), *scores = floats(p, SCORES);
    int64_t *order = working(n, sizeof *order), count = 0;
    bool *is_suppressed = working(n, sizeof *is_suppressed);
    for (int64_t i = 0; i < n; i++) {
        int64_t at = i;
        for (; at > 0 && beats(scores[i] + 0, scores[order[at - 1]] + 0, false); at--)
            order[at] = order[at - 1];
        order[at] = i;
    }
    for (int64_t i = 0; i < n; i++) {
        if (is_suppressed[i])
            continue;
        set_integer(p, KEPT, count++, order[i]);
        for (int64_t j = i + 1; j < n; j++)
            is_suppressed[j] |= intersection_over_union(boxes + 4 * order[i],
                                                        boxes + 4 * order[j]) > threshold_of(p);
    }
    set_integer(p, COUNT, 0, count);
    for (int64_t i = 0; i < n; i++)
        if (is_suppressed[i])
            set_integer(p, KEPT, count++, order[i]);
    free(order);
    free(is_suppressed);
}

// ---- Regions. The sizes are the regions, the channels, the image's height and width, and the bins
// down and across. The option holds the samples and the flag below. ----

enum { ALIGN, POOL };
enum { X, Y, DY, DX, REGIONS, INDICES };
enum { SAMPLES = 7, ALIGNED = 8, BATCH = 3 };
#define SCALE 0.5F

// Scaled corners are quarters, from two pixels before the image to two after it. Most regions start
// in its first half, and end in the second.
static int32_t region_field(const sb_problem *p, int64_t element) {
    const int64_t field = element % 5, pixels = p->spec->size[field % 2 ? 3 : 2];
    if (field == 0)
        return bits_of((float)scattered(element, BATCH));
    const int64_t first = field < 3 ? -8 : pixels;
    return coordinate(p, element, (float)(first + scattered(element, 3 * pixels + 8)) * 0.5F);
}

static void describe_regions(sb_problem *p) {
    const int64_t *size = p->spec->size, y[] = {size[0], size[1], size[4], size[5]};
    declare_both_passes(p, SB_VALUES_SMALL, 4, (int64_t[]){BATCH, size[1], size[2], size[3]}, y);
    sb_declare_input(p, "regions", SB_VALUES_SMALL, SB_SHAPE(size[0], 5))->prescribed =
        region_field;
    if (p->spec->op->variant == POOL)
        sb_declare(p, "indices", SB_OUTPUT, SB_INT32, 4, y);
}

static sb_status run_regions(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    if (p->spec->op->variant == POOL) {
        TRY(sb_roi_pool(context, t[Y], t[INDICES], t[X], t[REGIONS], SCALE));
        return sb_roi_pool_backward(context, t[DX], t[DY], t[INDICES], t[REGIONS]);
    }
    const sb_roi_align_options options = {
        .scale = SCALE, .samples = p->spec->option & SAMPLES, .aligned = p->spec->option & ALIGNED};
    TRY(sb_roi_align(context, t[Y], t[X], t[REGIONS], &options));
    return sb_roi_align_backward(context, t[DX], t[DY], t[REGIONS], &options);
}

// One element of y, with its region's scaled corners and its channel of x and dx.
typedef struct bin {
    bool is_valid;
    scalar low[2], high[2]; // down and across, like the next three
    int64_t index[2], bins[2], pixels[2];
    const scalar *x;
    scalar *dx;
} bin;

static bin bin_of(const sb_problem *p, int64_t at) {
    const int64_t *size = p->spec->size, plane = at / (size[4] * size[5]);
    const scalar *region = floats(p, REGIONS) + plane / size[1] * 5;
    const int64_t first = ((int64_t)region[0] * size[1] + plane % size[1]) * size[2] * size[3];
    bin b = {.is_valid = true,
             .low = {region[2] * SCALE, region[1] * SCALE},
             .high = {region[4] * SCALE, region[3] * SCALE},
             .index = {at / size[5] % size[4], at % size[5]},
             .bins = {size[4], size[5]},
             .pixels = {size[2], size[3]},
             .x = floats(p, X) + first,
             .dx = floats(p, DX) + first};
    for (int axis = 0; axis < 2; axis++)
        b.is_valid &= fabs(b.low[axis]) <= 0x1p20F && fabs(b.high[axis]) <= 0x1p20F;
    return b;
}

// A sample reads two pixels along an axis.
typedef struct sample {
    int64_t pixels[2];
    scalar weights[2];
} sample;

typedef struct samples {
    sample *inside; // those that are not too far from the image
    int64_t count, count_of_all;
} samples;

static samples samples_of(const bin *b, int axis, int option) {
    const scalar shift = option & ALIGNED ? 0.5F : 0, start = b->low[axis] - shift;
    const scalar length = b->high[axis] - shift - start, size = (scalar)b->pixels[axis];
    const scalar bin_size = (option & ALIGNED || length > 1 ? length : 1) / (scalar)b->bins[axis];
    samples s = {.count_of_all = option & SAMPLES ? option & SAMPLES
                                                  : (int64_t)fmax(ceil(bin_size), (scalar)0)};
    s.inside = working(s.count_of_all, sizeof *s.inside);
    for (int64_t i = 0; i < s.count_of_all; i++) {
        const scalar position = start + (scalar)b->index[axis] * bin_size +
                                ((scalar)i + 0.5F) * bin_size / (scalar)s.count_of_all;
        if (position < -1 || position > size)
            continue;
        const scalar clamped = position > 0 ? fmin(position, size - 1) : 0;
        const int64_t low = (int64_t)clamped;
        const scalar t = clamped - (scalar)low;
        s.inside[s.count++] = (sample){{low, low + (low + 1 < b->pixels[axis])}, {1 - t, t}};
    }
    return s;
}

static scalar sum_of_samples(const bin *b, samples down, samples across) {
    scalar total = 0;
    for (const sample *v = down.inside; v < down.inside + down.count; v++) {
        for (const sample *h = across.inside; h < across.inside + across.count; h++) {
            scalar value = -0.0F;
            for (int corner = 0; corner < 4; corner++)
                value =
                    fma(v->weights[corner / 2] * h->weights[corner % 2],
                        b->x[v->pixels[corner / 2] * b->pixels[1] + h->pixels[corner % 2]], value);
            total += value;
        }
    }
    return total;
}

static void add_gradient(const bin *b, samples down, samples across, scalar count, scalar dy) {
    for (int64_t row = 0; row < b->pixels[0]; row++) {
        scalar weight = 0;
        for (const sample *v = down.inside; v < down.inside + down.count; v++)
            weight += v->pixels[0] == row ? v->weights[0] : v->pixels[1] == row ? v->weights[1] : 0;
        for (int64_t tap = 0; tap < 2 * across.count && weight != 0; tap++) {
            const sample *h = &across.inside[tap / 2];
            scalar *dx = b->dx + row * b->pixels[1] + h->pixels[tap % 2];
            *dx = stored(fma(weight / count * h->weights[tap % 2], dy, *dx));
        }
    }
}

static scalar aligned_bin(const sb_problem *p, const bin *b, int64_t at) {
    const samples down = samples_of(b, 0, p->spec->option);
    const samples across = samples_of(b, 1, p->spec->option);
    const scalar count = fmax((scalar)(down.count_of_all * across.count_of_all), (scalar)1);
    const scalar y = stored(sum_of_samples(b, down, across) / count);
    add_gradient(b, down, across, count, floats(p, DY)[at]);
    free(down.inside);
    free(across.inside);
    return y;
}

static scalar pooled_bin(const sb_problem *p, const bin *b, int64_t at) {
    int64_t first[2], end[2], best = -1;
    for (int axis = 0; axis < 2; axis++) {
        const scalar start = round(b->low[axis]);
        // The size is a float32 in every build, since a floor and a ceiling depend on its rounding.
        const float size =
            (float)fmax(round(b->high[axis]) - start + 1, (scalar)1) / (float)b->bins[axis];
        first[axis] = (int64_t)fmax(start + floor((float)b->index[axis] * size), (scalar)0);
        end[axis] = (int64_t)fmin(start + ceil((float)(b->index[axis] + 1) * size),
                                  (scalar)b->pixels[axis]);
    }
    scalar y = first[0] < end[0] && first[1] < end[1] ? -0x1.fffffep127F : 0;
    for (int64_t row = first[0]; row < end[0]; row++) {
        for (int64_t i = row * b->pixels[1] + first[1]; i < row * b->pixels[1] + end[1]; i++) {
            best = b->x[i] > y ? i : best;
            y = b->x[i] > y ? b->x[i] : y;
        }
    }
    set_integer(p, INDICES, at, best);
    if (best >= 0)
        b->dx[best] = stored(b->dx[best] + floats(p, DY)[at]);
    return y;
}

static void reference_regions(sb_problem *p) {
    const bool pools = p->spec->op->variant == POOL;
    memset(floats(p, DX), 0, (size_t)p->operands[DX].count * sizeof(scalar));
    for (int64_t at = 0; at < p->operands[Y].count; at++) {
        const bin b = bin_of(p, at);
        if (pools)
            set_integer(p, INDICES, at, -1);
        floats(p, Y)[at] = b.is_valid ? (pools ? pooled_bin : aligned_bin)(p, &b, at) : (scalar)NAN;
    }
}

static const sb_case_op nms = {"nms", describe_nms, run_nms, reference_nms};
static const sb_case_op align = {"roi_align", describe_regions, run_regions, reference_regions,
                                 ALIGN};
static const sb_case_op pool = {"roi_pool", describe_regions, run_regions, reference_regions, POOL};
static const sb_case cases[] = {
    {&nms, {0}, 4},
    {&nms, {37}, 0},
    {&nms, {21}, -1, SB_SPECIAL},
    {&nms, {90}, 2, SB_SPECIAL},
    {&nms, {300}, 2, SB_TIES},
    {&nms, {777}, 1, SB_LARGE},
    {&align, {5, 3, 6, 7, 2, 3}, 2},
    {&align, {6, 19, 5, 4, 3, 2}, ALIGNED},
    {&align, {9, 2, 4, 5, 2, 2}, 3 | ALIGNED},
    {&align, {24, 2, 7, 9, 2, 1}, 0, SB_SPECIAL},
    {&align, {1, 9, 12, 11, 1, 2}, 0},
    {&align, {4, 1, 40, 45, 1, 2}, 0},
    {&align, {0, 2, 3, 3, 2, 2}, 2},
    {&align, {40, 35, 9, 20, 4, 4}, ALIGNED, SB_LARGE},
    {&pool, {6, 19, 5, 7, 3, 2}},
    {&pool, {9, 3, 6, 5, 2, 4}, 0, SB_TIES},
    {&pool, {24, 2, 7, 9, 2, 3}, 0, SB_SPECIAL},
    {&pool, {1, 9, 12, 11, 1, 2}},
};
FAMILY(detection, cases);
