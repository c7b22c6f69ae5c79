// Chooses among the kernels of cl/conv/pooling.cl and pooling_3d.cl, and estimates their loops.
#include "schedule/conv/pooling.h"
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"

enum { SMALL_WINDOW = 16 };

// A kernel's grid covers either the outputs of pooling or its inputs.
typedef enum grid_kind { BY_OUTPUT, BY_INPUT } grid_kind;

static int64_t size_of(const pool_axis *axis, grid_kind kind) {
    return kind == BY_INPUT ? axis->inputs : axis->outputs;
}

// Returns an upper bound on the inputs in one window, or by input on the windows over one input.
static int64_t reach(const pool_axis *axis, grid_kind kind) {
    if (axis->window > 0)
        return kind == BY_INPUT ? sb_blocks_of(axis->window, axis->stride) : axis->window;
    return 1 + sb_blocks_of(kind == BY_INPUT ? axis->outputs : axis->inputs,
                            sb_larger(size_of(axis, kind), 1));
}

static int64_t iterations_per_element(const pool_args *p, grid_kind kind) {
    return reach(&p->down, kind) * (reach(&p->across, kind) + 1) + 2;
}

static void launch(sb_call *call, const sb_kernel *kernel, const pool_args *p, int64_t planes,
                   grid_kind kind) {
    sb_launch_grid(call, (sb_task){{kernel}, .args = p},
                   (sb_grid){.rows = planes * size_of(&p->down, kind),
                             .columns = size_of(&p->across, kind),
                             .iterations = iterations_per_element(p, kind)});
}

void sb_run_pooling(sb_call *call, pool_args args, int64_t planes) {
    launch(call, SB_KERNEL(pool_forward), &args, planes, BY_OUTPUT);
}

// Returns whether each input lies in one window at most.
static bool is_disjoint(const pool_axis *axis) {
    return axis->window > 0 && axis->stride >= axis->window;
}

// Returns whether disjoint windows leave no input out.
static bool covers(const pool_axis *axis) {
    return axis->stride == axis->window &&
           (int64_t)axis->outputs * axis->window - axis->padding >= axis->inputs;
}

void sb_run_pooling_backward(sb_call *call, pool_args args, int64_t planes) {
    const pool_axis *down = &args.down, *across = &args.across;
    const int64_t windows = (int64_t)down->outputs * across->outputs;
    const int64_t plane_iterations =
        2 * (int64_t)down->inputs * across->inputs +
        windows * sb_smaller(iterations_per_element(&args, BY_OUTPUT), INT32_MAX);
    if (is_disjoint(down) && is_disjoint(across) && down->window * across->window <= SMALL_WINDOW) {
        if (!covers(down) || !covers(across))
            sb_run_fill(call, *args.to.tensor, 0);
        launch(call, SB_KERNEL(pool_backward_disjoint), &args, planes, BY_OUTPUT);
    } else if (!sb_target_of(call)->gpu && plane_iterations <= sb_iteration_budget(call)) {
        sb_launch_grid(call, (sb_task){{SB_KERNEL(pool_backward_planes)}, .args = &args},
                       (sb_grid){.rows = planes, .columns = 1, .iterations = plane_iterations});
    } else {
        launch(call, SB_KERNEL(pool_backward), &args, planes, BY_INPUT);
    }
}

static void launch_3d(sb_call *call, const sb_kernel *kernel, const pool_args *p, int64_t planes,
                      grid_kind kind) {
    sb_launch_grid(
        call, (sb_task){{kernel}, .args = p},
        (sb_grid){.rows = planes * size_of(&p->deep, kind) * size_of(&p->down, kind),
                  .columns = size_of(&p->across, kind),
                  .iterations = (reach(&p->deep, kind) + 2) * (reach(&p->down, kind) + 2) *
                                (reach(&p->across, kind) + 2)});
}

void sb_run_pooling_3d(sb_call *call, pool_args args, int64_t planes) {
    launch_3d(call, SB_KERNEL(pool_3d), &args, planes, BY_OUTPUT);
}

void sb_run_average_pool_3d_backward(sb_call *call, pool_args args, int64_t planes) {
    launch_3d(call, SB_KERNEL(average_pool_3d_backward), &args, planes, BY_INPUT);
}
