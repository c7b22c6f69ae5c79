// Ops over many tensors: how many launches they take, and that they equal the single ops.
#include "shim/shim.h"
#include "support.h"

// The shim counts only the launches that go through the queue.
static void set_up(void) {
    setenv("SAMEBITS_DIRECT_CALLS", "off", 1);
    open_context();
}

TestSuite(lists, .init = set_up, .fini = close_context);

enum { MOST = 60, ADAM_OPERANDS = 4, BUFFERS_A_LAUNCH = 96 };

// Weights, two moments and gradients; and a second set with the same values.
static sb_tensor many[ADAM_OPERANDS][MOST], single[ADAM_OPERANDS][MOST];

static void make_operands(int count) {
    for (int t = 0; t < ADAM_OPERANDS; t++) {
        for (int i = 0; i < count; i++) {
            many[t][i] = random_floats(SB_SHAPE(1 + 37 * i));
            single[t][i] = empty_floats(SB_SHAPE(1 + 37 * i));
            OK(sb_abs(context, many[t][i], many[t][i]));
            OK(sb_copy(context, single[t][i], many[t][i]));
        }
    }
}

static long launches_of_adam(int count) {
    const sb_adam_settings settings = sb_adam_defaults();
    for (int i = 0; i < count; i++)
        OK(sb_adam(context, single[0][i], single[1][i], single[2][i], single[3][i], &settings, 3));
    shim.launches = 0;
    OK(sb_adam_many(context, many[0], many[1], many[2], many[3], count, &settings, 3));
    long launches = shim.launches;
    for (int t = 0; t < ADAM_OPERANDS; t++)
        for (int i = 0; i < count; i++)
            cr_expect(same_bits(many[t][i], single[t][i]), "operand %d of entry %d", t, i);
    return launches;
}

Test(lists, a_step_takes_one_launch_for_each_96_buffers) {
    make_operands(MOST);
    cr_expect_eq(launches_of_adam(BUFFERS_A_LAUNCH / ADAM_OPERANDS), 1);
    cr_expect_eq(launches_of_adam(MOST), 3);
}

Test(lists, views_of_few_buffers_share_one_launch) {
    for (int t = 0; t < ADAM_OPERANDS; t++) {
        sb_tensor all = random_floats(SB_SHAPE(MOST, 50)), twin = empty_floats(SB_SHAPE(MOST, 50));
        OK(sb_abs(context, all, all));
        OK(sb_copy(context, twin, all));
        for (int i = 0; i < MOST; i++) {
            many[t][i] = sb_select(all, 0, i);
            single[t][i] = sb_select(twin, 0, i);
        }
    }
    cr_expect_eq(launches_of_adam(MOST), 1);
}

Test(lists, a_weight_that_is_listed_twice_takes_both_steps_in_turn) {
    make_operands(2);
    for (int t = 0; t < ADAM_OPERANDS; t++) {
        many[t][2] = many[t][1];
        single[t][2] = single[t][1];
    }
    cr_expect_eq(launches_of_adam(3), 3);
}

Test(lists, norms_take_one_launch) {
    make_operands(MOST);
    sb_tensor together = empty_floats(SB_SHAPE(MOST)), apart = empty_floats(SB_SHAPE(MOST));
    for (int i = 0; i < MOST; i++)
        OK(sb_dot(context, sb_select(apart, 0, i), many[0][i], many[0][i], SB_ALL_AXES));
    shim.launches = 0;
    OK(sb_squared_norms(context, together, many[0], MOST));
    cr_expect_eq(shim.launches, 1);
    cr_expect(same_bits(together, apart));
}

Test(lists, a_bad_entry_is_named_before_any_is_changed) {
    make_operands(3);
    const sb_adam_settings settings = sb_adam_defaults();
    many[3][2] = many[3][1];
    REFUSED(sb_adam_many(context, many[0], many[1], many[2], many[3], 3, &settings, 1),
            SB_ERROR_ARGUMENT, "gradients[2]");
    cr_expect(same_bits(many[0][0], single[0][0]));
    REFUSED(sb_adam_many(context, many[0], NULL, many[2], many[3], 3, &settings, 1),
            SB_ERROR_ARGUMENT, "first_moments is NULL");
    REFUSED(sb_multiply_many(context, many[0], -1, random_floats(0, NULL)), SB_ERROR_ARGUMENT,
            "the count is -1");
}
