// Distances between the rows of a[batch, m, width] and b[batch, n, width]. The sizes are batch, m,
// n and width. The option picks p.
#include "conformance/reference.h"

enum { A, B, Y, DY, DA };
enum { BY_DIFFERENCES, BY_PRODUCT };
static const double orders[] = {3, 2, 1, 0, HUGE_VAL};

static void describe(sb_problem *p) {
    const int64_t *size = p->spec->size;
    sb_declare_input(p, "a", SB_VALUES_SMALL, SB_SHAPE(size[0], size[1], size[3]));
    sb_declare_input(p, "b", SB_VALUES_SMALL, SB_SHAPE(size[0], size[2], size[3]));
    sb_declare_output(p, "y", 3, size);
    if (p->spec->op->variant == BY_DIFFERENCES) {
        sb_declare_gradient(p, "dy", &p->operands[Y]);
        sb_declare_gradient(p, "da", &p->operands[A]);
    }
}

static sb_status run(sb_context *context, const sb_tensor *t, const sb_problem *p) {
    const double order = orders[p->spec->option];
    if (p->spec->op->variant == BY_PRODUCT)
        return sb_distances_by_product(context, t[Y], t[A], t[B]);
    TRY(sb_distances(context, t[Y], t[A], t[B], order));
    return sb_distances_backward(context, t[DA], t[DY], t[Y], t[A], t[B], order);
}

static scalar slope(scalar d, scalar distance, double order) {
    if (isinf(order))
        return fabs(d) == distance ? sign_of(d) : 0;
    const scalar share = fabs(d) / distance;
    return d == 0 ? 0 : (order == 2 ? share : pow_of(share, (scalar)order - 1)) * sign_of(d);
}

static void reference(sb_problem *p) {
    const int64_t m = p->spec->size[1], n = p->spec->size[2], width = p->spec->size[3];
    const double order = orders[p->spec->option];
    scalar *terms = working(n * width, sizeof *terms);
    for (int64_t row = 0; row < p->spec->size[0] * m; row++) {
        for (int64_t j = 0; j < n; j++) {
            const scalar *a = floats(p, A) + row * width,
                         *b = floats(p, B) + (row / m * n + j) * width;
            scalar *d = terms + j * width;
            for (int64_t k = 0; k < width; k++)
                d[k] = a[k] - b[k];
            const scalar distance = p_norm_of((line){d, 1}, width, order);
            floats(p, Y)[row * n + j] = stored(distance);
            for (int64_t k = 0; k < width; k++)
                d[k] = slope(d[k], distance, order) * floats(p, DY)[row * n + j];
        }
        for (int64_t k = 0; k < width; k++)
            floats(p, DA)[row * width + k] =
                order == 0 ? 0 : stored(sum_of((line){terms + k, width}, n));
    }
    free(terms);
}

static void matmul_reference(sb_problem *p) {
    const int64_t m = p->spec->size[1], n = p->spec->size[2], width = p->spec->size[3];
    scalar *left = working(2 * (width + 2), sizeof *left), *right = left + width + 2;
    for (int64_t at = 0; at < p->operands[Y].count; at++) {
        const line a = {floats(p, A) + at / n * width, 1};
        const line b = {floats(p, B) + (at / n / m * n + at % n) * width, 1};
        for (int64_t k = 0; k < width; k++) {
            left[k] = a.first[k] * -2;
            right[k] = b.first[k];
        }
        left[width] = pairwise(a, a, 0, width);
        right[width + 1] = pairwise(b, b, 0, width);
        left[width + 1] = right[width] = 1;
        const scalar square = matmul_element((line){left, 1}, (line){right, 1}, width + 2);
        floats(p, Y)[at] = square <= 0 ? 0 : stored(sqrt(square));
    }
    free(left);
}

static const sb_case_op distances = {"distances", describe, run, reference, BY_DIFFERENCES};
static const sb_case_op by_product = {"distances_by_product", describe, run, matmul_reference,
                                      BY_PRODUCT};

static const sb_case cases[] = {
    {&distances, {2, 3, 4, 5}},
    {&distances, {1, 3, 2, 9}, 1},
    {&distances, {1, 5, 3, 3}, 2, SB_SPECIAL},
    {&distances, {1, 2, 2, 5}, 3, SB_TIES},
    {&distances, {1, 4, 3, 3}, 4, SB_TIES},
    {&distances, {1, 9, 3000, 19}, 1, SB_LARGE},
    {&by_product, {2, 3, 4, 9}},
    {&by_product, {1, 5, 4, 2}, 0, SB_SPECIAL},
};
FAMILY(distances, cases);
