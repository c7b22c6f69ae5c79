// Tests lost work, flushes, uploads and borrowed memory, on drivers that the shim plays.
#include "runtime/device/context.h"
#include "shim/shim.h"
#include "support.h"

static void set_up(void) {
    setenv("SAMEBITS_DIRECT_CALLS", "off", 1);
    enter_scratch_folder();
    open_context();
}

static void tear_down(void) {
    close_context();
    leave_scratch_folder();
}

TestSuite(queue, .init = set_up, .fini = tear_down);

static void reopen(void) {
    close_context();
    open_context();
}

typedef enum wait_kind { FINISH, READ, DIGEST, RETURN, WRITE_OWN_BUFFER, WAIT_KINDS } wait_kind;

static sb_status wait_by(wait_kind kind, sb_tensor x) {
    float value = 0;
    sb_digest digest;
    switch (kind) {
    case FINISH:
        return sb_finish(context);
    case READ:
        return sb_read(context, &value, sizeof value, x);
    case DIGEST:
        return sb_tensor_digest(context, &digest, x);
    case RETURN:
        return sb_return_borrowed(context);
    default:
        x.buffer = clCreateBuffer(context->handle, CL_MEM_READ_WRITE, sizeof value, NULL, NULL);
        sb_status status = sb_write(context, x, &value, sizeof value);
        clReleaseMemObject(x.buffer);
        return status;
    }
}

// The kernel after the lost one succeeds, as it may once a GPU is back.
static void check_lost_work(wait_kind kind, const char *cause) {
    sb_tensor y = floats_of((float[]){7}, SB_SHAPE(1)), b = floats_of((float[]){8}, SB_SHAPE(1));
    setenv("SHIM_LOSE", "map_add_kernel", 1);
    OK(sb_add(context, y, y, b));
    OK(sb_multiply(context, b, b, b));
    REFUSED(wait_by(kind, y), SB_ERROR_OPENCL, cause);
    unsetenv("SHIM_LOSE");
    long launches = shim.launches;
    REFUSED(sb_multiply(context, b, b, b), SB_ERROR_OPENCL, "the device lost work");
    REFUSED(sb_tensor_create(context, &b, SB_FLOAT32, SB_SHAPE(1)), SB_ERROR_OPENCL, "close it");
    for (wait_kind later = 0; later < WAIT_KINDS; later++)
        REFUSED(wait_by(later, y), SB_ERROR_OPENCL, "the device lost work");
    cr_expect_eq(shim.launches, launches);
}

Test(queue, every_wait_reports_a_failed_event_and_the_context_then_refuses_work) {
    for (wait_kind kind = 0; kind < WAIT_KINDS; kind++, reopen())
        check_lost_work(kind, "in sb_add, map_add failed with OpenCL error -5");
}

Test(queue, a_failure_that_the_driver_tells_only_once_is_remembered) {
    setenv("SHIM_TELL_ONCE", "1", 1);
    for (wait_kind kind = 0; kind < WAIT_KINDS; kind++, reopen())
        check_lost_work(kind, "the device lost work");
}

Test(queue, lost_work_is_not_forgotten_under_thousands_of_later_launches) {
    sb_tensor x = random_floats(SB_SHAPE(1));
    setenv("SHIM_LOSE", "map_add_kernel", 1);
    OK(sb_add(context, x, x, x));
    for (int i = 0; i < 5000; i++)
        sb_multiply(context, x, x, x);
    REFUSED(sb_finish(context), SB_ERROR_OPENCL, "in sb_add");
}

Test(queue, training_that_loses_a_kernel_prints_no_digest) {
    const command_result *result =
        shell("LD_PRELOAD=$shim SHIM_LOSE=adam_list samebits train \"$sample\" $tiny");
    cr_expect_eq(result->status, 1);
    CONTAINS(result->err, "the device lost work");
    cr_expect_null(strstr(result->out, "digest"));
}

static long flushes_of_small_ops(int count) {
    sb_tensor x = random_floats(SB_SHAPE(1 << 10));
    OK(sb_finish(context));
    long flushes = 0;
    for (int i = 0; i < count; i++) {
        OK(sb_negate(context, x, x));
        flushes += shim.launches_since_flush == 0;
    }
    return flushes;
}

