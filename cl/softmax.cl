// Kernels over the rows of dense [rows, n] matrices.
#include "lib/elementary.h"
#include "lib/grid.h"
#include "lib/team.h"

// Also keeps each row's maximum and its sum of exponentials.
KERNEL softmax_rows(long2 plan, long width, TENSOR(real, y), TENSOR(real, tops),
                    TENSOR(real, totals), TENSOR(const real, x)) {
    TEAM(team, plan);
    FOR_EACH_TEAM_ROW (row, plan) {
        int n = row < plan.s0 ? (int)width : 0;
        global const real *x = DATA(x) + row * width;
        global real *y = DATA(y) + row * width;
        vreal top = v_from_order((vi32)(team_top_order(team, x, n, 0)), 0);
        FOR_EACH_TEAM_SPAN (j, team, n)
            store_span(y + j, n - j, v_exp(v_sub(load_span(x + j, n - j), top)));
        team_sync();
        vreal total = team_sum(team, y, y, TERMS_PLAIN, n);
        team_sync();
        vreal inverse = v_div(V(1.0f), total);
        FOR_EACH_TEAM_SPAN (j, team, n)
            store_result(y + j, n - j, v_mul(load_span(y + j, n - j), inverse));
        team_store(team, DATA(tops) + row, n, top);
        team_store(team, DATA(totals) + row, n, total);
    }
}

// The grid is [rows, n]. overlaps: each row's dot product of y and dy.
KERNEL softmax_gradient(long4 grid, TENSOR(real, dx), TENSOR(const real, dy), TENSOR(const real, y),
                        TENSOR(const real, overlaps)) {
    patch mine = my_patch(grid);
    FOR_EACH_ROW (i, mine) {
        FOR_EACH_SPAN (j, mine) {
            long at = i * grid.s1 + j, count = grid.s1 - j;
            vreal centred = v_sub(load_span(DATA(dy) + at, count), (vreal)(DATA(overlaps)[i]));
            store_result(DATA(dx) + at, count, v_mul(load_span(DATA(y) + at, count), centred));
        }
    }
}

// The grid is [rows, 1]. A label out of range gives NaN.
KERNEL cross_entropy_rows(long4 grid, long width, TENSOR(real, losses), TENSOR(const real, x),
                          TENSOR(const int, labels), TENSOR(const real, tops),
                          TENSOR(const real, totals)) {
    patch mine = my_patch(grid);
    FOR_EACH_ROW (i, mine) {
        int label = DATA(labels)[i];
        vreal logit = label >= 0 && label < width ? (vreal)(DATA(x)[i * width + label]) : V_NAN;
        vreal shifted = v_sub(logit, (vreal)(DATA(tops)[i]));
        store_result(DATA(losses) + i, 1, v_sub(v_log((vreal)(DATA(totals)[i])), shifted));
    }
}

// Turns the probabilities in p, a grid of [rows, n], into the gradient.
KERNEL cross_entropy_gradient(long4 grid, TENSOR(real, p), TENSOR(const int, labels),
                              TENSOR(const real, scale)) {
    patch mine = my_patch(grid);
    FOR_EACH_ROW (i, mine) {
        FOR_EACH_SPAN (j, mine) {
            global real *p = DATA(p) + i * grid.s1 + j;
            vreal target = v_select(LANE_INDEX + (int)j == DATA(labels)[i], V(1.0f), V(0.0f));
            store_result(p, grid.s1 - j,
                         v_mul(v_sub(load_span(p, grid.s1 - j), target), (vreal)(*DATA(scale))));
        }
    }
}
