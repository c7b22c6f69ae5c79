// Every case equals the reference bit for bit, under every schedule, size and kind of arithmetic.
#include "conformance/harness.h"
#include "runtime/device/context.h"
#include "support.h"

#include <fenv.h>

TestSuite(exactness, .fini = close_context);
// Each of these compiles every kernel once more, so plain scripts/test leaves them out.
TestSuite(rare_devices, .fini = close_context);

// In every `step`-th layout, from the dense one on.
static void check_family(const sb_family *family, int step) {
    for (const sb_case *spec = family->cases; spec < family->cases + family->count; spec++) {
        for (int layout = 0; layout < SB_LAYOUT_COUNT; layout += step) {
            sb_outcome outcome = sb_verify_case(context, spec, (sb_layout)layout);
            cr_expect_eq(outcome.verdict, SB_EQUAL, "%s", outcome.detail);
        }
    }
}

static void check_cases(int step) {
    for (const sb_family *const *family = sb_families; *family; family++)
        check_family(*family, step);
}

static void check_with(const char *schedule, const char *variable, const char *value,
                       bool every_layout) {
    setenv("SAMEBITS_SCHEDULE", schedule, 1);
    setenv(variable, value, 1);
    open_context();
    cr_assert_str_eq(sb_schedule_name(sb_context_schedule(context)), schedule);
    check_cases(every_layout ? 1 : SB_LAYOUT_MIXED);
}

Test(exactness, the_reference_gives_the_golden_digests) {
    size_t count = 0;
    for (const sb_family *const *family = sb_families; *family; family++) {
        for (size_t i = 0; i < (*family)->count; i++, count++) {
            sb_problem problem;
            cr_assert(sb_problem_create(&problem, &(*family)->cases[i]));
            sb_problem_solve(&problem);
            const char *golden = sb_golden_digest(problem.name);
            cr_expect(golden && strcmp(golden, sb_problem_digest(&problem).hex) == 0, "%s",
                      problem.name);
            sb_problem_destroy(&problem);
        }
    }
    cr_expect_eq(count, sb_golden_count(), "the golden table has a line that no case uses");
}

Test(exactness, cpu_schedule) {
    check_with("cpu", "SAMEBITS_ARITHMETIC", "native", true);
}
Test(exactness, gpu_schedule) {
    check_with("gpu", "SAMEBITS_ARITHMETIC", "native", true);
}
Test(rare_devices, sixteen_lanes) {
    check_with("cpu", "SAMEBITS_LANES", "16", false);
}
Test(rare_devices, groups_of_one) {
    check_with("gpu", "SAMEBITS_GROUP_SIZE", "1", false);
}

// The families in which a tile's sizes matter.
static void check_products_with(sb_tuning tuning) {
    open_context();
    OK(sb_context_set_tuning(context, &tuning));
    for (const sb_family *const *family = sb_families; *family; family++)
        if (strstr("matmul recurrent convolution", (*family)->name))
            check_family(*family, SB_LAYOUT_MIXED);
}

Test(rare_devices, tiles_of_other_heights) {
    check_products_with((sb_tuning){SB_SCHEDULE_CPU, 4, 8, 1, 16});
}

Test(rare_devices, tiles_of_other_depths) {
    check_products_with((sb_tuning){SB_SCHEDULE_GPU, 1, 6, 64, 32});
}

Test(rare_devices, own_divide) {
    check_with("cpu", "SAMEBITS_ARITHMETIC", "own-divide", false);
    cr_expect_eq(sb_context_arithmetic(context), SB_ARITHMETIC_OWN_DIVIDE);
}

Test(rare_devices, soft_arithmetic) {
    check_with("cpu", "SAMEBITS_ARITHMETIC", "soft", false);
    cr_expect_eq(sb_context_arithmetic(context), SB_ARITHMETIC_SOFT);
}

// The limits of a GPU's watchdog and of llvmpipe, and a device with many cores.
static void check_with_tight_limits(const char *schedule) {
    setenv("SAMEBITS_SCHEDULE", schedule, 1);
    open_context();
    context->target.launch_work = 1 << 18;
    context->target.iteration_limit = 60000;
    context->target.compute_units = 37;
    check_cases(SB_LAYOUT_COUNT);
}

Test(exactness, short_launches_on_the_cpu_schedule) {
    check_with_tight_limits("cpu");
}
Test(exactness, short_launches_on_the_gpu_schedule) {
    check_with_tight_limits("gpu");
}

// Each op of the case table at seeded random sizes no larger than a case's own, with random kinds
// of values, in a random layout.
static void check_random_sizes(const char *schedule) {
    setenv("SAMEBITS_SCHEDULE", schedule, 1);
    open_context();
    unsigned seed = 60 + (unsigned)*schedule;
    for (const sb_family *const *family = sb_families; *family; family++) {
        for (size_t i = 0; i < (*family)->count; i++) {
            sb_case spec = (*family)->cases[i];
            spec.flags = rand_r(&seed) % SB_LARGE;
            for (size_t d = 0; d < COUNT_OF(spec.size); d++)
                spec.size[d] =
                    spec.size[d] ? 1 + rand_r(&seed) % (spec.size[d] < 90 ? spec.size[d] : 90) : 0;
            sb_problem got, wanted;
            cr_assert(sb_problem_create(&got, &spec) && sb_problem_create(&wanted, &spec));
            sb_problem_solve(&wanted);
            sb_outcome outcome =
                sb_run_on_device(context, &got, (sb_layout)(rand_r(&seed) % SB_LAYOUT_COUNT));
            cr_expect_eq(outcome.verdict, SB_EQUAL, "%s", outcome.detail);
            cr_expect_str_eq(outcome.digest.hex, sb_problem_digest(&wanted).hex, "%s", got.name);
            sb_problem_destroy(&got);
            sb_problem_destroy(&wanted);
        }
    }
}

// Flush-to-zero and rounding upward, which the driver's threads inherit if they start later.
static void check_with_bent_floats(bool before_opening) {
    if (!before_opening)
        open_context();
    fesetround(FE_UPWARD);
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#endif
    if (before_opening)
        open_context();
    for (const sb_family *const *family = sb_families; *family; family++)
        for (const sb_case *spec = (*family)->cases; spec < (*family)->cases + (*family)->count;
             spec++)
            cr_expect((spec->flags & SB_LARGE) ||
                          sb_verify_case(context, spec, SB_LAYOUT_DENSE).verdict == SB_EQUAL,
                      "%s", spec->op->name);
}

Test(exactness, the_callers_float_modes_before_opening) {
    check_with_bent_floats(true);
}

Test(exactness, the_callers_float_modes_after_opening) {
    check_with_bent_floats(false);
}

Test(exactness, random_sizes_on_the_cpu_schedule) {
    check_random_sizes("cpu");
}
Test(exactness, random_sizes_on_the_gpu_schedule) {
    check_random_sizes("gpu");
}
