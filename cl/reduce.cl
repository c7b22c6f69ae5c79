// One pass of a reduction of x[outer, n, inner] along n: each aligned chunk, a power of two long,
// becomes one element of y[outer, chunks, inner]. Row kernels take inner = 1.
#include "lib/columns.h"
#include "lib/grid.h"
#include "lib/team.h"

typedef struct {
    long first;
    int start, length;
} row_chunk;

// shape: n, and the length of a chunk.
INLINE row_chunk chunk_at(long index, long chunk_count, long2 shape) {
    index_pair at = split_index(index, blocks_of(shape.s0, shape.s1));
    long start = at.inner * shape.s1;
    row_chunk chunk = {at.outer * shape.s0 + start, (int)start,
                       index < chunk_count ? (int)smaller(shape.s1, shape.s0 - start) : 0};
    return chunk;
}

KERNEL sum_rows(long2 plan, long2 shape, TENSOR(real, y), TENSOR(const real, x)) {
    TEAM(team, plan);
    FOR_EACH_TEAM_ROW (i, plan) {
        row_chunk chunk = chunk_at(i, plan.s0, shape);
        global const real *x = DATA(x) + chunk.first;
        team_store(team, DATA(y) + i, chunk.length,
                   team_sum(team, x, x, TERMS_PLAIN, chunk.length));
    }
}

KERNEL dot_rows(long2 plan, long2 shape, TENSOR(real, y), TENSOR(const real, a),
                TENSOR(const real, b)) {
    TEAM(team, plan);
    FOR_EACH_TEAM_ROW (i, plan) {
        row_chunk chunk = chunk_at(i, plan.s0, shape);
        team_store(team, DATA(y) + i, chunk.length,
                   team_sum(team, DATA(a) + chunk.first, DATA(b) + chunk.first, TERMS_PRODUCTS,
                            chunk.length));
    }
}

// places: where along n each result was found. In later passes x_places holds them for x.
KERNEL extreme_rows(long2 plan, long2 shape, TENSOR(real, y), TENSOR(int, places),
                    TENSOR(const real, x), TENSOR(const int, x_places), int flip) {
    TEAM(team, plan);
    FOR_EACH_TEAM_ROW (i, plan) {
        row_chunk chunk = chunk_at(i, plan.s0, shape);
        global const real *x = DATA(x) + chunk.first;
        int n = chunk.length;
        int top = team_top_order(team, x, n, flip);
        team_store(team, DATA(y) + i, n, v_from_order((vi32)(top), flip));

        vi32 minus_place = (vi32)(ORDER_NONE);
        FOR_EACH_TEAM_SPAN (j, team, PRESENT(places) ? n : 0) {
            vi32 order = v_order(load_padded(x + j, n - j, (vreal)(x[j])), flip);
            minus_place =
                v_larger(minus_place, order == top ? -(LANE_INDEX + j) : (vi32)(ORDER_NONE));
        }
        int found = team_largest(team, minus_place);
        if (PRESENT(places) && team.member == 0 && n > 0)
            DATA(places)
        [i] = PRESENT(x_places) ? DATA(x_places)[chunk.first - found] : chunk.start - found;
    }
}

// The column kernels' grid is [outer * chunks, inner].
INLINE void sum_column_patch(long4 grid, long n, global real *y, global const real *a,
                             global const real *b, bool products) {
    patch mine = my_patch(grid);
    long inner = grid.s1;
    FOR_EACH_ROW (i, mine) {
        row_chunk chunk = chunk_at(i, grid.s0, (long2)(n, COLUMN_CHUNK));
        FOR_EACH_SPAN (j, mine) {
            long at = chunk.first * inner + j;
            store_result(
                y + i * inner + j, inner - j,
                column_chunk_sum(a + at, b + at, products, inner, chunk.length, inner - j));
        }
    }
}

KERNEL sum_columns(long4 grid, long n, TENSOR(real, y), TENSOR(const real, x)) {
    sum_column_patch(grid, n, DATA(y), DATA(x), DATA(x), false);
}

KERNEL dot_columns(long4 grid, long n, TENSOR(real, y), TENSOR(const real, a),
                   TENSOR(const real, b)) {
    sum_column_patch(grid, n, DATA(y), DATA(a), DATA(b), true);
}

KERNEL extreme_columns(long4 grid, long n, TENSOR(real, y), TENSOR(real, places),
                       TENSOR(const real, x), TENSOR(const real, x_places), int flip) {
    patch mine = my_patch(grid);
    long inner = grid.s1;
    FOR_EACH_ROW (i, mine) {
        row_chunk chunk = chunk_at(i, grid.s0, (long2)(n, COLUMN_CHUNK));
        FOR_EACH_SPAN (j, mine) {
            long at = chunk.first * inner + j;
            column_extreme best =
                column_chunk_extreme(DATA(x) + at, DATA(x_places) + at, PRESENT(x_places),
                                     (uint)chunk.start, inner, chunk.length, inner - j, flip);
            store_span(DATA(y) + i * inner + j, inner - j, best.value);
            if (PRESENT(places))
                store_span(DATA(places) + i * inner + j, inner - j, best.place);
        }
    }
}
