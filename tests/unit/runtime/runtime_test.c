// Tests contexts, borrowed memory, overlaps and the messages of errors.
#include "runtime/kernels/program.h"
#include "support.h"

#include <math.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(runtime, .init = open_context, .fini = close_context);

Test(runtime, ops_work_on_borrowed_host_memory) {
    float memory[6] = {1, 2, 3, 4, 5, 6}, results[3] = {0};
    sb_tensor x = sb_tensor_wrap(NULL, 0, SB_FLOAT32, SB_SHAPE(3)), y = x, straddling = x, back = x;
    back.strides[0] = -1;
    OK(sb_tensor_borrow(context, &x, memory, false));
    OK(sb_tensor_borrow(context, &back, memory + 2, false));
    OK(sb_tensor_borrow(context, &y, results, true));
    REFUSED(sb_tensor_borrow(context, &straddling, memory + 2, false), SB_ERROR_ARGUMENT,
            "overlaps");
    REFUSED(sb_exp(context, x, y), SB_ERROR_ARGUMENT, "read-only");
    OK(sb_subtract(context, y, x, back));
    OK(sb_return_borrowed(context));
    cr_expect_arr_eq(results, ((float[]){-2, 0, 2}), sizeof results);
}

Test(runtime, works_on_the_callers_queue_and_buffers) {
    cl_device_id device = sb_context_device(context)->id;
    cl_context theirs = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(theirs, device, 0, NULL);
    float values[] = {9, 1, 2, 3, 9};
    cl_mem memory = clCreateBuffer(theirs, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
    sb_tensor x = sb_tensor_wrap(memory, 1, SB_FLOAT32, SB_SHAPE(3));
    REFUSED(sb_negate(context, x, x), SB_ERROR_ARGUMENT, "another OpenCL context");

    sb_context *adopted = NULL;
    cr_assert_eq(sb_context_adopt(&adopted, queue, NULL), SB_OK);
    cr_assert_eq(sb_scale(adopted, x, x, 2), SB_OK);
    sb_context_close(adopted);
    cr_assert_eq(
        clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL),
        CL_SUCCESS);
    cr_expect_arr_eq(values, ((float[]){9, 2, 4, 6, 9}), sizeof values);

    sb_error error;
    cl_command_queue unordered =
        clCreateCommandQueue(theirs, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cr_expect_eq(sb_context_adopt(&adopted, unordered, &error), SB_ERROR_ARGUMENT);
    CONTAINS(error.message, "in-order");
    clReleaseCommandQueue(unordered);
    clReleaseMemObject(memory);
    clReleaseCommandQueue(queue);
    clReleaseContext(theirs);
}

Test(runtime, a_context_beside_another_sees_the_work_before_a_mark) {
    sb_context *beside = NULL;
    cr_expect_eq(sb_context_open_beside(&beside, NULL, NULL), SB_ERROR_ARGUMENT);
    cr_assert_eq(sb_context_open_beside(&beside, context, NULL), SB_OK);
    // This is too much work for a direct call, so it is still in the queue.
    enum { COUNT = 1 << 22, DOUBLINGS = 10 };
    const sb_tensor x = empty_floats(SB_SHAPE(COUNT));
    OK(sb_fill(context, x, 1));
    for (int i = 0; i < DOUBLINGS; i++)
        OK(sb_scale(context, x, x, 2));
    cl_event mark = NULL;
    REFUSED(sb_context_mark(context, NULL), SB_ERROR_ARGUMENT, "NULL");
    REFUSED(sb_context_await(context, mark), SB_ERROR_ARGUMENT, "NULL");
    OK(sb_context_mark(context, &mark));
    cr_assert_eq(sb_context_await(beside, mark), SB_OK);
    float last = 0;
    const sb_tensor end = sb_tensor_wrap(x.buffer, COUNT - 1, SB_FLOAT32, SB_SHAPE(1));
    cr_assert_eq(sb_read(beside, &last, sizeof last, end), SB_OK);
    cr_expect_eq(last, 1 << DOUBLINGS);
    sb_context_close(beside);
}

Test(runtime, errors_name_the_op_the_operand_and_the_values) {
    sb_tensor a = random_floats(SB_SHAPE(2, 3)), b = random_floats(SB_SHAPE(4, 5)),
              c = empty_floats(SB_SHAPE(2, 5)), labels = ints_of((int32_t[]){0, 1}, SB_SHAPE(2));
    sb_tensor too_long = sb_tensor_wrap(a.buffer, 0, SB_FLOAT32, SB_SHAPE(100000));
    REFUSED(sb_matmul(context, c, a, b), SB_ERROR_ARGUMENT,
            "sb_matmul: a [2, 3] times b [4, 5] does not give c [2, 5]");
    REFUSED(sb_add(context, c, c, a), SB_ERROR_ARGUMENT,
            "b has shape [2, 3], which does not broadcast to [2, 5]");
    REFUSED(sb_exp(context, c, labels), SB_ERROR_ARGUMENT, "x is int32, and must be float32");
    REFUSED(sb_sum(context, c, a, 2), SB_ERROR_ARGUMENT, "no axis 2");
    REFUSED(sb_max(context, sb_select(c, 1, 0), sb_slice(a, 1, 0, 0), 1), SB_ERROR_ARGUMENT,
            "nothing along the axis");
    REFUSED(sb_fill(context, too_long, 0), SB_ERROR_ARGUMENT, "reaches elements 0 to 99999");
    REFUSED(sb_fill(context, sb_slice(a, 1, 2, 2), 0), SB_ERROR_ARGUMENT, "range outside the axis");
    REFUSED(sb_fill(context, sb_reshape(sb_transpose(a, 0, 1), SB_SHAPE(6)), 0), SB_ERROR_ARGUMENT,
            "not dense");
    REFUSED(sb_exp(context, c, SB_NONE), SB_ERROR_ARGUMENT, "absent");
    REFUSED(sb_dropout(context, a, a, 1.5F, (sb_random){0}), SB_ERROR_ARGUMENT, "p is 1.5");
    REFUSED(sb_random_integers(context, labels, 3, 3, (sb_random){0}), SB_ERROR_ARGUMENT, "[3, 3)");
    REFUSED(sb_random_bits(context, labels, (sb_random){.offset = UINT64_MAX}), SB_ERROR_ARGUMENT,
            "fewer than 2 words");
    REFUSED(sb_read(context, (float[2]){0}, 8, a), SB_ERROR_ARGUMENT,
            "has 24 bytes, and the host memory 8");
    REFUSED(sb_lstm(context, NULL, NULL, &(sb_rnn_flow){a}, NULL, NULL), SB_ERROR_ARGUMENT, "NULL");
    REFUSED(sb_tensor_create(context, &c, SB_FLOAT32, SB_SHAPE(INT32_MAX, INT32_MAX, 4)),
            SB_ERROR_ARGUMENT, "more than 2^46");
    REFUSED(sb_tensor_create(context, &c, SB_FLOAT32, SB_SHAPE(1 << 22, 1 << 22)), SB_ERROR_MEMORY,
            "largest buffer");
    cr_expect_eq(sb_exp(NULL, a, a), SB_ERROR_ARGUMENT);
}

Test(runtime, overlap_is_refused_unless_it_is_harmless) {
    sb_tensor x = random_floats(SB_SHAPE(4, 4)), left = sb_slice(x, 1, 0, 2),
              right = sb_slice(x, 1, 2, 2);
    OK(sb_add(context, x, x, x));
    OK(sb_copy(context, left, right));
    cr_expect(same_bits(left, right));
    REFUSED(sb_copy(context, left, sb_slice(x, 1, 1, 2)), SB_ERROR_ARGUMENT, "x overlaps y");
    REFUSED(sb_copy(context, x, sb_transpose(x, 0, 1)), SB_ERROR_ARGUMENT, "x overlaps y");
    REFUSED(sb_matmul(context, x, x, x), SB_ERROR_ARGUMENT, "a overlaps c");
    REFUSED(sb_fill(context, sb_broadcast(x, SB_SHAPE(2, 4, 4)), 0), SB_ERROR_ARGUMENT,
            "make its elements overlap");
}

static void check_bad_indices(void) {
    sb_tensor table = floats_of((float[]){1, 2, 3}, SB_SHAPE(3)), rows = empty_floats(SB_SHAPE(3));
    static const int32_t bad[] = {3, -1, INT32_MAX, INT32_MIN};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        sb_tensor indices = ints_of((int32_t[]){2, bad[i], 2}, SB_SHAPE(3)),
                  sums = floats_of((float[3]){0}, SB_SHAPE(3));
        char *message = format_text(
            "sb_gather: the index at position 1 is %d, and must be at least 0 and below 3", bad[i]);
        OK(sb_gather(context, rows, table, indices, SB_IGNORE_NOTHING));
        REFUSED(sb_finish(context), SB_ERROR_INDEX, message);
        cr_expect_arr_eq(contents_of(rows), ((float[]){3, 0, 3}), 3 * sizeof(float));
        OK(sb_scatter_add(context, sums, indices, table, SB_IGNORE_NOTHING));
        REFUSED(sb_read(context, (float[3]){0}, 12, sums), SB_ERROR_INDEX, "sb_scatter_add");
        OK(sb_scatter_add(context, sums, indices, table, bad[i]));
        cr_expect_arr_eq(contents_of(sums), ((float[]){0, 0, 8}), 3 * sizeof(float));
        OK(sb_cross_entropy(context, sb_select(rows, 0, 0), random_floats(SB_SHAPE(3, 3)), indices,
                            NULL));
        REFUSED(sb_finish(context), SB_ERROR_INDEX, "sb_cross_entropy");
        cr_expect(isnan(value_of(rows)));
        free(message);
    }
}

