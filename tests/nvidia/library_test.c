// What only NVIDIA's code can show about the library. scripts/fleet runs this on the emulated GPU.
#include "../support/support.h"

#define PAST_2_31 ((INT64_C(1) << 31) + 1000)

// Only the work-groups at both ends of each launch run.
static void open_for_long_launches(void) {
    setenv("EMULATED_GPU_EDGE_GROUPS", "4", 1);
    open_context();
    cr_assert_str_eq(sb_context_device(context)->platform, "NVIDIA CUDA");
}

TestSuite(long_launch, .init = open_for_long_launches, .fini = close_context);

Test(long_launch, of_small_products) {
    const int64_t batch = (1 << 23) + 1;
    sb_tensor three = floats_of((float[]){3}, SB_SHAPE(1, 1, 1)),
              y = empty_floats(SB_SHAPE(batch, 1, 1));
    OK(sb_matmul(context, y, three, three));
    cr_expect_eq(value_of(sb_select(y, 0, batch - 1)), 9);
}

Test(long_launch, of_an_item_for_each_element) {
    sb_tensor bytes = SB_NONE;
    OK(sb_tensor_create(context, &bytes, SB_INT8, SB_SHAPE(PAST_2_31)));
    OK(sb_fill_int64(context, bytes, 7));
    cr_expect_eq(*(int8_t *)contents_of(sb_select(bytes, 0, PAST_2_31 - 1)), 7);
}
