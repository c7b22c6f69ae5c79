// A team reduces one row at a time. Row kernels are written once against these functions:
//   team_sum      the pairwise sum of x[0:n], or of x * y, in every lane of every member
//   team_largest  the largest of the members' lanes
//   team_sync     call between storing to a row and reducing it
// See sb_launch_teams.
#ifndef SB_CL_TEAM_H
#define SB_CL_TEAM_H

#if SB_GPU
#include "../gpu/team.h"
#else
#include "../cpu/team.h"
#endif

#define FOR_EACH_TEAM_SPAN(j, team, n)                                                             \
    for (int j = (team).member * SB_LANES; j < (n); j += TEAM_SIZE(team) * SB_LANES)

// The same, with `statement` compiled apart for whole vectors. It may use `count`, the elements
// from j on.
#define WITH_EACH_TEAM_SPAN(j, count, team, n, statement)                                          \
    do {                                                                                           \
        int j = (team).member * SB_LANES;                                                          \
        for (const int count = SB_LANES; j + count <= (n); j += TEAM_SIZE(team) * SB_LANES) {      \
            statement;                                                                             \
        }                                                                                          \
        const int count = (n)-j;                                                                   \
        if (SB_LANES > 1 && count > 0) {                                                           \
            statement;                                                                             \
        }                                                                                          \
    } while (false)

// The order (see v_order) of the largest element of x[0:n].
INLINE int team_top_order(row_team team, global const real *x, int n, int flip) {
    vi32 top = (vi32)(ORDER_NONE);
    WITH_EACH_TEAM_SPAN(j, count, team, n,
                        top =
                            v_larger(top, v_order(load_padded(x + j, count, (vreal)(x[j])), flip)));
    return team_largest(team, top);
}

// One member stores a row's result. An absent row has n = 0.
INLINE void team_store(row_team team, global real *p, int n, vreal x) {
    if (team.member == 0 && n > 0)
        *p = first_lane(v_canonical(x));
}

#endif
