// The reference of padding. A case's sizes are the planes, and then the inputs along up to three
// axes beyond the least that the layer needs. Its option picks a layer.
#pragma once

#include "conformance/reference.h"

enum { X, Y, DY, DX };

static const struct {
    int64_t least, growth[3]; // the growth is the outputs less the inputs
    sb_padding padding;
} layers[] = {
    {3, {5, 3, 2}, {.before = {2, 1, 1}}},
    {1, {4, -1, 1}, {.repeats_edge = true, .before = {3, -2, 0}}},
    {0, {2, 7, 3}, {.repeats_edge = true, .before = {-1, 4, 2}}},
    {2, {-2, 4, 1}, {.before = {1, 2, 0}}},
};

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size;
    int64_t x[5] = {1, size[0]}, y[5] = {1, size[0]};
    int rank = 2;
    for (; rank < 5 && size[rank - 1] > 0; rank++) {
        x[rank] = size[rank - 1] + layers[p->spec->option].least;
        y[rank] = x[rank] + layers[p->spec->option].growth[rank - 2];
    }
    declare_both_passes(p, SB_VALUES_SMALL, rank, x, y);
    retype_for_family(p);
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    TRY(sb_pad(context, t[Y], t[X], &layers[p->spec->option].padding));
    return sb_pad_backward(context, t[DX], t[DY], &layers[p->spec->option].padding);
}

static int64_t source_of(const sb_problem *p, int axis, int64_t output) {
    const sb_padding *padding = &layers[p->spec->option].padding;
    const int64_t i = output - padding->before[axis - 2],
                  last = p->operands[X].form.shape[axis] - 1;
    return !padding->repeats_edge ? last - llabs(last - llabs(i)) : i < 0 ? 0 : i < last ? i : last;
}

static void reference(sb_problem *p) {
    const int64_t *in = p->operands[X].form.shape, *out = p->operands[Y].form.shape;
    const int last = p->operands[X].form.rank - 1;
    int64_t count = p->operands[Y].count;
    for (int64_t at = 0; at < count; at++) {
        int64_t rest = at, source = 0, inner = 1;
        for (int d = last; d >= 2; rest /= out[d], inner *= in[d--])
            source += source_of(p, d, rest % out[d]) * inner;
        floats(p, Y)[at] = floats(p, X)[rest * inner + source];
    }
    // The gradient undoes one axis at a time, from the last.
    scalar *dy = memcpy(working(count, sizeof *dy), floats(p, DY), (size_t)count * sizeof *dy);
    int64_t inner = 1;
    for (int d = last; d >= 2; inner *= in[d--]) {
        scalar *sums = working(count / out[d] * in[d], sizeof *sums);
        for (int64_t at = 0; at < count; at++) {
            const int64_t row = at / inner, source = source_of(p, d, row % out[d]);
            scalar *sum = &sums[(row / out[d] * in[d] + source) * inner + at % inner];
            *sum = stored(*sum + dy[at]);
        }
        free(dy);
        dy = sums;
        count = count / out[d] * in[d];
    }
    memcpy(floats(p, DX), dy, (size_t)count * sizeof *dy);
    free(dy);
}
