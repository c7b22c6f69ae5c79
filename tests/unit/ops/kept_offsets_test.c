// A convolution keeps its tables of offsets for later calls, and no result depends on that.
#include "runtime/device/context.h"
#include "support.h"

TestSuite(kept_offsets, .init = open_context, .fini = close_context);

static const sb_convolution_options plain = {0};

Test(kept_offsets, evicted_tables_are_made_again_and_trimming_frees_them) {
    enum { LENGTHS = SB_KEPT_OFFSETS + 1, TAPS = 2 };
    const sb_tensor x = random_floats(SB_SHAPE(1, 3, LENGTHS + TAPS));
    const sb_tensor weight = random_floats(SB_SHAPE(8, 3, TAPS));
    const sb_tensor whole = empty_floats(SB_SHAPE(1, 8, LENGTHS + 1));
    const sb_tensor parts = empty_floats(3, whole.shape);
    const uint64_t in_use = sb_context_pool(context).in_use;
    OK(sb_convolution(context, whole, x, weight, SB_NONE, &plain));
    for (int64_t length = 1; length <= LENGTHS + 1; length++)
        OK(sb_convolution(context, sb_slice(parts, 2, 0, length),
                          sb_slice(x, 2, 0, length + TAPS - 1), weight, SB_NONE, &plain));
    cr_expect_gt(sb_context_pool(context).in_use, in_use);
    sb_context_trim(context);
    cr_expect_eq(sb_context_pool(context).in_use, in_use);
    cr_expect(same_bits(parts, whole));
}

Test(kept_offsets, a_recording_needs_no_kept_table) {
    const sb_tensor x = random_floats(SB_SHAPE(1, 3, 9)), weight = random_floats(SB_SHAPE(8, 3, 2));
    const sb_tensor y = empty_floats(SB_SHAPE(1, 8, 8)), replayed = empty_floats(3, y.shape);
    OK(sb_convolution(context, y, x, weight, SB_NONE, &plain));
    sb_recording *recording = sb_recording_begin(context);
    OK(sb_convolution(context, y, x, weight, SB_NONE, &plain));
    cr_assert(sb_recording_end(recording, (cl_mem[]){y.buffer, x.buffer, weight.buffer}, 3));
    sb_context_trim(context);
    OK(sb_replay(context, recording, (cl_mem[]){replayed.buffer, x.buffer, weight.buffer}));
    cr_expect(same_bits(replayed, y));
    sb_recording_destroy(recording);
}
