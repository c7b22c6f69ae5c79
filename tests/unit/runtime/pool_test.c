// Tests what the pool keeps, and what happens when device memory runs out.
#include "shim/shim.h"
#include "support.h"

#include <pthread.h>

TestSuite(pool, .fini = close_context);

#define MIB ((int64_t)1 << 20)

static sb_status use_mebibytes(sb_tensor *x, int64_t count) {
    sb_status status = sb_tensor_create(context, x, SB_FLOAT32, SB_SHAPE(count * MIB / 4));
    return status == SB_OK ? sb_fill(context, sb_slice(*x, 0, 0, 1), (float)count) : status;
}

static void use_and_release(int64_t mebibytes) {
    sb_tensor x;
    OK(use_mebibytes(&x, mebibytes));
    cr_expect(value_of(sb_slice(x, 0, 0, 1)) == (float)mebibytes);
    sb_tensor_release(context, &x);
}

static void open_device_that_offers(const char *mebibytes) {
    setenv("SHIM_MEMORY_MIB", "1024", 1);
    setenv("SHIM_OFFERED_MIB", mebibytes, 1);
    open_context();
}

Test(pool, growing_shapes_leave_little_behind) {
    open_device_that_offers("921");
    for (int64_t mebibytes = 1; mebibytes <= 400; mebibytes++) {
        use_and_release(mebibytes);
        cr_assert_leq((int64_t)sb_context_memory(context).bytes, (mebibytes * 3 / 2 + 18) * MIB);
    }
    cr_expect_eq(shim.refused_buffers, 0);
}

Test(pool, attention_at_rising_lengths_holds_little_more_than_it_needs) {
    open_context();
    sb_tensor x = random_floats(SB_SHAPE(4096, 2)), y = empty_floats(SB_SHAPE(4096, 2));
    for (int64_t length = 256; length <= 4096; length += 256) {
        sb_tensor part = sb_slice(x, 0, 0, length);
        OK(sb_attention(context, sb_slice(y, 0, 0, length), part, part, part, NULL));
    }
    cr_expect_leq(sb_context_memory(context).bytes, 24 * MIB);
}

// Returns the peak of both passes over one head, without the operands.
static int64_t working_memory_of_attention(int64_t length) {
    sb_tensor x = random_floats(SB_SHAPE(length, 2)), all = empty_floats(SB_SHAPE(3, length, 2));
    sb_tensor dq = sb_select(all, 0, 0), dk = sb_select(all, 0, 1), dv = sb_select(all, 0, 2);
    sb_context_trim(context);
    uint64_t before = sb_context_pool(context).in_use;
    OK(sb_attention(context, dq, x, x, x, NULL));
    OK(sb_attention_backward(context, dq, dk, dv, x, x, x, x, NULL));
    return (int64_t)(sb_context_pool(context).peak_in_use - before);
}

Test(pool, attention_takes_memory_in_proportion_to_the_length) {
    open_context();
    cr_expect_leq(working_memory_of_attention(2048), 5 * MIB);
    cr_expect_leq(working_memory_of_attention(8192), 20 * MIB);
}

// Another program holds most of this device, so the pool learns of the limit only by a refusal.
static void check_trim_and_retry(void) {
    open_device_that_offers("100");
    use_and_release(12);
    use_and_release(72);
    use_and_release(96);
    use_and_release(12);
    cr_expect_gt(shim.refused_buffers, 0);

    sb_tensor held, refused;
    OK(use_mebibytes(&held, 60));
    REFUSED(use_mebibytes(&refused, 60), SB_ERROR_MEMORY, "out of memory");
    sb_tensor_release(context, &refused);
    cr_expect(value_of(sb_slice(held, 0, 0, 1)) == 60);
}

Test(pool, trims_and_retries_when_a_buffer_is_refused) {
    check_trim_and_retry();
}

Test(pool, trims_and_retries_when_a_buffers_first_use_is_refused) {
    setenv("SHIM_LAZY", "1", 1);
    setenv("SAMEBITS_DIRECT_CALLS", "off", 1);
    check_trim_and_retry();
}

// The promise lies inside a class of sizes, which reaches from 32 to 36 MiB.
static void open_card_of_136_mebibytes(bool is_nvidia) {
    if (is_nvidia)
        setenv("SHIM_PTX", "ret;", 1);
    setenv("SHIM_MEMORY_MIB", "136", 1);
    setenv("SHIM_PROMISED_MIB", "34", 1);
    open_context();
}

Test(pool, a_tensor_may_pass_the_quarter_that_nvidia_promises) {
    open_card_of_136_mebibytes(true);
    // None of these fits into the buffer of the one before.
    static const int64_t sizes[] = {33, 35, 36, 100};
    sb_tensor x;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        OK(use_mebibytes(&x, sizes[i]));
        size_t bytes = 0;
        clGetMemObjectInfo(x.buffer, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
        cr_expect_geq((int64_t)bytes, sizes[i] * MIB);
        cr_expect(value_of(sb_slice(x, 0, 0, 1)) == (float)sizes[i]);
        sb_tensor_release(context, &x);
    }
    const long waits = shim.waits;
    OK(use_mebibytes(&x, 100));
    cr_expect_eq(shim.waits, waits);
    REFUSED(use_mebibytes(&x, 137), SB_ERROR_MEMORY, "largest buffer has 142606336");
}

