// Distances between the rows of a[batch, m, width] and those of b[batch, n, width].
#include "ops/compose.h"
#include "ops/reduce/statistics.h"
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"

#include <math.h>
#include <samebits/statistics.h>

typedef struct row_sets {
    sb_tensor a, b; // in the working type
    int64_t batch, m, n, width;
} row_sets;

static row_sets check_rows(sb_call *call, sb_dtype type, sb_tensor a, sb_tensor b, double p) {
    row_sets s = {.batch = a.shape[0], .m = a.shape[1], .n = b.shape[1], .width = a.shape[2]};
    sb_check_any_float(call, "a", a, SB_IN, 3, a.shape);
    sb_check_any_float(call, "b", b, SB_IN, SB_SHAPE(s.batch, s.n, s.width));
    sb_require(call, p >= 0, "p is %g, and must not be negative", p);
    if (sb_call_ok(call)) {
        s.a = sb_as_type(call, a, type);
        s.b = sb_as_type(call, b, type);
    }
    return s;
}

// Returns the number of rows of a whose differences are held at a time.
static int64_t rows_per_part(const sb_call *call, const row_sets *s) {
    return sb_larger(sb_part_elements(call) / sb_larger(sb_element_count(s->b), 1), 1);
}

// Returns a - b for `count` rows of a, as [batch, count, n, width].
static sb_tensor differences(sb_call *call, const row_sets *s, int64_t first, int64_t count) {
    return sb_binary(call, sb_subtract, sb_insert_axis(sb_slice(s->a, 1, first, count), 2),
                     sb_insert_axis(s->b, 1));
}

sb_status sb_distances(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b, double p) {
    sb_call call = sb_call_begin(context, "sb_distances");
    const row_sets s = check_rows(&call, sb_working_type(y), a, b, p);
    sb_check_any_float(&call, "y", y, SB_OUT, SB_SHAPE(s.batch, s.m, s.n));
    // Rows without elements have no largest difference, and their distance is 0 for any p.
    p = s.width == 0 ? 1 : p;
    for (int64_t first = 0, count = 0; sb_call_ok(&call) && first < s.m; first += count) {
        const uint64_t mark = sb_scratch_mark(&call);
        count = sb_smaller(rows_per_part(&call, &s), s.m - first);
        sb_store(&call, sb_insert_axis(sb_slice(y, 1, first, count), 3),
                 sb_p_norms(&call, differences(&call, &s, first, count), 3, p));
        sb_scratch_release(&call, mark);
    }
    return sb_call_end(&call);
}

// Returns the derivative of each distance with respect to each of its differences.
static sb_tensor slopes(sb_call *call, sb_tensor diffs, sb_tensor distances, double p) {
    const sb_tensor magnitudes = sb_unary(call, sb_abs, diffs), signs = sb_signs(call, diffs);
    if (isinf(p))
        return sb_chosen_or(call, sb_compared(call, sb_equal, magnitudes, distances), signs, 0);
    SB_STEP(call, sb_divide, magnitudes, magnitudes, distances);
    if (p != 2)
        SB_STEP(call, sb_pow, magnitudes, magnitudes,
                sb_with_number(call, sb_subtract, sb_number(call, diffs.dtype, p), 1));
    SB_STEP(call, sb_multiply, magnitudes, magnitudes, signs);
    return sb_chosen_or(call, sb_compared_with(call, sb_not_equal, diffs, 0), magnitudes, 0);
}

sb_status sb_distances_backward(sb_context *context, sb_tensor da, sb_tensor dy, sb_tensor y,
                                sb_tensor a, sb_tensor b, double p) {
    sb_call call = sb_call_begin(context, "sb_distances_backward");
    const sb_dtype type = sb_working_type(da);
    const row_sets s = check_rows(&call, type, a, b, p);
    sb_check_any_float(&call, "dy", dy, SB_IN, SB_SHAPE(s.batch, s.m, s.n));
    sb_check_any_float(&call, "y", y, SB_IN, 3, dy.shape);
    sb_check_any_float(&call, "da", da, SB_OUT, 3, a.shape);
    if (sb_is_zero_double(p)) {
        sb_run_fill(&call, da, 0);
        return sb_call_end(&call);
    }
    dy = sb_insert_axis(dy, 3);
    y = sb_insert_axis(y, 3);
    for (int64_t first = 0, count = 0; sb_call_ok(&call) && first < s.m; first += count) {
        const uint64_t mark = sb_scratch_mark(&call);
        count = sb_smaller(rows_per_part(&call, &s), s.m - first);
        const sb_tensor diffs = differences(&call, &s, first, count);
        const sb_tensor terms =
            slopes(&call, diffs, sb_as_type(&call, sb_slice(y, 1, first, count), type), p);
        SB_STEP(&call, sb_multiply, terms, terms,
                sb_as_type(&call, sb_slice(dy, 1, first, count), type));
        sb_store(&call, sb_insert_axis(sb_slice(da, 1, first, count), 2),
                 sb_reduced(&call, sb_sum, terms, 2));
        sb_scratch_release(&call, mark);
    }
    return sb_call_end(&call);
}

// Returns x * factor with two more columns. The one numbered `norm_column` has the squared length
// of the row, and the other a 1. A matmul of two such matrices gives |a|^2 - 2 a.b + |b|^2.
static sb_tensor extended(sb_call *call, sb_tensor x, double factor, int64_t norm_column) {
    const int64_t width = x.shape[2];
    const sb_tensor y = sb_scratch(call, x.dtype, SB_SHAPE(x.shape[0], x.shape[1], width + 2));
    SB_STEP(call, sb_multiply, sb_slice(y, 2, 0, width), x, sb_number(call, x.dtype, factor));
    SB_STEP(call, sb_fill_float64, sb_slice(y, 2, width, 2), 1);
    SB_STEP(call, sb_dot, sb_select(y, 2, width + norm_column), x, x, 2);
    return y;
}

sb_status sb_distances_by_product(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b) {
    sb_call call = sb_call_begin(context, "sb_distances_by_product");
    const row_sets s = check_rows(&call, sb_working_type(y), a, b, 2);
    sb_check_any_float(&call, "y", y, SB_OUT, SB_SHAPE(s.batch, s.m, s.n));
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor left = extended(&call, s.a, -2, 0), right = extended(&call, s.b, 1, 1);
    const sb_tensor squares = sb_matrix_product(&call, left, sb_transpose(right, 1, 2));
    SB_STEP(&call, sb_maximum, squares, squares, sb_number(&call, squares.dtype, 0));
    SB_STEP(&call, sb_sqrt, y, squares);
    return sb_call_end(&call);
}
