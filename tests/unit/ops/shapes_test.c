// The shapes of results, against sizes that are worked out by hand. No test here needs a device.
#include "support.h"

#define SHAPE(...) sb_tensor_wrap(NULL, 0, SB_FLOAT32, SB_SHAPE(__VA_ARGS__))
#define SCALAR sb_tensor_wrap(NULL, 0, SB_FLOAT32, 0, NULL)
#define FLAWED(shape, part) CONTAINS((shape).flaw ? (shape).flaw : "no flaw", part)

static bool same_shape(sb_tensor a, sb_tensor b) {
    return !a.flaw && a.rank == b.rank &&
           memcmp(a.shape, b.shape, (size_t)b.rank * sizeof *b.shape) == 0;
}

Test(shapes, results_have_the_shapes_of_their_definitions) {
    const sb_rnn_states states = sb_rnn_state_shapes(SHAPE(7, 2, 5), SHAPE(9, 3));
    const sb_convolution_options strided = {
        .stride = {2, 3}, .padding = {1, 0}, .dilation = {1, 2}, .groups = 2};
    const sb_windows cubes = {.size = sizeof cubes, .window = {2, 2, 2}, .padding = {0, 0, 1}};
    const sb_pool_options overlapping = {.window = {3, 2}, .stride = {2, 0}, .padding = {1, 0}};
    const sb_tensor pairs[][2] = {
        {sb_broadcast_shape(SHAPE(3, 1), SHAPE(2, 1, 0)), SHAPE(2, 3, 0)},
        {sb_broadcast_shape(SCALAR, SHAPE(4)), SHAPE(4)},
        {sb_reduction_shape(SHAPE(2, 0, 4), -2), SHAPE(2, 4)},
        {sb_reduction_shape(SHAPE(2, 3), SB_ALL_AXES), SCALAR},
        {sb_matmul_shape(SHAPE(5, 1, 2, 3), SHAPE(4, 3, 1)), SHAPE(5, 4, 2, 1)},
        {sb_linear_shape(SHAPE(2, 3, 4), SHAPE(6, 4)), SHAPE(2, 3, 6)},
        {sb_gather_shape(SHAPE(9, 4, 5), SHAPE(2, 3)), SHAPE(2, 3, 4, 5)},
        {sb_attention_shape(SHAPE(4, 3, 8), SHAPE(2, 5, 6)), SHAPE(4, 3, 6)},
        {sb_seq2col_shape(SHAPE(7, 3), 2), SHAPE(7, 15)},
        {states.hidden, SHAPE(8, 2, 3)},
        {states.cell, SHAPE(8, 2, 3)},
        {states.gates, SHAPE(7, 2, 12)},
        {sb_convolution_shape(SHAPE(2, 3, 9), SHAPE(5, 3, 4), NULL), SHAPE(2, 5, 6)},
        {sb_convolution_shape(SHAPE(1, 4, 8, 9), SHAPE(6, 2, 3, 2), &strided), SHAPE(1, 6, 4, 3)},
        {sb_pool_shape(SHAPE(2, 3, 7, 7), &overlapping), SHAPE(2, 3, 4, 3)},
        {sb_pool_3d_shape(SHAPE(2, 3, 5, 4, 3), &cubes, false), SHAPE(2, 3, 2, 2, 2)},
        {sb_pool_3d_shape(SHAPE(2, 3, 5, 4, 3), &cubes, true), SHAPE(2, 3, 3, 2, 2)},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        cr_expect(same_shape(pairs[i][0], pairs[i][1]), "pair %zu", i);
}

Test(shapes, operands_without_a_result_give_a_flaw) {
    const int64_t huge = (int64_t)1 << 40;
    FLAWED(sb_broadcast_shape(SHAPE(2, 3), SHAPE(2)), "do not broadcast");
    FLAWED(sb_broadcast_shape(SHAPE(huge, 1), SHAPE(huge)), "2^46");
    FLAWED(sb_broadcast_shape(SHAPE(2), (sb_tensor){.rank = 9}), "the rank");
    FLAWED(sb_reduction_shape(SHAPE(2, 3), -3), "lacks the axis");
    FLAWED(sb_matmul_shape(SHAPE(2, 3), SHAPE(3)), "rank 2");
    FLAWED(sb_matmul_shape(SHAPE(2, 3), SHAPE(4, 2)), "columns of a");
    FLAWED(sb_matmul_shape(SHAPE(2, 1, 1), SHAPE(3, 1, 1)), "do not broadcast");
    FLAWED(sb_linear_shape(SHAPE(2, 3), SHAPE(3, 2)), "the weight");
    FLAWED(sb_linear_shape(SHAPE(3), sb_select(SHAPE(1, 2, 3), 0, 1)), "sb_select");
    FLAWED(sb_gather_shape(SHAPE(1, 1, 1, 1, 1), SHAPE(1, 1, 1, 1, 1)), "8 axes");
    FLAWED(sb_attention_shape(SHAPE(2, 3, 4), SHAPE(3, 4)), "same rank");
    FLAWED(sb_seq2col_shape(SHAPE(2, 3), -1), "the window");
    FLAWED(sb_rnn_state_shapes(SHAPE(2, 3), SHAPE(4, 1)).gates, "rank 3");
    FLAWED(sb_convolution_shape(SHAPE(1, 1, 4, 2), SHAPE(1, 1, 3, 3), NULL), "does not fit");
    FLAWED(sb_convolution_shape(SHAPE(1, 1, 4, 4), SHAPE(1, 1, 3), NULL), "same rank");
    FLAWED(sb_pool_shape(SHAPE(1, 1, 4), &(sb_pool_options){0}), "does not fit");
    FLAWED(sb_pool_shape(SHAPE(1, 1, 4), NULL), "NULL");
}
