// Bins and densities of histograms. The sizes are the numbers of elements and of bins.
#include "conformance/reference.h"

enum { X, BINS, COUNTS, EDGES, DENSITY };
#define LOW (-2.0F)
#define HIGH 3.3F

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size;
    sb_declare_input(p, "x", SB_VALUES_WIDE, 1, size);
    sb_declare(p, "bins", SB_OUTPUT, SB_INT64, 1, size);
    sb_declare_input(p, "counts", SB_VALUES_POSITIVE, 1, size + 1);
    sb_declare_input(p, "edges", SB_VALUES_WIDE, SB_SHAPE(size[1] + 1));
    sb_declare_output(p, "density", 1, size + 1);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    TRY(sb_histogram_bins(context, t[BINS], t[X], LOW, HIGH, p->spec->size[1]));
    return sb_histogram_density(context, t[DENSITY], t[COUNTS], t[EDGES]);
}

// A position is a float even where `scalar` is not, as it decides the bin.
static void reference(sb_problem *p) {
    const int64_t bins = p->spec->size[1];
    for (int64_t i = 0; i < p->spec->size[0]; i++) {
        const float x = (float)floats(p, X)[i], position = (x - LOW) * (float)bins / (HIGH - LOW);
        const bool is_inside = x >= LOW && x <= HIGH;
        set_integer(p, BINS, i, is_inside ? (int64_t)fmin(position, (float)(bins - 1)) : bins);
    }
    const scalar *counts = floats(p, COUNTS), *edges = floats(p, EDGES);
    for (int64_t i = 0; i < bins; i++)
        floats(p, DENSITY)[i] =
            stored(counts[i] / sum_of((line){counts, 1}, bins) / (edges[i + 1] - edges[i]));
}

static const sb_case_op histogram = {"histogram", describe, run, reference};

static const sb_case cases[] = {
    {&histogram, {67, 7}},
    {&histogram, {67, 3}, 0, SB_SPECIAL},
};
FAMILY(histogram, cases);
