// Which parameters an optimiser moves. Each loss here gives its parameter the gradient 1.
#include "support.h"

static sb_parameters *model, *other_model;
static const sb_parameter *a, *b, *other;
static sb_tape *tape;

static void set_up(void) {
    open_context();
    OK(sb_parameters_create(&model, context));
    OK(sb_parameters_create(&other_model, context));
    OK(sb_parameters_add(model, &a, "a", SB_SHAPE(2)));
    OK(sb_parameters_add(model, &b, "b", SB_SHAPE(2)));
    OK(sb_parameters_add(other_model, &other, "other", SB_SHAPE(2)));
    OK(sb_tape_create(&tape, context));
}

static void tear_down(void) {
    sb_parameters_destroy(model);
    sb_tape_destroy(tape);
    sb_parameters_destroy(other_model);
    close_context();
}

TestSuite(resting, .init = set_up, .fini = tear_down);

static void backward_from(sb_node node) {
    OK(sb_tape_backward(tape, sb_tape_sum(tape, node, SB_ALL_AXES)));
    sb_tape_reset(tape);
}

static void backward(const sb_parameter *parameter) {
    backward_from(sb_tape_parameter(tape, parameter));
}

// With momentum, a parameter that does not rest moves even on a gradient of zero.
static void update(sb_parameters *parameters) {
    OK(sb_parameters_sgd(parameters, &(sb_sgd_settings){.learning_rate = 1, .momentum = 0.5F}));
}

static float last(sb_tensor x) {
    return value_of(sb_select(x, 0, 1));
}

Test(resting, an_unused_parameter_rests_until_it_is_used_again) {
    const sb_adam_settings adam = sb_adam_defaults();
    backward(b);
    update(model);
    for (int step = 1; step <= 2; step++) {
        if (step == 2) // It is on the tape, but the loss does not depend on it.
            sb_tape_exp(tape, sb_tape_parameter(tape, b));
        backward(a);
        update(model);
        OK(sb_parameters_adam(model, &adam, step));
        cr_expect(last(b->value) == -1 && last(b->gradient) == 0);
    }
    cr_expect_lt(last(a->value), -2);
    backward(b);
    update(model);
    cr_expect_eq(last(b->value), -2.5F);
}

Test(resting, a_collection_that_a_step_leaves_out_rests) {
    for (int step = 1; step <= 3; step++) {
        backward(step == 1 ? other : a);
        update(model);
        update(other_model);
    }
    cr_expect(last(other->value) == -1 && last(a->value) == -2.5F);
}

Test(resting, two_models_take_turns_on_one_tape_before_their_updates) {
    for (int step = 1; step <= 2; step++) {
        backward(a);
        backward(other);
        update(model);
        update(other_model);
    }
    cr_expect(last(a->value) == -2.5F && last(other->value) == -2.5F);
}

Test(resting, a_gradient_that_the_program_writes_is_applied) {
    const sb_parameter *unused = NULL;
    OK(sb_parameters_add(model, &unused, "unused", SB_SHAPE(2)));
    OK(sb_fill(context, unused->moments[0], 1));
    backward(a);
    OK(sb_fill(context, sb_select(b->gradient, 0, 1), 0x1p-149F));
    update(model);
    cr_expect(last(a->value) == -1 && last(b->value) == -0x1p-149F && last(unused->value) == 0);
}

Test(resting, a_view_of_a_parameter_is_a_use_of_it) {
    backward(a);
    backward_from(sb_tape_variable(tape, sb_select(b->value, 0, 1), sb_select(b->gradient, 0, 1)));
    update(model);
    cr_expect(last(a->value) == 0 && last(b->value) == -1);
}

Test(resting, a_tape_outlives_a_collection_and_takes_a_parameter_without_one) {
    backward(other);
    update(other_model);
    sb_parameters_destroy(other_model);
    other_model = NULL;
    const sb_parameter own = {"own", random_floats(SB_SHAPE(2)), random_floats(SB_SHAPE(2))};
    backward(&own);
    cr_expect_eq(last(own.gradient), 1);
}
