// Seeded random views, and sizes at the limits.
#include "support.h"

TestSuite(views, .init = open_context, .fini = close_context);

enum { ROOM = 128 };

static sb_tensor random_view(sb_tensor room, unsigned *seed, int64_t rows, int64_t columns) {
    return (sb_tensor){room.buffer,     rand_r(seed) % (ROOM + 4) - 2,
                       SB_FLOAT32,      2,
                       {rows, columns}, {rand_r(seed) % 19 - 9, rand_r(seed) % 7 - 3}};
}

static sb_status scaled_softmax(sb_context *c, sb_tensor y, sb_tensor a, sb_tensor b) {
    return sb_softmax_backward(c, y, a, b, 0);
}

static sb_status normalised(sb_context *c, sb_tensor y, sb_tensor a, sb_tensor b) {
    return sb_layer_norm(c, y, a, sb_select(b, 0, 0), SB_NONE, 0.1F);
}

static sb_status convolved(sb_context *c, sb_tensor y, sb_tensor a, sb_tensor b) {
    return sb_convolution(c, sb_insert_axis(y, 0), sb_insert_axis(a, 0), sb_insert_axis(b, 2),
                          SB_NONE, NULL);
}

static sb_status attended(sb_context *c, sb_tensor y, sb_tensor a, sb_tensor b) {
    return sb_attention(c, y, a, b, a, NULL);
}

// With all operands in one buffer, an op either refuses and writes nothing, or gives what it gives
// with its inputs in a copy of that buffer.
Test(views, overlapping_operands_are_refused_or_harmless) {
    sb_status (*const ops[])(sb_context *, sb_tensor, sb_tensor, sb_tensor) = {
        sb_subtract, sb_matmul, scaled_softmax, normalised, convolved, attended};
    sb_tensor start = random_floats(SB_SHAPE(ROOM)), room = empty_floats(SB_SHAPE(ROOM)),
              apart = empty_floats(SB_SHAPE(ROOM));
    unsigned seed = 60;
    int accepted = 0, overlapping = 0;
    for (size_t turn = 0; turn < 6000; turn++) {
        int64_t n = 1 + rand_r(&seed) % 5;
        sb_tensor y = random_view(room, &seed, n, n),
                  a = turn % 5 ? random_view(room, &seed, n, n) : y,
                  b = random_view(room, &seed, n, n);
        OK(sb_copy(context, room, start));
        OK(sb_copy(context, apart, start));
        sb_status status = ops[turn % COUNT_OF(ops)](context, y, a, b);
        cr_assert(status == SB_OK || status == SB_ERROR_ARGUMENT);
        overlapping += status != SB_OK && strstr(sb_context_error(context), "overlaps");
        if (status == SB_OK) {
            y.buffer = apart.buffer;
            a.buffer = b.buffer = start.buffer;
            OK(ops[turn % COUNT_OF(ops)](context, y, a, b));
            accepted++;
        }
        float got[ROOM], wanted[ROOM];
        OK(sb_read(context, got, sizeof got, room));
        OK(sb_read(context, wanted, sizeof wanted, apart));
        cr_assert_arr_eq(got, wanted, sizeof got, "turn %zu", turn);
    }
    cr_expect(accepted > 1000 && overlapping > 500, "%d and %d", accepted, overlapping);
}

Test(views, sizes_that_overflow_or_pass_the_device_are_refused) {
    const int64_t huge = (int64_t)1 << 31;
    sb_tensor one = random_floats(SB_SHAPE(1)), y = empty_floats(SB_SHAPE(1)), x = SB_NONE,
              index = ints_of((int32_t[]){0}, SB_SHAPE(1));
    REFUSED(sb_tensor_create(context, &x, SB_FLOAT32, SB_SHAPE(huge, huge, huge)),
            SB_ERROR_ARGUMENT, "more than 2^46");
    REFUSED(sb_tensor_create(context, &x, SB_FLOAT32, SB_SHAPE(huge, 1 << 14)), SB_ERROR_MEMORY,
            "largest buffer");
    REFUSED(sb_sum(context, y, sb_broadcast(one, SB_SHAPE(huge << 14)), 0), SB_ERROR_MEMORY,
            "largest buffer");
    REFUSED(sb_exp(context, y, (sb_tensor){one.buffer, 0, SB_FLOAT32, 1, {3}, {INT64_MAX}}),
            SB_ERROR_ARGUMENT, "beyond 2^46");
    x = sb_broadcast(one, SB_SHAPE(huge + 1));
    REFUSED(sb_argmax(context, index, x, 0), SB_ERROR_ARGUMENT, "do not fit int32");
    REFUSED(sb_top_k(context, y, SB_NONE, x, 0, false), SB_ERROR_ARGUMENT, "2^31 - 1");
    REFUSED(sb_gather(context, y, x, index, SB_IGNORE_NOTHING), SB_ERROR_ARGUMENT, "2^31 - 1");
    REFUSED(sb_average_pool(context, sb_reshape(y, SB_SHAPE(1, 1, 1)),
                            sb_broadcast(one, SB_SHAPE(1, 1, huge + 1)), NULL),
            SB_ERROR_ARGUMENT, "2^31 - 1");
}

