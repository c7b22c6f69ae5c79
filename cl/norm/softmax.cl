// Softmax, log-softmax and logsumexp of x[outer, n, inner] along n. A team or a work-item holds a
// row, as lib/rows.h describes. The MAP functions are steps for rows that are too long for that.
// y may be x, and dx may be dy.
#include "../args/softmax.h"
#include "../lib/elementary.h"
#include "../lib/map.h"

#if defined(ROW_LAYOUT) || defined(ROW_VEC4S)
#include "softmax.h"

KERNEL softmax_rows(softmax_args args, TENSOR(y_element, y), TENSOR(const x_element, x)) {
    held h;
    FOR_EACH_TEAM_ROW (row) {
        softmax_row s = {.x = DATA(x), .y = DATA(y)};
        find_maximum_and_total(&s, &h, &h, row, (vi32)(ORDER_NONE));
        vreal inverse = inverse_total(&s);
        FOR_EACH_PART (row) {
            hold_terms(&h, &s, row);
            FOR_EACH_SLOT (k, row)
                SET_RESULT(DATA(y), h, row, k, v_mul(h.slot[k], inverse));
            RELEASE(DATA(y), h, row);
        }
    }
}

KERNEL log_softmax_rows(softmax_args args, TENSOR(y_element, y), TENSOR(const x_element, x)) {
    held x, terms;
    FOR_EACH_TEAM_ROW (row) {
        softmax_row s = {.x = DATA(x), .y = DATA(y)};
        find_maximum_and_total(&s, &terms, &x, row, (vi32)(ORDER_NONE));
        vreal log_total = v_log(s.total);
        FOR_EACH_PART (row) {
            if (is_long(row))
                HOLD(x, DATA(x), row);
            FOR_EACH_SLOT (k, row)
                SET_RESULT(DATA(y), x, row, k, v_sub(v_sub(x.slot[k], s.maximum), log_total));
            RELEASE(DATA(y), x, row);
        }
    }
}

// y has one element for each row.
KERNEL logsumexp_rows(softmax_args args, TENSOR(y_element, y), TENSOR(const x_element, x)) {
    held h;
    FOR_EACH_TEAM_ROW (row) {
        softmax_row s = {.x = DATA(x), .y = DATA(y)};
        find_maximum_and_total(&s, &h, &h, row, (vi32)(ORDER_NONE));
        const vi32 is_finite = v_magnitude(s.maximum) < (i32)INFINITY_BITS;
        store_row_values(
            DATA(y), row,
            v_canonical(v_select(is_finite, v_add(v_log(s.total), s.maximum), s.maximum)));
    }
}

// The variant's LOGARITHM is 1 for the gradient of log-softmax, and 0 for that of softmax.
KERNEL softmax_rows_backward(softmax_backward_args args, TENSOR(dx_element, dx),
                             TENSOR(const dy_element, dy), TENSOR(const y_element, y)) {
    held dy, y;
    FOR_EACH_TEAM_ROW (row) {
        row_sum sum;
        begin_sum(&sum);
        FOR_EACH_PART (row) {
            HOLD(dy, DATA(dy), row);
            if (!LOGARITHM)
                HOLD(y, DATA(y), row);
            add_terms(&sum, row, &dy, &y, !LOGARITHM);
        }
        vreal total = end_sum(&sum);
        FOR_EACH_PART (row) {
            if (is_long(row))
                HOLD(dy, DATA(dy), row);
            if (is_long(row) || LOGARITHM)
                HOLD(y, DATA(y), row);
            FOR_EACH_SLOT (k, row) {
                PREFETCH_SLOT(DATA(dy), row, k);
                PREFETCH_SLOT(DATA(y), row, k);
                PREFETCH_SLOT(DATA(dx), row, k);
                SET_RESULT(DATA(dx), dy, row, k,
                           LOGARITHM ? v_fma(v_negate(v_exp(y.slot[k])), total, dy.slot[k])
                                     : v_mul(y.slot[k], v_sub(dy.slot[k], total)));
            }
            RELEASE(DATA(dx), dy, row);
        }
    }
}
#endif

// row_dot is the dot product of a row's dy and y.
MAP map_softmax_backward(span dx, span dy, span y, span row_dot) {
    put(dx, v_mul(get(y), v_sub(get(dy), get(row_dot))));
}

// row_sum is the sum of a row's dy.
MAP map_log_softmax_backward(span dx, span dy, span y, span row_sum) {
    put(dx, v_fma(v_negate(v_exp(get(y))), get(row_sum), get(dy)));
}
