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

Test(gpu_schedule, few_writes_at_indices_take_few_launches) {
    sb_tensor table, rows, indices;
    OK(sb_tensor_create(context, &table, SB_FLOAT32, SB_SHAPE(5000, 4)));
    OK(sb_tensor_create(context, &rows, SB_FLOAT32, SB_SHAPE(90, 4)));
    OK(sb_tensor_create(context, &indices, SB_INT64, SB_SHAPE(90)));
    OK(sb_fill(context, rows, 1));
    OK(sb_fill_int64(context, indices, 3));
    shim.launches = 0;
    OK(sb_embedding_backward(context, table, rows, indices, SB_IGNORE_NOTHING));
    cr_expect_eq(shim.launches, 4);
    shim.launches = 0;
    OK(sb_index_put(context, table, &indices, 1, rows, SB_INDEX_ADD));
    cr_expect_eq(shim.launches, 3);
    shim.launches = 0;
    OK(sb_scatter_along(context, table, sb_insert_axis(indices, 1), sb_slice(rows, 1, 0, 1), 1, 0));
    cr_expect_eq(shim.launches, 1);
}

Test(gpu_schedule, a_copy_takes_one_launch_whatever_its_axes) {
    sb_tensor x, y;
    OK(sb_tensor_create(context, &x, SB_FLOAT32, SB_SHAPE(3, 3, 3, 3, 3, 3, 3, 3)));
    OK(sb_tensor_create(context, &y, SB_FLOAT32, x.rank, x.shape));
    shim.launches = 0;
    OK(sb_fill(context, x, 1)); // The last vec4 is not full.
    for (int d = 0; d < x.rank; d += 2)
        x = sb_transpose(x, d, d + 1);
    OK(sb_copy(context, y, x));
    cr_expect_eq(shim.launches, 2);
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

// No two of the six batch axes merge, and b is broadcast along one, as keys are for grouped
// queries.
Test(gpu_schedule, six_batch_axes_take_one_launch) {
    const sb_tensor a =
        sb_transpose(sb_transpose(random_floats(SB_SHAPE(2, 3, 2, 2, 3, 2, 12, 8)), 0, 3), 2, 5);
    const sb_tensor b = sb_transpose(random_floats(SB_SHAPE(2, 3, 2, 2, 1, 2, 8, 12)), 0, 2);
    const sb_tensor c = empty_floats(SB_SHAPE(2, 3, 2, 2, 3, 2, 12, 12));
    shim.launches = 0;
    OK(sb_matmul(context, c, a, b));
    cr_expect_eq(shim.launches, 1);
    const sb_tensor dense_a = empty_floats(a.rank, a.shape),
                    expected = empty_floats(c.rank, c.shape);
    const sb_tensor dense_b = empty_floats(SB_SHAPE(2, 3, 2, 2, 3, 2, 8, 12));
    OK(sb_copy(context, dense_a, a));
    OK(sb_copy(context, dense_b, sb_broadcast(b, dense_b.rank, dense_b.shape)));
    OK(sb_matmul(context, expected, dense_a, dense_b));
    cr_expect(same_bits(c, expected));
}

// Returns the launches of a layer's three passes, once an earlier step has made its tables.
static long launches_of_convolution(int32_t window, int32_t stride) {
    const sb_convolution_options options = {.stride = {stride, stride},
                                            .padding = {window / 2, window / 2}};
    const sb_tensor x = random_floats(SB_SHAPE(2, 8, 6, 6)), dx = empty_floats(4, x.shape);
    const sb_tensor weight = random_floats(SB_SHAPE(8, 8, window, window));
    const sb_tensor d_weight = empty_floats(4, weight.shape);
    const sb_tensor y = empty_floats(SB_SHAPE(2, 8, 6 / stride, 6 / stride));
    for (int step = 0; step < 2; step++) {
        shim.launches = 0;
        OK(sb_convolution(context, y, x, weight, SB_NONE, &options));
        OK(sb_convolution_backward(context, dx, d_weight, SB_NONE, y, x, weight, &options));
    }
    return shim.launches;
}

Test(gpu_schedule, a_convolution_takes_few_launches) {
    cr_expect_eq(launches_of_convolution(1, 1), 3);
    cr_expect_eq(launches_of_convolution(1, 2), 4);
    cr_expect_eq(launches_of_convolution(3, 1), 7);
}