Test(runtime, a_bad_index_is_skipped_and_reported_under_both_schedules) {
    check_bad_indices();
    close_context();
    setenv("SAMEBITS_SCHEDULE", "gpu", 1);
    open_context();
    check_bad_indices();
}

Test(runtime, work_that_a_driver_would_cut_short_is_refused) {
    context->target.iteration_limit = 100;
    REFUSED(sb_matmul(context, empty_floats(SB_SHAPE(2, 2)), empty_floats(SB_SHAPE(2, 9)),
                      empty_floats(SB_SHAPE(9, 2))),
            SB_ERROR_UNSUPPORTED, "cuts loops short");
}

Test(runtime, a_forked_child_gets_an_error) {
    sb_tensor x = random_floats(SB_SHAPE(4));
    pid_t child = fork();
    if (child == 0) {
        bool refused = sb_exp(context, x, x) == SB_ERROR_UNSUPPORTED &&
                       strstr(sb_context_error(context), "fork");
        sb_context_close(context);
        _exit(refused ? 0 : 1);
    }
    int status = -1;
    cr_expect(waitpid(child, &status, 0) == child && status == 0);
}

Test(runtime, hazards_in_ptx_are_found) {
    static const char *const bad[] = {"add.f32",        "mul.f32",      "mad.f32",
                                      "fma.rn.ftz.f32", "div.full.f32", "sqrt.approx.f32",
                                      "add.rz.f32"};
    size_t length = 0;
    cr_expect_null(sb_ptx_find_hazard("// add.f32\n.reg .f32 %f<9>;\n\tadd.rn.f32 %f1, %f2, %f3; "
                                      "add.s32 %r1, %r1, 1; ld.global.f32 %f1, [%rd1];",
                                      &length));
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        char *text = format_text("mov.f32 %%f1, %%f2;\n\t@%%p1 %s\t%%f1, %%f2, %%f3;", bad[i]);
        const char *found = sb_ptx_find_hazard(text, &length);
        cr_expect(found && length == strlen(bad[i]) && strncmp(found, bad[i], length) == 0, "%s",
                  bad[i]);
        free(text);
    }
}
