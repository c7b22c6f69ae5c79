// The reference of antialiased resizing, and the cases of it and of grid sampling in float32.
#include "conformance/conv/resampling.h"

// Returns the first input that an output reads. Fills in the weights from that input on, with NaN
// for an input that the filter leaves out.
static int64_t filter_of(int option, int64_t inputs, int64_t outputs, int64_t output,
                         scalar *weights) {
    const int64_t ends = (option & ALIGNED) != 0;
    const scalar half = 0.5F,
                 step = outputs > ends ? (scalar)(inputs - ends) / (scalar)(outputs - ends) : 0;
    const scalar stretch = step > 1 ? step : 1, width = (option & MODE) == SB_CUBIC ? 2 : 1,
                 centre = ((scalar)output + half) * step;
    const int64_t first = (int64_t)fmax(floor(centre - stretch * width + half), (scalar)0);
    scalar *terms = working(inputs, sizeof *terms);
    for (int64_t k = 0; k < inputs; k++) {
        const scalar d = fabs(((scalar)(first + k) - centre + half) / stretch);
        const bool counts = first + k < inputs &&
                            (scalar)(first + k) < floor(centre + stretch * width + half) &&
                            d < width;
        terms[k] = !counts ? 0 : width == 2 ? cubic(d, -half) : 1 - d;
        weights[k] = counts ? terms[k] : (scalar)NAN;
    }
    const scalar total = sum_of((line){terms, 1}, inputs);
    for (int64_t k = 0; k < inputs; k++)
        weights[k] /= total;
    free(terms);
    return first;
}

// Returns `from` resized along one axis, and frees it. Changes the shape to that of the result.
static scalar *resized(const sb_problem *p, scalar *from, int64_t *shape, int axis, bool backward) {
    const int64_t inputs = p->operands[X].form.shape[axis],
                  outputs = p->operands[Y].form.shape[axis];
    int64_t outer = 1, inner = 1;
    for (int d = 0; d < p->operands[X].form.rank; d++)
        *(d < axis ? &outer : &inner) *= d == axis ? 1 : shape[d];
    shape[axis] = backward ? inputs : outputs;
    scalar *to = working(outer * shape[axis] * inner, sizeof *to),
           *weights = working(outputs * inputs, sizeof *weights);
    int64_t *firsts = working(outputs, sizeof *firsts);
    for (int64_t o = 0; o < outputs; o++)
        firsts[o] = filter_of(p->spec->option, inputs, outputs, o, weights + o * inputs);
    for (int64_t pair = 0; pair < inputs * outputs; pair++) {
        const int64_t tap = pair / outputs, o = pair % outputs;
        const scalar weight = weights[o * inputs + tap];
        for (int64_t i = 0; i < outer * inner && !isnan(weight); i++) {
            const int64_t x = (i / inner * inputs + firsts[o] + tap) * inner + i % inner,
                          y = (i / inner * outputs + o) * inner + i % inner;
            if (backward)
                to[x] = stored(to[x] + from[y] * weight);
            else
                to[y] = stored(fma(weight, from[x], to[y]));
        }
    }
    free(from);
    free(weights);
    free(firsts);
    return to;
}

static void reference_resizing(sb_problem *p) {
    for (int backward = 0; backward < 2; backward++) {
        const sb_array *from = &p->operands[backward ? DY : X],
                       *to = &p->operands[backward ? DX : Y];
        sb_tensor form = from->form;
        scalar *x =
            memcpy(working(from->count, sizeof *x), from->data, (size_t)from->count * sizeof *x);
        for (int i = 2; i < form.rank; i++)
            x = resized(p, x, form.shape, backward ? i : form.rank + 1 - i, backward);
        memcpy(to->data, x, (size_t)to->count * sizeof *x);
        free(x);
    }
}

static const sb_case_op sampling = {"grid_sample", describe, run, reference_sampling, GRID_SAMPLE};
static const sb_case_op antialias = {"antialias", describe, run, reference_resizing, ANTIALIAS};
static const sb_case cases[] = {
    {&sampling, {2, 2, 3, 4, 2, 9}, SB_LINEAR},
    {&sampling, {1, 2, 3, 4, 2, 9}, SB_LINEAR | REFLECTION, SB_SPECIAL},
    {&sampling, {1, 1, 2, 3, 2, 3}, SB_LINEAR | BORDER | ALIGNED | DEEP},
    {&sampling, {1, 2, 4, 5, 2, 5}, SB_NEAREST | REFLECTION | ALIGNED},
    {&sampling, {1, 1, 4, 5, 1, 9}, SB_CUBIC | REFLECTION},
    {&sampling, {1, 1, 1, 3, 1, 5}, SB_CUBIC, SB_TIES},
    {&sampling, {1, 1, 2, 3, 1, 2}, SB_CUBIC | BORDER | DEEP},
    {&antialias, {1, 2, 7, 13, 3, 5}, SB_LINEAR},
    {&antialias, {2, 1, 3, 11, 5, 4}, SB_CUBIC},
    {&antialias, {1, 1, 3, 9, 2, 11}, SB_LINEAR | DEEP, SB_SPECIAL},
};
FAMILY(resampling, cases);
