// Checks the batches of matrices that the ops of linalg.h take, and makes views of them.
#include "ops/linalg/matrix.h"
#include "ops/compose.h"
#include "ops/index/indices.h"
#include "schedule/layout.h"

enum { MAX_SIDE = 1 << 24 };

sb_matrix sb_check_matrix(sb_call *call, const char *name, sb_tensor x, bool is_square) {
    sb_check_kind(call, name, x, TYPE_KIND_FLOAT, SB_IN);
    sb_check_rank(call, name, x, 2, SB_MAX_RANK);
    if (!sb_call_ok(call))
        return (sb_matrix){.x = {.rank = 2}};
    sb_matrix m = {.x = x, .batch = 1, .rows = x.shape[x.rank - 2], .columns = x.shape[x.rank - 1]};
    m.shorter = sb_smaller(m.rows, m.columns);
    for (int d = 0; d < x.rank - 2; d++)
        m.batch *= x.shape[d];
    sb_require_cause(call, SB_CAUSE_SHAPE, !is_square || m.rows == m.columns,
                     "%s has shape %s, and must be square", name, sb_shape_text(x).text);
    sb_require_cause(call, SB_CAUSE_SHAPE, sb_larger(m.rows, m.columns) <= MAX_SIDE,
                     "%s has shape %s, and a side may have at most 2^24 elements", name,
                     sb_shape_text(x).text);
    return m;
}

sb_tensor sb_batched_shape(const sb_matrix *m, int rank, const int64_t *sizes) {
    sb_tensor like = m->x;
    like.rank += rank - 2;
    for (int d = 0; d < rank; d++)
        like.shape[m->x.rank - 2 + d] = sizes[d];
    return like;
}

void sb_check_float_batch(sb_call *call, const char *name, sb_tensor x, int flags,
                          const sb_matrix *m, int rank, const int64_t *sizes) {
    const sb_tensor like = sb_batched_shape(m, rank, sizes);
    sb_check_any_float(call, name, x, flags, like.rank, like.shape);
}

void sb_check_index_batch(sb_call *call, const char *name, sb_tensor x, int flags,
                          const sb_matrix *m, int rank, const int64_t *sizes) {
    const sb_tensor like = sb_batched_shape(m, rank, sizes);
    sb_check_indices(call, name, x, flags);
    sb_check_shape(call, name, x, like.rank, like.shape);
}

sb_tensor sb_transposed(sb_tensor x) {
    return sb_is_present(x) ? sb_transpose(x, -1, -2) : x;
}

sb_tensor sb_diagonal_of(sb_tensor x) {
    if (x.rank < 2)
        return x; // Only an invalid view has such a rank.
    const int last = x.rank - 1;
    x.shape[last - 1] = sb_smaller(x.shape[last - 1], x.shape[last]);
    x.strides[last - 1] += x.strides[last];
    return sb_strided(x, 0, last, x.shape, x.strides);
}
