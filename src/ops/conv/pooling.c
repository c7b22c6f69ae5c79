// Max and average pooling along one, two or three axes.
//
// All the ops share one check and one geometry. Those for three axes have kernels of their own, as
// they take more kinds of window, and add up an average in another order: see
// docs/reference/numerics.md.
#include "schedule/conv/pooling.h"
#include "ops/compose.h"
#include "ops/conv/geometry.h"
#include "ops/conv/pooling.h"
#include "ops/index/indexing.h"
#include "ops/index/indices.h"
#include "schedule/elementwise/copy.h"
#include "schedule/layout.h"

#include <inttypes.h>

// The flags of an op. Without any, it is the forward pass of an average along one or two axes.
enum { POOL_MAX = 1, POOL_BACKWARD = 2, POOL_3D = 4 };

// In a backward pass, x and y are the gradients.
typedef struct pooling {
    int flags;
    sb_tensor x, y, indices;
} pooling;

// The kernels count in 32 bits. `reach` is the size of a window with its dilation.
typedef struct pool_limits {
    int64_t reach, stride, min_outputs, plane;
    const char *text; // the limit of a plane, for messages
} pool_limits;

static const pool_limits limits_2d = {
    .reach = INT16_MAX, .stride = INT32_MAX, .plane = INT32_MAX, .text = "2^31 - 1"};
static const pool_limits limits_3d = {
    .reach = 1 << 20, .stride = 1 << 20, .min_outputs = 1, .plane = 1 << 30, .text = "2^30"};

// Checks the windows. Returns the shape that y must have.
static sb_tensor check_geometry(sb_call *call, const pooling *p, const sb_geometry *g,
                                const pool_limits *limits) {
    sb_tensor expected = g->output;
    for (int d = 0; d < p->x.rank - 2; d++) {
        const int64_t reach = g->dilation[d] * (g->window[d] - 1) + 1;
        sb_require(call,
                   g->window[d] > 0 && g->stride[d] > 0 && g->dilation[d] > 0 &&
                       g->stride[d] <= limits->stride &&
                       sb_larger(reach, g->dilation[d]) <= limits->reach && g->padding[d] >= 0 &&
                       g->padding[d] <= reach / 2,
                   "the window, with its dilation, must be from 1 to %" PRId64
                   ", the stride from 0 to %" PRId64 ", and the padding from 0 to half the window",
                   limits->reach, limits->stride);
        sb_require(call, g->dilation[d] == 1 || (p->flags & POOL_MAX),
                   "an average has no dilation");
        if (!sb_call_ok(call))
            break;
        // Along three axes, y may count a last window that is cut short (PyTorch's ceil_mode).
        if ((p->flags & POOL_3D) && p->y.shape[2 + d] > expected.shape[2 + d])
            expected.shape[2 + d] += sb_has_short_window(g, d, p->x.shape[2 + d]);
        sb_require_cause(call, SB_CAUSE_SHAPE, expected.shape[2 + d] > 0,
                         "a window of %" PRId64 " does not fit into %s", reach,
                         sb_shape_text(p->x).text);
    }
    sb_require(call, g->window[0] * g->window[1] * g->window[2] <= 1 << 30,
               "a window must have at most 2^30 elements");
    return expected;
}

