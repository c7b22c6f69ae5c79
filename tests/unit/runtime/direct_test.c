// Tests small launches that run on the calling thread: their bits, their order among queued work,
// and what they spare the driver.
#include "runtime/device/context.h"
#include "shim/shim.h"
#include "support.h"

#include <fenv.h>
#include <pthread.h>

enum { LARGE = 1 << 22 };

static void set_up(void) {
    unsetenv("SAMEBITS_DIRECT_CALLS");
    unsetenv("SAMEBITS_SCHEDULE");
    open_context();
    if (context->driver != SB_DRIVER_POCL || context->device.type != SB_DEVICE_CPU)
        cr_skip_test("only PoCL's CPU device is called directly");
}

TestSuite(direct, .init = set_up, .fini = close_context);

static long driver_calls(void) {
    return shim.launches + shim.copies + shim.waits + shim.host_buffers;
}

// Runs each step once, since the first call of a kernel asks the driver for its address.
static void warm_up(sb_tensor x) {
    OK(sb_add(context, x, x, x));
    OK(sb_fill(context, x, 1));
    OK(sb_finish(context));
    shim = (shim_tally){0};
}

Test(direct, small_ops_and_copies_never_reach_the_driver) {
    sb_tensor x = empty_floats(SB_SHAPE(1));
    warm_up(x);
    for (int i = 0; i < 100; i++) {
        float value = (float)i;
        OK(sb_write(context, x, &value, sizeof value));
        OK(sb_add(context, x, x, x));
        OK(sb_read(context, &value, sizeof value, x));
        OK(sb_finish(context));
        cr_assert(value == (float)(2 * i));
    }
    cr_expect_eq(driver_calls(), 0);
}

static float doubled_on_loan(float *memory, int64_t count) {
    sb_tensor x = sb_tensor_wrap(NULL, 0, SB_FLOAT32, SB_SHAPE(count));
    OK(sb_tensor_borrow(context, &x, memory, true));
    OK(sb_add(context, x, x, x));
    OK(sb_return_borrowed(context));
    return memory[count - 1];
}

Test(direct, memory_that_is_lent_again_needs_no_new_buffer) {
    float memory[3] = {1, 1, 1};
    cr_expect(doubled_on_loan(memory + 1, 1) == 2);
    shim = (shim_tally){0};
    memory[1] = 5;
    cr_expect(doubled_on_loan(memory + 1, 1) == 10);
    cr_expect_eq(driver_calls(), 0);

    // Neither another length nor a loan for reading may get the kept buffer.
    cr_expect(doubled_on_loan(memory + 1, 2) == 2 && memory[0] == 1);
    sb_tensor x = sb_tensor_wrap(NULL, 0, SB_FLOAT32, SB_SHAPE(1));
    OK(sb_tensor_borrow(context, &x, memory + 1, false));
    REFUSED(sb_fill(context, x, 0), SB_ERROR_ARGUMENT, "read-only");
    OK(sb_return_borrowed(context));
}

Test(direct, the_drivers_threads_see_what_changed_between_two_loans) {
    float *memory = allocate(LARGE, sizeof(float));
    for (int i = 1; i <= 3; i++) {
        memory[LARGE - 1] = (float)i;
        cr_expect(doubled_on_loan(memory, LARGE) == (float)(2 * i));
    }
    free(memory);
}

Test(direct, small_and_large_launches_keep_their_order) {
    sb_tensor all = empty_floats(SB_SHAPE(LARGE)), last = sb_slice(all, 0, LARGE - 1, 1);
    sb_tensor one = floats_of((float[]){1}, SB_SHAPE(1));
    OK(sb_fill(context, all, 0));
    float expected = 0;
    shim = (shim_tally){0};
    for (int round = 0; round < 12; round++) {
        OK(sb_add(context, all, all, all));
        for (int i = 0; i < 3 * round; i++)
            OK(sb_add(context, last, last, one));
        expected = 2 * expected + (float)(3 * round);
        if (round % 3 == 0)
            cr_assert(value_of(last) == expected);
        if (round % 4 == 0)
            OK(sb_write(context, last, &expected, sizeof expected));
    }
    cr_expect(value_of(last) == expected);
    cr_expect_geq(shim.launches, 12);
}

// The large launch stands still behind the gate, so a launch that waited would never return.
Test(direct, small_launches_queue_behind_a_large_one_and_leave_the_queue_after_it, .timeout = 120) {
    sb_tensor all = empty_floats(SB_SHAPE(LARGE)), x = sb_slice(all, 0, LARGE - 1, 1);
    warm_up(x);
    cl_event gate = clCreateUserEvent(context->handle, NULL);
    cr_assert_eq(clEnqueueBarrierWithWaitList(context->queue, 1, &gate, NULL), CL_SUCCESS);
    OK(sb_fill(context, all, 1));
    for (int i = 0; i < 100; i++)
        OK(sb_add(context, x, x, x));
    cr_expect(shim.launches == 101 && shim.waits == 0);

    const sb_commands *commands = &context->commands;
    cl_event large = commands->ring[commands->first & (commands->capacity - 1)].event;
    clSetUserEventStatus(gate, CL_COMPLETE);
    clWaitForEvents(1, &large);
    for (int i = 0; i < 20; i++)
        OK(sb_add(context, x, x, x));
    cr_expect_eq(shim.launches, 101);
    cr_expect(value_of(x) == 0x1p120F);
    clReleaseEvent(gate);
}

