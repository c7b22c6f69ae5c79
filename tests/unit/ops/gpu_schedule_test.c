// Choices of the GPU schedule that depend on the device's size, which no golden case can force.
#include "conformance/harness.h"
#include "runtime/device/context.h"
#include "shim/shim.h"
#include "support.h"

static void set_up(void) {
    setenv("SAMEBITS_SCHEDULE", "gpu", 1);
    open_context();
}

TestSuite(gpu_schedule, .init = set_up, .fini = close_context);

static sb_case matmul_of(int64_t m, int64_t n, int64_t k) {
    const sb_family *const *family = sb_families;
    while (strcmp((*family)->name, "matmul") != 0)
        family++;
    return (sb_case){(*family)->cases[0].op, {m, n, k}};
}

static void expect_the_reference(sb_case spec) {
    sb_problem got, wanted;
    cr_assert(sb_problem_create(&got, &spec) && sb_problem_create(&wanted, &spec));
    sb_problem_solve(&wanted);
    const sb_outcome outcome = sb_run_on_device(context, &got, SB_LAYOUT_DENSE);
    cr_expect_eq(outcome.verdict, SB_EQUAL, "%s", outcome.detail);
    cr_expect_str_eq(outcome.digest.hex, sb_problem_digest(&wanted).hex, "%s", got.name);
    sb_problem_destroy(&got);
    sb_problem_destroy(&wanted);
}

// The limit on loops forces slices, and with one compute unit the first is several blocks deep.
// The second product has so many slices that it takes two rounds.
Test(gpu_schedule, a_deep_first_slice_keeps_the_order) {
    context->target.compute_units = 1;
    context->target.iteration_limit = 60000;
    expect_the_reference(matmul_of(68, 132, 4400));
    expect_the_reference(matmul_of(12, 12, 270000));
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
