// The shapes of results. The ops' checks, the tape and the Python package all take them from here.
//
// A shape with a flaw keeps the sizes that could be worked out. The tape creates its output from
// those and calls the op anyway, so that the user gets the op's own message.
#include "ops/conv/geometry.h"

// Returns the rank, the sizes and the flaw of x. A shape that is not valid gives rank 0 and a flaw.
static sb_tensor shape_of(sb_tensor x) {
    const char *error = sb_shape_error(x.rank, x.shape);
    sb_tensor y = {
        .dtype = SB_FLOAT32, .rank = error ? 0 : x.rank, .flaw = x.flaw ? x.flaw : error};
    memcpy(y.shape, x.shape, (size_t)y.rank * sizeof *x.shape);
    return y;
}

// Returns y with its first flaw: one of its own, that of another operand, or the given error.
static sb_tensor checked(sb_tensor y, sb_tensor operand, bool fits, const char *error) {
    if (!y.flaw)
        y.flaw = operand.flaw ? operand.flaw : fits ? sb_shape_error(y.rank, y.shape) : error;
    return y;
}

sb_tensor sb_broadcast_shape(sb_tensor a, sb_tensor b) {
    sb_tensor y = shape_of(a.rank >= b.rank ? a : b);
    const sb_tensor other = shape_of(a.rank >= b.rank ? b : a);
    bool fits = true;
    for (int d = 1; d <= other.rank && d <= y.rank; d++) {
        const int64_t size = other.shape[other.rank - d];
        if (y.shape[y.rank - d] == 1)
            y.shape[y.rank - d] = size;
        fits &= size == 1 || size == y.shape[y.rank - d];
    }
    return checked(y, other, fits, "the shapes do not broadcast");
}

sb_tensor sb_reduction_shape(sb_tensor x, int axis) {
    x = shape_of(x);
    sb_tensor y = {.dtype = SB_FLOAT32};
    for (int d = 0; d < x.rank && axis != SB_ALL_AXES; d++)
        if (d != axis && d - x.rank != axis)
            y.shape[y.rank++] = x.shape[d];
    return checked(y, x, axis == SB_ALL_AXES || y.rank < x.rank, "x lacks the axis");
}

sb_tensor sb_matmul_shape(sb_tensor a, sb_tensor b) {
    a = shape_of(a);
    b = shape_of(b);
    if (a.rank < 2 || b.rank < 2)
        return checked(a.rank >= b.rank ? a : b, a.rank >= b.rank ? b : a, false,
                       "a and b must have rank 2 or more");
    const bool fits = a.shape[a.rank - 1] == b.shape[b.rank - 2];
    // With a size of 1 along k, the rows of a and the columns of b broadcast like the batch.
    a.shape[a.rank - 1] = b.shape[b.rank - 2] = 1;
    return checked(sb_broadcast_shape(a, b), b, fits, "the columns of a are not the rows of b");
}

sb_tensor sb_linear_shape(sb_tensor x, sb_tensor weight) {
    sb_tensor y = shape_of(x);
    weight = shape_of(weight);
    const bool fits = y.rank > 0 && weight.rank == 2 && y.shape[y.rank - 1] == weight.shape[1];
    if (y.rank > 0)
        y.shape[y.rank - 1] = weight.shape[0];
    return checked(y, weight, fits, "the weight must be [outputs, the last size of x]");
}

sb_tensor sb_gather_shape(sb_tensor table, sb_tensor indices) {
    sb_tensor y = shape_of(indices);
    table = shape_of(table);
    const bool fits = table.rank > 0 && y.rank + table.rank - 1 <= SB_MAX_RANK;
    for (int d = 1; d < table.rank && fits; d++)
        y.shape[y.rank++] = table.shape[d];
    return checked(y, table, fits, "the table has rank 0, or the result more than 8 axes");
}

sb_tensor sb_attention_shape(sb_tensor q, sb_tensor v) {
    sb_tensor y = shape_of(q);
    v = shape_of(v);
    const bool fits = y.rank >= 2 && v.rank == y.rank;
    if (fits)
        y.shape[y.rank - 1] = v.shape[v.rank - 1];
    return checked(y, v, fits, "q and v must have the same rank, of 2 or more");
}

sb_tensor sb_seq2col_shape(sb_tensor x, int window) {
    sb_tensor y = shape_of(x);
    const bool fits = y.rank == 2 && window >= 0 && window <= SB_MAX_WINDOW;
    y.shape[1] *= fits ? 2 * window + 1 : 1;
    return checked(y, x, fits, "x must have rank 2, and the window be from 0 to SB_MAX_WINDOW");
}

sb_rnn_states sb_rnn_state_shapes(sb_tensor x, sb_tensor hidden_weight) {
    const sb_tensor weight = shape_of(hidden_weight);
    sb_tensor state = shape_of(x);
    const bool fits = state.rank == 3 && weight.rank == 2;
    const char *error = "x must have rank 3, and the hidden weight rank 2";
    state.rank = 3;
    state.shape[2] = weight.shape[1];
    sb_tensor gates = state;
    gates.shape[2] *= 4;
    state.shape[0]++;
    state = checked(state, weight, fits, error);
    return (sb_rnn_states){
        .hidden = state, .cell = state, .gates = checked(gates, weight, fits, error)};
}

// The weight is absent for pooling.
static sb_tensor windowed_shape(sb_tensor x, sb_tensor weight, sb_windows windows) {
    const sb_tensor y = sb_geometry_of(shape_of(x), weight, &windows).output;
    const bool has_rank =
        (y.rank == 3 || y.rank == 4) && (!sb_is_present(weight) || weight.rank == y.rank);
    return checked(y, weight, has_rank && y.shape[2] > 0 && y.shape[y.rank - 1] > 0,
                   has_rank ? "a window does not fit into x"
                            : "x must have rank 3 or 4, and a weight the same rank");
}

sb_tensor sb_convolution_shape(sb_tensor x, sb_tensor weight,
                               const sb_convolution_options *options) {
    return windowed_shape(x, shape_of(weight), sb_convolution_windows(options));
}

sb_tensor sb_pool_shape(sb_tensor x, const sb_pool_options *options) {
    return options ? windowed_shape(x, SB_NONE, sb_pool_windows(options))
                   : checked(shape_of(x), x, false, "the options are NULL");
}

sb_tensor sb_pool_3d_shape(sb_tensor x, const sb_windows *windows, bool rounds_up) {
    x = shape_of(x);
    if (x.rank != 5 || !windows || windows->size != sizeof *windows)
        return checked(x, x, false, "x must have rank 5, and the windows their own size");
    const sb_geometry g = sb_geometry_of(x, SB_NONE, windows);
    sb_tensor y = g.output;
    bool fits = true;
    for (int d = 0; d < SB_MAX_SPATIAL_AXES; d++) {
        y.shape[2 + d] += rounds_up && sb_has_short_window(&g, d, x.shape[2 + d]);
        fits &= y.shape[2 + d] > 0;
    }
    return checked(y, x, fits, "a window does not fit into x");
}