// Checks an op, and returns its kernel's arguments without the tensors. Without windows, pooling is
// adaptive: the shape of y decides.
static pool_args check_pooling(sb_call *call, const pooling *p, const sb_windows *windows) {
    const bool backward = p->flags & POOL_BACKWARD, is_3d = p->flags & POOL_3D;
    const pool_limits *limits = is_3d ? &limits_3d : &limits_2d;
    const char *x_name = backward ? "dx" : "x", *y_name = backward ? "dy" : "y";
    const int y_flags = backward ? SB_IN : SB_OUT;
    // Traces list outputs in the order of their checks, and the two forms differ in that.
    if (is_3d && (p->flags & POOL_MAX))
        sb_check_indices(call, "places", p->indices, y_flags);
    sb_check(call, x_name, p->x, sb_working_type(p->x), backward ? SB_OUT : SB_IN);
    sb_check(call, y_name, p->y, sb_working_type(p->x), y_flags);
    if (!is_3d && (p->flags & POOL_MAX))
        sb_check_indices(call, "places", p->indices, y_flags);
    sb_check_rank(call, x_name, p->x, is_3d ? 5 : 3, is_3d ? 5 : 4);
    sb_check_rank(call, y_name, p->y, p->x.rank, p->x.rank);
    sb_require_cause(call, SB_CAUSE_SHAPE,
                     sb_plane_size(p->x) > 0 && sb_plane_size(p->y) >= limits->min_outputs &&
                         sb_larger(sb_plane_size(p->x), sb_plane_size(p->y)) <= limits->plane,
                     "%s %s and %s %s must have from 1 to %s elements in a channel", x_name,
                     sb_shape_text(p->x).text, y_name, sb_shape_text(p->y).text, limits->text);
    if (!sb_call_ok(call) || (windows && !sb_check_windows(call, windows)))
        return (pool_args){0};
    const sb_geometry g = sb_geometry_of(p->x, SB_NONE, windows ? windows : &(sb_windows){0});
    sb_tensor expected = windows ? check_geometry(call, p, &g, limits) : p->y;
    memcpy(expected.shape, p->x.shape, 2 * sizeof *expected.shape);
    sb_check_shape(call, y_name, p->y, expected.rank, expected.shape);
    sb_check_shape(call, "places", p->indices, expected.rank, expected.shape);

    pool_args args = {.divisor = windows ? windows->divisor : 0};
    pool_axis *axes[] = {&args.deep, &args.down, &args.across};
    const int first = is_3d ? 0 : 1;
    for (int d = 0; first + d < 3; d++)
        *axes[first + d] =
            (pool_axis){.inputs = 2 + d < p->x.rank ? (int32_t)p->x.shape[2 + d] : 1,
                        .outputs = 2 + d < p->y.rank ? (int32_t)p->y.shape[2 + d] : 1,
                        .window = (int32_t)g.window[d],
                        .stride = (int32_t)g.stride[d],
                        .padding = (int32_t)g.padding[d],
                        .dilation = (int32_t)g.dilation[d],
                        .counts_padding = windows && !windows->exclude_padding};
    return args;
}

static void run_kernel(sb_call *call, pooling p, pool_args args) {
    const bool backward = p.flags & POOL_BACKWARD;
    const sb_tensor output = backward ? p.x : p.y, to = sb_dense_output(call, output);
    const sb_tensor from = sb_dense_input(call, backward ? p.y : p.x);
    const sb_tensor indices =
        (backward ? sb_unchecked_indices_input : sb_indices_output)(call, p.indices);
    args.to.tensor = &to;
    args.from.tensor = &from;
    args.indices.tensor = &indices;
    const int64_t planes = p.x.shape[0] * p.x.shape[1];
    if (p.flags & POOL_3D)
        (backward ? sb_run_average_pool_3d_backward : sb_run_pooling_3d)(call, args, planes);
    else
        (backward ? sb_run_pooling_backward : sb_run_pooling)(call, args, planes);
    sb_commit_output(call, output, to);
    if (!backward)
        sb_commit_output(call, p.indices, indices);
}

static sb_tensor as_planes(sb_tensor dense) {
    return sb_reshape(dense, SB_SHAPE(dense.shape[0] * dense.shape[1], sb_plane_size(dense)));
}

// This gradient of a maximum needs no windows, and takes any float type that a scatter can add.
static void scatter_to_maxima(sb_call *call, pooling p) {
    const sb_tensor sums = sb_dense_output(call, p.x);
    sb_run_fill(call, sums, 0);
    sb_run_scatter_along(call, as_planes(sums), as_planes(sb_dense_input(call, p.indices)),
                         as_planes(sb_dense_input(call, p.y)), 1, SB_INDEX_ADD);
    sb_commit_output(call, p.x, sums);
}

static sb_status pool(sb_context *context, const char *op, pooling p, const sb_windows *windows) {
    sb_call call = sb_call_begin(context, op);
    const pool_args args = check_pooling(&call, &p, windows);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const bool backward = p.flags & POOL_BACKWARD, is_float64 = p.x.dtype == SB_FLOAT64;
    if (backward && (p.flags & POOL_MAX) && (is_float64 || (p.flags & POOL_3D)))
        scatter_to_maxima(&call, p);
    else if (!is_float64)
        run_kernel(&call, p, args);
    else if (backward)
        sb_run_float64_average_pool_backward(&call, p.x, p.y, &args);
    else
        sb_run_float64_pooling(&call, p.y, p.indices, p.x, &args);
    return sb_call_end(&call);
}