static void expect_only_the_queue(void) {
    sb_tensor x = empty_floats(SB_SHAPE(1));
    warm_up(x);
    OK(sb_add(context, x, x, x));
    cr_expect(value_of(x) == 2);
    cr_expect(shim.launches == 1 && shim.copies == 1);
}

Test(direct, a_queue_that_the_caller_knows_gets_every_launch) {
    sb_context *opened = context;
    cl_command_queue queue = sb_context_queue(opened);
    expect_only_the_queue();
    cr_assert_eq(sb_context_adopt(&context, queue, NULL), SB_OK);
    sb_context_close(opened);
    expect_only_the_queue();
}

Test(direct, a_variable_turns_direct_calls_off) {
    close_context();
    setenv("SAMEBITS_DIRECT_CALLS", "no", 1);
    sb_error error;
    cr_expect_eq(sb_context_open(&context, NULL, &error), SB_ERROR_ARGUMENT);
    CONTAINS(error.message, "must be one of: off, on");
    setenv("SAMEBITS_DIRECT_CALLS", "off", 1);
    open_context();
    expect_only_the_queue();
}

static void flush_subnormals(void) {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" ::"r"(1UL << 24));
#endif
}

Test(direct, the_callers_floating_point_mode_changes_no_bit_and_is_kept) {
    sb_tensor a = floats_of((float[]){1, 0x1p-149F}, SB_SHAPE(2));
    sb_tensor b = floats_of((float[]){0x1p-30F, 0x1p-149F}, SB_SHAPE(2));
    sb_tensor y = empty_floats(SB_SHAPE(2));
    OK(sb_add(context, y, b, a));
    warm_up(y);
    flush_subnormals();
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    OK(sb_add(context, y, a, b));
    cr_expect_eq(fetestexcept(FE_ALL_EXCEPT), 0);
    volatile float tiny = 0x1p-149F, one = 1;
    cr_expect(tiny + tiny == 0 && one + 0x1p-30F > 1);
    cr_expect_arr_eq(contents_of(y), ((uint32_t[]){0x3f800000, 2}), 2 * sizeof(uint32_t));
    cr_expect_eq(driver_calls(), 0);
}

static void *double_in_place(void *x) {
    sb_add(context, *(sb_tensor *)x, *(sb_tensor *)x, *(sb_tensor *)x);
    return NULL;
}

static long launches_from_a_thread(sb_tensor x, size_t stack_bytes) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    warm_up(x);
    cr_assert_eq(pthread_create(&thread, &attributes, double_in_place, &x), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    cr_expect(value_of(x) == 2);
    return shim.launches;
}

Test(direct, a_thread_with_a_small_stack_uses_the_queue) {
    sb_tensor x = empty_floats(SB_SHAPE(1));
    cr_expect_eq(launches_from_a_thread(x, 512 << 10), 1);
    cr_expect_eq(launches_from_a_thread(x, 8 << 20), 0);
}

Test(direct, a_replay_runs_directly_and_reports_a_bad_index) {
    sb_tensor y = empty_floats(SB_SHAPE(1)), x = floats_of((float[]){4, 5, 6}, SB_SHAPE(3));
    sb_tensor index = ints_of((int32_t[]){2}, SB_SHAPE(1));
    const cl_mem buffers[] = {y.buffer, x.buffer, index.buffer};
    sb_recording *recording = sb_recording_begin(context);
    OK(sb_index(context, y, x, &index, 1, 0));
    cr_assert(sb_recording_end(recording, buffers, 3));
    OK(sb_finish(context));
    shim = (shim_tally){0};
    OK(sb_write(context, index, (int32_t[]){1}, sizeof(int32_t)));
    OK(sb_replay(context, recording, buffers));
    cr_expect(value_of(y) == 5);
    OK(sb_write(context, index, (int32_t[]){3}, sizeof(int32_t)));
    OK(sb_replay(context, recording, buffers));
    REFUSED(sb_finish(context), SB_ERROR_INDEX, "sb_index: the index at position 0 is 3");
    cr_expect_eq(driver_calls(), 0);
    sb_recording_destroy(recording);
}

Test(direct, the_callers_own_buffer_goes_through_the_queue) {
    sb_tensor x = empty_floats(SB_SHAPE(1));
    warm_up(x);
    cl_mem own = clCreateBuffer(context->handle, CL_MEM_READ_WRITE, sizeof(float), NULL, NULL);
    sb_tensor y = sb_tensor_wrap(own, 0, SB_FLOAT32, SB_SHAPE(1));
    OK(sb_add(context, y, x, x));
    cr_expect(value_of(y) == 2 && shim.launches == 1);
    clReleaseMemObject(own);
}
