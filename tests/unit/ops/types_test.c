// What ops on the types beside float32 refuse and report. The case table checks their results.
#include "support.h"

TestSuite(types, .init = open_context, .fini = close_context);

static sb_tensor filled(sb_dtype dtype, int64_t count, int64_t value) {
    sb_tensor x = SB_NONE;
    OK(sb_tensor_create(context, &x, dtype, SB_SHAPE(count)));
    OK(sb_fill_int64(context, x, value));
    return x;
}

#define WRONG(call, part) REFUSED(call, SB_ERROR_ARGUMENT, part)

Test(types, wrong_types_are_named) {
    sb_tensor mask = filled(SB_BOOL, 4, 1), bytes = filled(SB_INT8, 4, 1),
              longs = filled(SB_INT64, 4, 1), doubles = filled(SB_FLOAT64, 4, 1),
              floats = filled(SB_FLOAT32, 4, 1), unknown = bytes;
    unknown.dtype = (sb_dtype)(SB_FLOAT64 + 1);
    WRONG(sb_add(context, doubles, doubles, longs), "sb_add: b is int64, and must be a float type");
    WRONG(sb_add(context, longs, longs, bytes), "b is int8, and must be int64");
    WRONG(sb_add(context, floats, longs, floats), "a is int64, and must be float32");
    WRONG(sb_negate(context, mask, mask), "y is bool, and must be a float type or an integer type");
    WRONG(sb_divide(context, longs, longs, longs), "y is int64, and must be float32");
    WRONG(sb_shift_left(context, floats, floats, floats), "y is float32, and must be an integer");
    WRONG(sb_less(context, bytes, longs, longs), "y is int8, and must be bool");
    WRONG(sb_less(context, mask, doubles, floats), "b is float32, and must be float64");
    WRONG(sb_where(context, longs, bytes, longs, longs), "condition is int8, and must be bool");
    WRONG(sb_where(context, longs, mask, longs, doubles), "b is float64, and must be int64");
    WRONG(sb_copy(context, longs, doubles), "x is float64, and must be int64");
    WRONG(sb_fill_float64(context, longs, 1), "y is int64, and must be a float type");
    WRONG(sb_arange(context, mask, 0, 0), "y is bool, and must be an integer or float type");
    WRONG(sb_cast(context, longs, unknown), "the type is unknown");
    WRONG(sb_equal(context, mask, SB_NONE, longs), "a is not usable: the tensor is absent");
    WRONG(sb_equal(context, mask, longs, sb_slice(longs, 0, 0, 3)), "does not broadcast to [4]");
}

Test(types, an_op_takes_one_type_of_16_bit_float) {
    sb_tensor brain = filled(SB_BFLOAT16, 4, 3), half = filled(SB_FLOAT16, 4, 1),
              wide = filled(SB_FLOAT32, 4, 1);
    OK(sb_add(context, wide, brain, wide));
    cr_expect(value_of(sb_select(wide, 0, 0)) == 4);
    WRONG(sb_add(context, wide, brain, half),
          "a is bfloat16 and b is float16, and an op takes only one of those");
    WRONG(sb_random_uniform(context, half, 0, 1, (sb_random){0}),
          "y is float16, and must be float32");
}

Test(types, values_must_fit_an_integer_type) {
    sb_tensor bytes = filled(SB_UINT8, 4, 255), longs = filled(SB_INT64, 4, INT64_MIN);
    WRONG(sb_fill_int64(context, bytes, 256), "256 does not fit uint8");
    WRONG(sb_fill_int64(context, bytes, -1), "-1 does not fit uint8");
    WRONG(sb_arange(context, bytes, 253, 1), "4 values from 253 in steps of 1 do not fit uint8");
    WRONG(sb_arange(context, bytes, 2, -1), "do not fit uint8");
    WRONG(sb_arange(context, longs, 0, INT64_MAX / 2), "do not fit int64");
    WRONG(sb_arange(context, longs, 0, INT64_MIN), "do not fit int64");
    OK(sb_arange(context, bytes, 252, 1));
    cr_expect_arr_eq(contents_of(bytes), ((uint8_t[]){252, 253, 254, 255}), 4);
    OK(sb_arange(context, longs, INT64_MIN, INT64_C(1) << 62));
    cr_expect_eq(((int64_t *)contents_of(longs))[3], INT64_C(1) << 62);
}

Test(types, bounds_and_overlap_count_bytes) {
    sb_tensor longs = filled(SB_INT64, 4, 7);
    sb_tensor first_half = sb_tensor_wrap(longs.buffer, 0, SB_BOOL, SB_SHAPE(16));
    OK(sb_equal(context, sb_slice(first_half, 0, 14, 2), sb_slice(longs, 0, 2, 2),
                sb_select(longs, 0, 3)));
    WRONG(sb_equal(context, sb_slice(first_half, 0, 14, 2), sb_slice(longs, 0, 1, 2),
                   sb_select(longs, 0, 3)),
          "a overlaps y");
    size_t bytes = 0;
    clGetMemObjectInfo(longs.buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    int64_t last = (int64_t)bytes - 1;
    OK(sb_fill_int64(context, sb_tensor_wrap(longs.buffer, last, SB_INT8, 0, NULL), 0));
    WRONG(sb_fill_int64(context, sb_tensor_wrap(longs.buffer, last / 8 + 1, SB_INT64, 0, NULL), 0),
          "reaches elements");
}

Test(types, a_division_by_zero_is_reported_once_at_the_next_wait) {
    sb_tensor a = ints_of((int32_t[]){7, 7, INT32_MIN}, SB_SHAPE(3)),
              b = ints_of((int32_t[]){-2, 0, -1}, SB_SHAPE(3));
    OK(sb_floor_divide(context, b, a, b));
    REFUSED(sb_finish(context), SB_ERROR_INDEX, "sb_floor_divide: an integer is divided by zero");
    cr_expect_arr_eq(contents_of(b), ((int32_t[]){-4, 0, INT32_MIN}), 3 * sizeof(int32_t));
    OK(sb_truncated_remainder(context, b, b, a));
    OK(sb_finish(context));
}