Test(queue, a_gpu_is_flushed_by_accumulated_work_until_the_caller_has_its_queue) {
    context->calls_directly = false;
    context->device.type = SB_DEVICE_GPU;
    cr_expect_eq(flushes_of_small_ops(512), 9); // after 4, 8, 16, 32, 64, 128, 256, 384 and 512
    context->target.launch_work = 1;
    cr_expect_eq(flushes_of_small_ops(3), 3);
    context->target.launch_work = INT64_MAX;
    cr_expect_eq(flushes_of_small_ops(3), 0);
    sb_context_queue(context);
    cr_expect_eq(flushes_of_small_ops(3), 3);
}

Test(queue, on_a_cpu_every_op_flushes_and_each_slice_of_a_long_launch_goes_alone) {
    sb_tensor x = random_floats(SB_SHAPE(1 << 20)), y = empty_floats(SB_SHAPE(1 << 20));
    OK(sb_negate(context, y, x));
    cr_expect_eq(shim.launches_since_flush, 0);
    context->target.launch_work = 1 << 18;
    shim = (shim_tally){0};
    OK(sb_negate(context, x, x));
    cr_expect_gt(shim.launches, 4);
    cr_expect_eq(shim.most_launches_in_a_flush, 1);
    cr_expect_eq(shim.launches_with_offset + shim.waits + shim.buffer_queries, 0);
    cr_expect(same_bits(x, y));
}

// The queue stands still behind the gate, so a write that waited would never return.
Test(queue, uploads_do_not_wait_and_keep_their_own_copy, .timeout = 120) {
    enum { LARGE = 1 << 20 };
    float *values = allocate(LARGE, sizeof(float));
    sb_tensor small = empty_floats(SB_SHAPE(1)), large = empty_floats(SB_SHAPE(LARGE));
    cl_event gate = clCreateUserEvent(context->handle, NULL);
    cr_assert_eq(clEnqueueBarrierWithWaitList(context->queue, 1, &gate, NULL), CL_SUCCESS);
    for (int i = 1; i <= 1000; i++) {
        values[0] = (float)i;
        OK(sb_write(context, small, values, sizeof(float)));
    }
    OK(sb_write(context, large, values, LARGE * sizeof(float)));
    values[0] = -1;
    clSetUserEventStatus(gate, CL_COMPLETE);
    cr_expect(value_of(small) == 1000 && value_of(large) == 1000);
    cr_expect_eq(context->commands.count + context->commands.staged_bytes, 0);
    clReleaseEvent(gate);
    free(values);
}

// Borrows in a shuffled order, and more pieces than the table of them starts with.
static void check_borrowing(void) {
    enum { PIECES = 301, STEP = 100 };
    static float memory[PIECES][2];
    const sb_tensor one = sb_tensor_wrap(NULL, 0, SB_FLOAT32, SB_SHAPE(1));
    sb_tensor x = one;
    for (int k = 0; k < PIECES; k++) {
        int i = k * STEP % PIECES;
        sb_tensor y = one;
        memory[i][0] = memory[i][1] = (float)i;
        OK(sb_tensor_borrow(context, &x, &memory[i][0], false));
        OK(sb_tensor_borrow(context, &y, &memory[i][1], true));
        OK(sb_add(context, y, y, x));
    }
    REFUSED(sb_fill(context, x, 0), SB_ERROR_ARGUMENT, "read-only");
    REFUSED(sb_tensor_borrow(context, &x, &memory[7][0], true), SB_ERROR_ARGUMENT, "overlaps");
    OK(sb_return_borrowed(context));
    for (int i = 0; i < PIECES; i++)
        cr_expect(memory[i][0] == (float)i && memory[i][1] == (float)(2 * i), "piece %d", i);
}

Test(queue, a_cpu_works_on_borrowed_memory_in_place) {
    check_borrowing();
    cr_expect_gt(shim.host_buffers, 0);
}

Test(queue, a_device_with_its_own_memory_gets_a_copy_of_borrowed_memory) {
    setenv("SHIM_GPU", "", 1);
    reopen();
    uint64_t in_use = sb_context_pool(context).in_use;
    check_borrowing();
    uint64_t allocations = sb_context_memory(context).allocations;
    check_borrowing();
    cr_expect_eq(shim.host_buffers, 0);
    cr_expect_eq(sb_context_memory(context).allocations, allocations);
    cr_expect_eq(sb_context_pool(context).in_use, in_use);
}