// Few elements are touched, so the buffer costs only address space.
Test(views, elements_beyond_2_to_the_31_work_or_are_refused) {
    const int64_t far = ((int64_t)1 << 31) + 5;
    sb_tensor wide = SB_NONE, ends = floats_of((float[]){1.5F, -2}, SB_SHAPE(2)),
              back = empty_floats(SB_SHAPE(2));
    if (sb_tensor_create(context, &wide, SB_FLOAT16, SB_SHAPE(far + 1)) != SB_OK) {
        CONTAINS(sb_context_error(context), "largest buffer");
        return;
    }
    OK(sb_cast(context, (sb_tensor){wide.buffer, 0, SB_FLOAT16, 1, {2}, {far}}, ends));
    OK(sb_cast(context, sb_flip(back, 0),
               (sb_tensor){wide.buffer, far, SB_FLOAT16, 1, {2}, {-far}}));
    cr_expect(same_bits(back, ends));
}

Test(views, a_partial_sum_has_the_bits_of_sum) {
    sb_tensor terms = random_floats(SB_SHAPE(40, 33)), ours = empty_floats(SB_SHAPE(33)),
              wanted = empty_floats(SB_SHAPE(33));
    sb_partial_sum *sum = NULL;
    OK(sb_partial_sum_create(&sum, context, 33, 0));
    for (int64_t count = 0; count < 40; count++) {
        OK(sb_partial_sum_total(sum, ours));
        OK(sb_sum(context, wanted, sb_slice(terms, 0, 0, count), 0));
        cr_expect(same_bits(ours, wanted));
        OK(sb_partial_sum_add(sum, sb_select(terms, 0, count), 1));
    }
    REFUSED(sb_partial_sum_add(sum, ours, 16), SB_ERROR_ARGUMENT, "not an aligned power of two");
    sb_partial_sum_destroy(sum);
}

static sb_tensor with_channels_last(sb_tensor planes) {
    const int64_t *size = planes.shape;
    const sb_tensor pixels = empty_floats(SB_SHAPE(size[0], size[2], size[3], size[1]));
    const sb_tensor copy = sb_transpose(sb_transpose(pixels, 1, 3), 2, 3);
    OK(sb_copy(context, copy, planes));
    return copy;
}

Test(views, a_convolution_with_its_channels_last_has_the_bits_of_one_in_planes) {
    const sb_convolution_options options = {.padding = {1, 1}};
    const sb_tensor x = random_floats(SB_SHAPE(2, 6, 5, 7)),
                    dy = random_floats(SB_SHAPE(2, 9, 5, 7));
    const sb_tensor weight = random_floats(SB_SHAPE(9, 6, 3, 3));
    const sb_tensor y[] = {empty_floats(4, dy.shape), with_channels_last(dy)};
    const sb_tensor dx[] = {empty_floats(4, x.shape), with_channels_last(x)};
    const sb_tensor d_weight[] = {empty_floats(4, weight.shape), empty_floats(4, weight.shape)};
    for (int last = 0; last < 2; last++) {
        OK(sb_convolution(context, y[last], x, weight, SB_NONE, &options));
        OK(sb_convolution_backward(context, dx[last], d_weight[last], SB_NONE,
                                   last ? with_channels_last(dy) : dy, x, weight, &options));
    }
    cr_expect(same_bits(y[1], y[0]) && same_bits(dx[1], dx[0]));
    cr_expect(same_bits(d_weight[1], d_weight[0]));
}
