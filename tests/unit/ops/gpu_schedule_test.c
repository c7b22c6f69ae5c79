// Tests choices of the GPU schedule that follow the device's size, which no golden case can force.
#include "runtime/device/context.h"
#include "shim/shim.h"
#include "support.h"

static void set_up(void) {
    setenv("SAMEBITS_SCHEDULE", "gpu", 1);
    open_context();
}

TestSuite(gpu_schedule, .init = set_up, .fini = close_context);

static void check_matmul(int64_t m, int64_t n, int64_t k) {
    const sb_case spec = {.op = family_named(sb_families, "matmul")->cases[0].op,
                          .size = {m, n, k}};
    expect_the_reference(&spec, SB_LAYOUT_DENSE);
}

// The limit on loops forces slices, and with one compute unit the first is several blocks deep.
// The second matmul has so many slices that it takes two rounds.
Test(gpu_schedule, a_deep_first_slice_keeps_the_order) {
    context->target.compute_units = 1;
    context->target.iteration_limit = 60000;
    check_matmul(68, 132, 4400);
    check_matmul(12, 12, 270000);
}

Test(gpu_schedule, heads_that_are_transposed_take_one_launch) {
    sb_tensor x, scores;
    OK(sb_tensor_create(context, &x, SB_FLOAT32, SB_SHAPE(3, 20, 5, 8)));
    OK(sb_tensor_create(context, &scores, SB_FLOAT32, SB_SHAPE(3, 5, 20, 20)));
    OK(sb_fill(context, x, 1));
    const sb_tensor heads = sb_transpose(x, 1, 2);
    shim.launches = 0;
    OK(sb_matmul(context, scores, heads, sb_transpose(heads, 2, 3)));
    cr_expect_eq(shim.launches, 1);
}
