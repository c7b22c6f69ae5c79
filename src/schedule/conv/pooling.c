// Pooling: cl/conv/pooling.cl.
#include "schedule/conv/pooling.h"
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"

enum { SMALL_WINDOW = 16 };

// An upper bound on the inputs in a window, or backward on the windows over an input.
static int64_t reach(const pool_axis *axis, bool backward) {
    if (axis->window > 0)
        return backward ? sb_blocks_of(axis->window, axis->stride) : axis->window;
    return 1 + (backward ? sb_blocks_of(axis->outputs, sb_larger(axis->inputs, 1))
                         : sb_blocks_of(axis->inputs, sb_larger(axis->outputs, 1)));
}

// Whether each input lies in one window at most, and a window is little work for one item.
static bool has_small_windows_apart(const pool_args *p) {
    const pool_axis *down = &p->down, *across = &p->across;
    // An image of one dimension is adaptive across its width of 1.
    bool apart_across = across->window ? across->stride >= across->window
                                       : across->inputs == 1 && across->outputs == 1;
    return down->window > 0 && down->stride >= down->window && apart_across &&
           reach(down, false) * reach(across, false) <= SMALL_WINDOW;
}

// For windows that lie apart: whether they leave no input out.
static bool covers(const pool_axis *axis) {
    return axis->window == 0 ||
           (axis->stride == axis->window &&
            (int64_t)axis->outputs * axis->window - axis->padding >= axis->inputs);
}

static int64_t iterations_per_window(const pool_args *p, bool by_input) {
    return reach(&p->down, by_input) * (reach(&p->across, by_input) + 1) + 2;
}

// The grid is that of the outputs, or of the inputs.
static void launch(sb_call *call, const sb_kernel *kernel, const pool_args *p, int64_t planes,
                   bool by_input) {
    sb_launch_grid(call, (sb_task){{kernel}, .args = p},
                   (sb_grid){planes * (by_input ? p->down.inputs : p->down.outputs),
                             by_input ? p->across.inputs : p->across.outputs,
                             iterations_per_window(p, by_input)});
}

void sb_run_pooling(sb_call *call, pool_args args, int64_t planes) {
    launch(call, SB_KERNEL(pool_forward), &args, planes, false);
}

void sb_run_pooling_backward(sb_call *call, pool_args args, int64_t planes) {
    if (!sb_call_ok(call))
        return;
    int64_t windows = (int64_t)args.down.outputs * args.across.outputs;
    int64_t plane_iterations = 2 * (int64_t)args.down.inputs * args.across.inputs +
                               windows * sb_smaller(iterations_per_window(&args, false), INT32_MAX);
    if (has_small_windows_apart(&args)) {
        if (!covers(&args.down) || !covers(&args.across))
            sb_run_fill(call, *args.to.tensor, 0);
        launch(call, SB_KERNEL(pool_backward_apart), &args, planes, false);
    } else if (!sb_target_of(call)->gpu && plane_iterations <= sb_iteration_budget(call)) {
        sb_launch_grid(call, (sb_task){{SB_KERNEL(pool_backward_planes)}, .args = &args},
                       (sb_grid){planes, 1, plane_iterations});
    } else {
        launch(call, SB_KERNEL(pool_backward), &args, planes, true);
    }
}
