// Launches the kernels of cl/conv/detection_nms.cl and cl/conv/detection_regions.cl.
#include "schedule/conv/detection.h"
#include "schedule/elementwise/copy.h"
#include "schedule/grid.h"
#include "schedule/index/sort.h"
#include "schedule/layout.h"

enum {
    REGION_STRIP_VECTORS = 32, // of channels, which share a CPU's work on the geometry
    PIXELS_WORTH_A_COPY = 16,  // for each bin; a larger image is read where it lies
    VISIT_ACCESSES = 6,        // loads and stores of a vector
    SEARCH_ITERATIONS = 64,    // of two binary searches
};

sb_tensor sb_run_suppression(sb_call *call, sb_tensor corners, float threshold) {
    const int64_t n = corners.shape[1];
    const sb_tensor suppressed = sb_scratch(call, SB_INT32, SB_SHAPE(n));
    const sb_tensor overlaps = sb_scratch(call, SB_INT32, SB_SHAPE(NMS_WORDS, NMS_BLOCK));
    const sb_tensor survivors = sb_scratch(call, SB_INT32, SB_SHAPE(1 + NMS_BLOCK));
    nms_args args = {.corners = {&corners},
                     .suppressed = {&suppressed},
                     .overlaps = {&overlaps},
                     .survivors = {&survivors},
                     .boxes = n,
                     .threshold = threshold};
    sb_run_fill(call, suppressed, 0);
    for (; args.first < n && sb_call_ok(call); args.first = args.end) {
        args.end = sb_smaller(args.first + NMS_BLOCK, n);
        sb_launch_grid(call, (sb_task){{SB_KERNEL(find_overlaps)}, .args = &args},
                       (sb_grid){NMS_WORDS, args.end - args.first, 32 + 5});
        sb_launch(call, (sb_task){{SB_KERNEL(settle_block)}, .args = &args},
                  (sb_range){.items = 1, .iterations = (int64_t)NMS_BLOCK * (2 * NMS_WORDS + 4)});
        sb_launch_grid(call, (sb_task){{SB_KERNEL(suppress_later)}, .args = &args},
                       (sb_grid){1, n - args.end, NMS_BLOCK + 6});
    }
    return suppressed;
}

// Work in which each of `rows` goes through its steps in order, for all channels.
typedef struct rounds {
    int64_t rows, channels, steps;
    int64_t visits; // of one step to a sample or a pixel, at most
} rounds;

// A launch takes as many steps as a work-item has time for. `args` are those of the task.
static void launch_rounds(sb_call *call, sb_task task, region_args *args, rounds work) {
    if (!sb_call_ok(call) || work.rows == 0 || work.channels == 0)
        return;
    const sb_target *target = sb_target_of(call);
    const int64_t lanes = target->lanes, budget = sb_iteration_budget(call) - SEARCH_ITERATIONS;
    // A load or store of a partial or strided vector is a loop over its lanes.
    const bool has_whole_vectors =
        lanes == 1 || (work.channels % lanes == 0 && args->strides.channel == 1);
    const int64_t visit_iterations = 4 + (has_whole_vectors ? 0 : VISIT_ACCESSES * lanes);
    // A bin's first and last stores count as one more visit.
    const int64_t most_visits = budget / visit_iterations;
    const int64_t most_vectors = target->gpu ? 1 : REGION_STRIP_VECTORS;
    const int64_t vectors =
        sb_clamped(most_visits / (work.visits + 1), 1,
                   sb_smaller(sb_blocks_of(work.channels, lanes), most_vectors));
    const int64_t steps = sb_larger((most_visits / vectors - 1) / work.visits, 1);
    const launch_plan plan = {.rows = work.rows,
                              .columns = work.channels,
                              .patch_rows = 1,
                              .patch_columns = vectors * lanes};
    for (args->first = 0; args->first < work.steps && sb_call_ok(call); args->first = args->end) {
        args->end = sb_smaller(args->first + steps, work.steps);
        args->is_last = args->end == work.steps;
        const int64_t iterations =
            ((args->end - args->first) * work.visits + 1) * vectors * visit_iterations;
        sb_launch(call, task,
                  (sb_range){.items = work.rows * sb_blocks_of(work.channels, plan.patch_columns),
                             .iterations = iterations + SEARCH_ITERATIONS,
                             .plan = plan});
    }
}

// Returns how many samples of roi_align one bin visits along an axis, at most.
static int64_t samples_in_bin(const region_args *args, region_axis axis) {
    return args->samples > 0 ? args->samples : axis.pixels + SPARE_SAMPLES;
}

// Returns the same for all bins of an axis together. Where a bin has more than SPARE_SAMPLES, they
// are nearly a pixel apart.
static int64_t samples_in_region(const region_args *args, region_axis axis) {
    return args->samples > 0 ? (int64_t)args->samples * axis.bins
                             : axis.pixels + axis.pixels / 8 + (int64_t)SPARE_SAMPLES * axis.bins;
}

void sb_run_regions(sb_call *call, region_args args) {
    const sb_tensor *y = args.y.tensor;
    sb_tensor x = *args.x.tensor;
    if (sb_is_half(x.dtype) || sb_element_count(x) <= PIXELS_WORTH_A_COPY * sb_element_count(*y))
        x = sb_float32_input(call, x);
    args.x.tensor = &x;
    args.strides = (pixel_strides){x.strides[0], x.strides[1], x.strides[2], x.strides[3]};
    const bool pools = args.indices.tensor != NULL;
    const int64_t columns = pools ? args.across.pixels : samples_in_bin(&args, args.across);
    const sb_task task = pools ? (sb_task){{SB_KERNEL(pool_regions)}, .args = &args}
                               : (sb_task){{SB_KERNEL(align_regions)}, .args = &args};
    launch_rounds(call, task, &args,
                  (rounds){.rows = y->shape[0] * y->shape[1] * y->shape[2],
                           .channels = y->shape[3],
                           .steps = pools ? args.down.pixels : samples_in_bin(&args, args.down),
                           .visits = columns});
}

void sb_run_roi_align_backward(sb_call *call, region_args args) {
    const sb_tensor *dx = args.x.tensor;
    sb_run_fill(call, *dx, 0);
    if (sb_element_count(*args.y.tensor) == 0)
        return;
    const sb_sorted sorted = sb_run_sort(call, *args.images.tensor, SB_NONE, (uint32_t)args.batch);
    args.images.tensor = &sorted.keys;
    args.positions.tensor = &sorted.payload;
    args.strides.channel = 1;
    const int64_t visits = samples_in_region(&args, args.down) +
                           samples_in_region(&args, args.across) * args.down.bins;
    launch_rounds(call, (sb_task){{SB_KERNEL(align_regions_backward)}, .args = &args}, &args,
                  (rounds){.rows = dx->shape[0] * dx->shape[1],
                           .channels = dx->shape[3],
                           .steps = args.y.tensor->shape[0],
                           .visits = visits});
}