static sb_status pool_2d(sb_context *context, const char *op, pooling p,
                         const sb_pool_options *options) {
    const sb_windows windows = options ? sb_pool_windows(options) : (sb_windows){0};
    return pool(context, op, p, options ? &windows : NULL);
}

sb_status sb_max_pool(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x,
                      const sb_pool_options *options) {
    return pool_2d(context, "sb_max_pool",
                   (pooling){.flags = POOL_MAX, .x = x, .y = y, .indices = places}, options);
}

sb_status sb_max_pool_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor places,
                               const sb_pool_options *options) {
    const pooling p = {.flags = POOL_MAX | POOL_BACKWARD, .x = dx, .y = dy, .indices = places};
    return pool_2d(context, "sb_max_pool_backward", p, options);
}

sb_status sb_average_pool(sb_context *context, sb_tensor y, sb_tensor x,
                          const sb_pool_options *options) {
    return pool_2d(context, "sb_average_pool", (pooling){.x = x, .y = y}, options);
}

sb_status sb_average_pool_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                   const sb_pool_options *options) {
    return pool_2d(context, "sb_average_pool_backward",
                   (pooling){.flags = POOL_BACKWARD, .x = dx, .y = dy}, options);
}

sb_status sb_max_pool_3d(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x,
                         const sb_windows *windows) {
    const pooling p = {.flags = POOL_3D | POOL_MAX, .x = x, .y = y, .indices = places};
    return pool(context, "sb_max_pool_3d", p, windows);
}

sb_status sb_average_pool_3d(sb_context *context, sb_tensor y, sb_tensor x,
                             const sb_windows *windows) {
    return pool(context, "sb_average_pool_3d", (pooling){.flags = POOL_3D, .x = x, .y = y},
                windows);
}

sb_status sb_average_pool_3d_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                      const sb_windows *windows) {
    const pooling p = {.flags = POOL_3D | POOL_BACKWARD, .x = dx, .y = dy};
    return pool(context, "sb_average_pool_3d_backward", p, windows);
}

sb_status sb_max_pool_3d_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                  sb_tensor places) {
    const pooling p = {
        .flags = POOL_3D | POOL_MAX | POOL_BACKWARD, .x = dx, .y = dy, .indices = places};
    return pool(context, "sb_max_pool_3d_backward", p, NULL);
}

sb_status sb_fractional_starts(sb_context *context, sb_tensor starts, sb_tensor shifts,
                               int64_t size, int64_t window) {
    sb_call call = sb_call_begin(context, "sb_fractional_starts");
    sb_check_indices(&call, "starts", starts, SB_OUT);
    sb_check_rank(&call, "starts", starts, 2, 2);
    sb_check_any_float(&call, "shifts", shifts, SB_IN, 1, starts.shape);
    const int64_t count = starts.shape[1];
    sb_require_cause(&call, SB_CAUSE_SHAPE,
                     window >= 1 && window <= size && size <= INT32_MAX &&
                         count - 1 <= size - window,
                     "%" PRId64 " windows of %" PRId64 " do not fit into %" PRId64 " elements",
                     count, window, size);
    if (!sb_call_ok(&call) || count == 0)
        return sb_call_end(&call);
    shifts = sb_insert_axis(sb_as_type(&call, shifts, sb_working_type(shifts)), 1);
    const sb_tensor step =
        sb_with_number(&call, sb_divide, sb_number(&call, shifts.dtype, (double)(size - window)),
                       (double)sb_larger(count - 1, 1));
    const sb_tensor positions =
        sb_binary(&call, sb_add, shifts, sb_sequence(&call, shifts.dtype, 0, count));
    SB_STEP(&call, sb_multiply, positions, positions, step);
    const sb_tensor whole = sb_as_type(&call, positions, starts.dtype);
    SB_STEP(&call, sb_subtract, starts, whole, sb_slice(whole, 1, 0, 1));
    SB_STEP(&call, sb_fill_int64, sb_select(starts, 1, count - 1), size - window);
    return sb_call_end(&call);
}
