// Copies of many tensors: how many launches they take, their order, and their errors.
#include "shim/shim.h"
#include "support.h"

// The shim counts only the launches that go through the queue.
static void set_up(void) {
    setenv("SAMEBITS_DIRECT_CALLS", "off", 1);
    open_context();
}

TestSuite(many_copies, .init = set_up, .fini = close_context);

enum { PARTS = 150, ROWS = 3, COLUMNS = 5 };

Test(many_copies, a_launch_takes_as_many_parts_as_it_has_buffers) {
    sb_tensor parts[PARTS];
    for (int i = 0; i < PARTS; i++)
        parts[i] = random_floats(SB_SHAPE(ROWS, COLUMNS));
    const sb_tensor y = empty_floats(SB_SHAPE(ROWS, (int64_t)PARTS * COLUMNS));
    shim.launches = 0;
    OK(sb_concatenate(context, y, parts, PARTS, -1));
    cr_expect_eq(shim.launches, 2);
    for (int64_t i = 0; i < PARTS; i++)
        cr_expect(same_bits(sb_slice(y, 1, i * COLUMNS, COLUMNS), parts[i]));
}

Test(many_copies, copies_share_a_launch_unless_one_reads_what_another_writes) {
    sb_tensor chain[9];
    for (int i = 0; i < 9; i++)
        chain[i] = random_floats(SB_SHAPE(ROWS, COLUMNS));
    shim.launches = 0;
    OK(sb_copy_many(context, chain + 4, chain, 4));
    cr_expect_eq(shim.launches, 1);
    cr_expect(same_bits(chain[7], chain[3]));
    shim.launches = 0;
    OK(sb_copy_many(context, chain + 1, chain, 8));
    cr_expect_eq(shim.launches, 8);
    cr_expect(same_bits(chain[8], chain[0]));
}

Test(many_copies, parts_must_fill_the_result_and_lie_outside_it) {
    const sb_tensor x = random_floats(SB_SHAPE(2, 3)), y = empty_floats(SB_SHAPE(4, 3));
    const sb_tensor parts[] = {x, x, x, sb_slice(y, 0, 0, 2)};
    cr_expect_eq(sb_concatenate(context, y, parts, 1, 0), SB_ERROR_ARGUMENT);
    cr_expect_eq(sb_concatenate(context, y, parts, 3, 0), SB_ERROR_ARGUMENT);
    cr_expect_eq(sb_concatenate(context, y, parts, 2, 1), SB_ERROR_ARGUMENT);
    cr_expect_eq(sb_concatenate(context, y, parts + 2, 2, 0), SB_ERROR_ARGUMENT);
    cr_expect_eq(sb_concatenate(context, y, NULL, 2, 0), SB_ERROR_ARGUMENT);
    cr_expect_eq(sb_copy_many(context, &y, parts, 1), SB_ERROR_ARGUMENT);
    cr_expect_eq(sb_copy_many(context, &y, parts, -1), SB_ERROR_ARGUMENT);
    OK(sb_concatenate(context, y, parts, 2, 0));
}
