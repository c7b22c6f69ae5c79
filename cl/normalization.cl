// Layer and RMS normalisation of dense [rows, n] matrices: a row at a time, and for batch norm and
// rows that are too long for a team, in element-wise parts to which the statistics are broadcast.
#include "lib/map.h"
#include "lib/team.h"

INLINE vreal inverse_deviation(vreal squares, vreal n, vreal epsilon) {
    return v_div(V(1.0f), v_sqrt(v_add(v_div(squares, n), epsilon)));
}

// +0 unless `centred`, so that taking it off changes nothing.
INLINE vreal row_mean(row_team team, global const real *x, int n, real count, int centred) {
    vreal mean = v_div(team_sum(team, x, x, TERMS_PLAIN, n), (vreal)(count));
    team_sync();
    return centred ? mean : V(0.0f);
}

#define FACTOR(name, j, left) (PRESENT(name) ? load_span(DATA(name) + (j), left) : V(1.0f))

// `count` is the width as a float.
KERNEL normalize_rows(long2 plan, long width, real count, real epsilon, int centred,
                      TENSOR(real, y), TENSOR(real, inverses), TENSOR(const real, x),
                      TENSOR(const real, weight), TENSOR(const real, bias)) {
    TEAM(team, plan);
    FOR_EACH_TEAM_ROW (row, plan) {
        int n = row < plan.s0 ? (int)width : 0;
        global const real *x = DATA(x) + row * width;
        global real *y = DATA(y) + row * width;
        vreal mean = row_mean(team, x, n, count, centred);
        WITH_EACH_TEAM_SPAN(j, left, team, n, {
            PREFETCH(y + j + width);
            store_span(y + j, left, v_sub(load_span(x + j, left), mean));
        });
        team_sync();
        vreal inverse = inverse_deviation(team_sum(team, y, y, TERMS_PRODUCTS, n), (vreal)(count),
                                          (vreal)(epsilon));
        team_sync();
        WITH_EACH_TEAM_SPAN(
            j, left, team, n,
            store_result(y + j, left,
                         v_fma(v_mul(load_span(y + j, left), inverse), FACTOR(weight, j, left),
                               PRESENT(bias) ? load_span(DATA(bias) + j, left) : V_MINUS_ZERO)));
        team_store(team, DATA(inverses) + row, n, inverse);
    }
}

// z is the normalised x.
KERNEL normalize_rows_backward(long2 plan, long width, real count, int centred, TENSOR(real, dx),
                               TENSOR(const real, dy), TENSOR(const real, z),
                               TENSOR(const real, inverses), TENSOR(const real, weight)) {
    TEAM(team, plan);
    FOR_EACH_TEAM_ROW (row, plan) {
        int n = row < plan.s0 ? (int)width : 0;
        global const real *z = DATA(z) + row * width;
        global real *g = DATA(dx) + row * width;
        WITH_EACH_TEAM_SPAN(j, left, team, n,
                            store_span(g + j, left,
                                       v_mul(load_span(DATA(dy) + row * width + j, left),
                                             FACTOR(weight, j, left))));
        team_sync();
        vreal overlap = v_div(team_sum(team, g, z, TERMS_PRODUCTS, n), (vreal)(count)),
              mean = row_mean(team, g, n, count, centred);
        WITH_EACH_TEAM_SPAN(j, left, team, n,
                            store_result(g + j, left,
                                         v_mul((vreal)(DATA(inverses)[row]),
                                               v_fma(v_negate(load_span(z + j, left)), overlap,
                                                     v_sub(load_span(g + j, left), mean)))));
    }
}

// a: a row's sum of squares. Scalars: n, epsilon.
MAP(map_inverse_deviation, put(y, inverse_deviation(get(a), SCALAR(0), SCALAR(1))))

// In place on y = g - mean(g). a: the normalised x; b: the row's mean of g * a; c: its inverse
// deviation.
MAP(map_normalization_gradient, put(y, v_mul(get(c), v_fma(v_negate(get(a)), get(b), get(y)))))