Test(pool, other_drivers_are_taken_at_their_word) {
    open_card_of_136_mebibytes(false);
    sb_tensor x;
    REFUSED(use_mebibytes(&x, 35), SB_ERROR_MEMORY, "largest buffer has 35651584");
}

// The refusal comes before any op uses the tensor, and the context works on.
static void check_that_the_quarter_is_named(void) {
    open_card_of_136_mebibytes(true);
    sb_tensor x;
    REFUSED(sb_tensor_create(context, &x, SB_UINT8, SB_SHAPE(60 * MIB)), SB_ERROR_MEMORY,
            "NVIDIA's driver promises only a quarter of the card");
    use_and_release(33);
}

Test(pool, a_refusal_beyond_the_promise_names_its_cause) {
    setenv("SHIM_BEYOND_PROMISE", "refused", 1);
    check_that_the_quarter_is_named();
}

Test(pool, a_late_refusal_beyond_the_promise_names_its_cause) {
    setenv("SHIM_LAZY", "1", 1);
    setenv("SHIM_OFFERED_MIB", "50", 1);
    check_that_the_quarter_is_named();
}

Test(pool, a_buffer_beyond_the_promise_must_keep_what_is_written) {
    setenv("SHIM_BEYOND_PROMISE", "lost", 1);
    check_that_the_quarter_is_named();
}

// No buffer of one phase serves another, so the pattern needs three times its peak.
static void run_three_phases(void) {
    sb_tensor held[64];
    for (int64_t count = 64; count > 0; count /= 8) {
        for (int64_t i = 0; i < count; i++)
            OK(use_mebibytes(&held[i], 64 / count));
        for (int64_t i = 0; i < count; i++)
            sb_tensor_release(context, &held[i]);
    }
}

Test(pool, a_repeating_pattern_soon_allocates_nothing) {
    open_context();
    run_three_phases();
    run_three_phases();
    uint64_t allocations = sb_context_memory(context).allocations;
    run_three_phases();
    cr_expect_eq(sb_context_memory(context).allocations, allocations);
}

Test(pool, says_what_is_in_use_and_trims_the_rest) {
    open_context();
    sb_context_trim(context);
    uint64_t own = sb_context_pool(context).in_use;
    sb_tensor kept, released;
    OK(use_mebibytes(&kept, 1));
    OK(use_mebibytes(&released, 2));
    sb_tensor twin = released;
    sb_tensor_release(context, &released);
    sb_tensor_release(context, &twin);
    sb_pool_use use = sb_context_pool(context);
    cr_expect(use.in_use == own + MIB && use.idle == 2 * MIB && use.peak_in_use == own + 3 * MIB);
    sb_context_trim(context);
    use = sb_context_pool(context);
    cr_expect(use.in_use == own + MIB && use.idle == 0 && use.peak_in_use == use.in_use);
    cr_expect_eq(sb_context_memory(context).bytes, use.in_use);
}

enum { THREADS = 4, TENSORS_PER_THREAD = 5000 };

static void *release_all(void *tensors) {
    for (int i = 0; i < TENSORS_PER_THREAD; i++)
        sb_tensor_release(context, (sb_tensor *)tensors + i);
    return NULL;
}

Test(pool, other_threads_release_tensors_while_the_context_works) {
    open_context();
    static sb_tensor tensors[THREADS][TENSORS_PER_THREAD];
    sb_tensor total = floats_of((float[]){0}, SB_SHAPE(1));
    uint64_t in_use = sb_context_pool(context).in_use;
    for (int i = 0; i < THREADS * TENSORS_PER_THREAD; i++)
        tensors[i % THREADS][i / THREADS] = empty_floats(SB_SHAPE(1 + i % 300));
    pthread_t threads[THREADS];
    for (int t = 0; t < THREADS; t++)
        cr_assert_eq(pthread_create(&threads[t], NULL, release_all, tensors[t]), 0);
    for (int i = 0; i < 1000; i++) {
        sb_tensor one = floats_of((float[]){1}, SB_SHAPE(1));
        OK(sb_add(context, total, total, one));
        sb_tensor_release(context, &one);
        if (i % 100 == 0)
            sb_context_trim(context);
    }
    for (int t = 0; t < THREADS; t++)
        cr_assert_eq(pthread_join(threads[t], NULL), 0);
    cr_expect(value_of(total) == 1000);
    cr_expect_eq(sb_context_pool(context).in_use, in_use);
}

TestSuite(memory_limit, .init = enter_scratch_folder, .fini = leave_scratch_folder);

Test(memory_limit, training_says_that_memory_ran_out) {
    // The driver's threads take address space too, so their number is fixed.
    setenv("POCL_MAX_PTHREAD_COUNT", "2", 1);
    expect_command("ulimit -v 4000000; samebits train \"$sample\" --hidden 8192 --layers 16", 1,
                   "out of memory");
    // The driver fits here, but not its compiler; and here not even the driver.
    expect_command("ulimit -v 600000; samebits train \"$sample\" $tiny", 1, "out of memory");
    expect_command("ulimit -v 100000; samebits train \"$sample\" $tiny", 1, "out of memory");
}
