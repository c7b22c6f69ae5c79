// Tests the paths of reductions and norms that follow strides or the device's size, which no golden
// case can force.
#include "runtime/device/context.h"
#include "shim/shim.h"
#include "support.h"

enum { LARGE_GPU_UNITS = 132 };

static void open_schedule(const char *schedule) {
    setenv("SAMEBITS_SCHEDULE", schedule, 1);
    open_context();
    shim.launches = 0;
}

static void open_large_gpu(void) {
    open_schedule("gpu");
    context->target.compute_units = LARGE_GPU_UNITS;
}

static void expect_launches(long count) {
    cr_expect_eq(shim.launches, count, "%ld launches, and not %ld", shim.launches, count);
    shim.launches = 0;
}

TestSuite(reduction_paths, .fini = close_context);

// Sums the first n of every `step` elements in each row, and a dense copy of them.
static void expect_sums_of_a_view(int64_t rows, int64_t n, int64_t step) {
    const sb_tensor whole = random_floats(SB_SHAPE(rows, n + 3, step));
    const sb_tensor x = sb_slice(sb_select(whole, 2, step - 1), 1, 3, n);
    const sb_tensor dense = empty_floats(x.rank, x.shape);
    const sb_tensor y = empty_floats(SB_SHAPE(rows)), expected = empty_floats(SB_SHAPE(rows));
    OK(sb_copy(context, dense, x));
    OK(sb_sum(context, expected, dense, 1));
    OK(sb_sum(context, y, x, 1));
    cr_expect(same_bits(y, expected));
}

Test(reduction_paths, a_cpu_sums_strided_rows_as_it_sums_dense_ones) {
    open_schedule("cpu");
    expect_sums_of_a_view(3301, 5, 1);
    expect_sums_of_a_view(3, 9001, 1);
    expect_sums_of_a_view(51, 333, 2);
}

Test(reduction_paths, batch_norm_takes_five_launches_on_a_gpu) {
    open_large_gpu();
    const sb_tensor x = random_floats(SB_SHAPE(4, 6, 49)), y = empty_floats(x.rank, x.shape);
    const sb_tensor dx = empty_floats(x.rank, x.shape), vectors = random_floats(SB_SHAPE(8, 6));
    sb_tensor v[8];
    for (int i = 0; i < 8; i++)
        v[i] = sb_select(vectors, 0, i);
    const sb_batch_norm_settings settings = {
        .running_mean = v[0], .running_variance = v[1], .momentum = 0.1, .epsilon = 1e-5};
    shim.launches = 0;
    OK(sb_batch_norm_with_statistics(context, y, v[2], v[3], x, v[4], v[5], &settings));
    expect_launches(3);
    OK(sb_batch_norm_backward_from_statistics(context, dx, v[6], v[7], y, x, v[4], v[2], v[3],
                                              &settings));
    expect_launches(2);
}

Test(reduction_paths, a_bias_gradient_takes_one_launch_on_a_gpu) {
    open_large_gpu();
    const sb_tensor dy = random_floats(SB_SHAPE(4096, 768));
    shim.launches = 0;
    OK(sb_sum(context, empty_floats(SB_SHAPE(768)), dy, 0));
    expect_launches(1);
}

// The row kernel would be one launch, of two groups.
Test(reduction_paths, a_few_long_rows_go_in_chunks_on_a_large_gpu) {
    open_schedule("gpu");
    const sb_tensor x = random_floats(SB_SHAPE(2, 20001));
    const sb_tensor y = empty_floats(x.rank, x.shape), expected = empty_floats(x.rank, x.shape);
    context->target.compute_units = 2;
    shim.launches = 0;
    OK(sb_layer_norm(context, expected, x, SB_NONE, SB_NONE, 1e-5F));
    expect_launches(1);
    context->target.compute_units = LARGE_GPU_UNITS;
    OK(sb_layer_norm(context, y, x, SB_NONE, SB_NONE, 1e-5F));
    cr_expect_gt(shim.launches, 1);
    cr_expect(same_bits(y, expected));
}
