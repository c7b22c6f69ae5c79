// Every case equals the reference bit for bit, under every schedule, size and kind of arithmetic.
#include "runtime/device/context.h"
#include "support.h"

#include <fenv.h>

// tests/register.cmake runs the first suite once for each family. Each test of the last one
// compiles its kernels once more, so plain scripts/test leaves that suite out.
TestSuite(exactness, .fini = close_context);
TestSuite(any_conditions, .fini = close_context);
TestSuite(rare_devices, .fini = close_context);

// Each value is the step through the layouts, from the dense one on.
typedef enum layouts {
    EVERY_LAYOUT = 1,
    DENSE_AND_MIXED = SB_LAYOUT_MIXED,
    DENSE_ONLY = SB_LAYOUT_COUNT
} layouts;

static void check_case(const sb_case *spec, layouts step) {
    for (int layout = 0; layout < SB_LAYOUT_COUNT; layout += (int)step) {
        sb_outcome outcome = sb_verify_case(context, spec, (sb_layout)layout);
        cr_expect_eq(outcome.verdict, SB_EQUAL, "%s", outcome.detail);
    }
}

static void check_families(const sb_family *const *families, layouts step) {
    for (; *families; families++)
        for (size_t i = 0; i < (*families)->count; i++)
            check_case(&(*families)->cases[i], step);
}

static void open_with(const char *schedule, const char *variable, const char *value) {
    setenv("SAMEBITS_SCHEDULE", schedule, 1);
    setenv(variable, value, 1);
    open_context();
    cr_assert_str_eq(sb_schedule_name(sb_context_schedule(context)), schedule);
}

static void open_schedule(const char *schedule) {
    open_with(schedule, "SAMEBITS_ARITHMETIC", "native");
}

Test(exactness, cpu_schedule) {
    open_schedule("cpu");
    check_families(tested_families(), EVERY_LAYOUT);
}

Test(exactness, gpu_schedule) {
    open_schedule("gpu");
    check_families(tested_families(), EVERY_LAYOUT);
}

Test(any_conditions, the_reference_gives_the_golden_digests) {
    size_t count = 0;
    for (const sb_family *const *family = tested_families(); *family; family++) {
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
    if (tested_families() == sb_families)
        cr_expect_eq(count, sb_golden_count(), "the golden table has a line that no case uses");
}

// The limits are those of a GPU's watchdog and of llvmpipe, on a device with many cores.
static void check_with_tight_limits(const char *schedule) {
    open_schedule(schedule);
    context->target.launch_work = 1 << 18;
    context->target.iteration_limit = 60000;
    context->target.compute_units = 37;
    check_families(tested_families(), DENSE_ONLY);
}

Test(any_conditions, short_launches_on_the_cpu_schedule) {
    check_with_tight_limits("cpu");
}

Test(any_conditions, short_launches_on_the_gpu_schedule) {
    check_with_tight_limits("gpu");
}

// Runs each case at seeded random sizes no larger than its own, with random kinds of values, in a
// random layout.
static void check_random_sizes(const char *schedule) {
    open_schedule(schedule);
    for (const sb_family *const *family = tested_families(); *family; family++) {
        for (size_t i = 0; i < (*family)->count; i++) {
            sb_case spec = (*family)->cases[i];
            unsigned seed = seed_of(&spec) + (unsigned)*schedule;
            spec.flags = rand_r(&seed) % SB_LARGE;
            for (size_t d = 0; d < COUNT_OF(spec.size); d++)
                spec.size[d] =
                    spec.size[d] ? 1 + rand_r(&seed) % (spec.size[d] < 90 ? spec.size[d] : 90) : 0;
            expect_the_reference(&spec, (sb_layout)(rand_r(&seed) % SB_LAYOUT_COUNT));
        }
    }
}

Test(any_conditions, random_sizes_on_the_cpu_schedule) {
    check_random_sizes("cpu");
}

Test(any_conditions, random_sizes_on_the_gpu_schedule) {
    check_random_sizes("gpu");
}

// Sets flush-to-zero and rounding upward, which the driver's threads inherit if they start later.
static void change_float_modes(void) {
    fesetround(FE_UPWARD);
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#endif
}

static void check_small_cases(void) {
    for (const sb_family *const *family = tested_families(); *family; family++)
        for (size_t i = 0; i < (*family)->count; i++)
            if (!((*family)->cases[i].flags & SB_LARGE))
                check_case(&(*family)->cases[i], DENSE_ONLY);
}

Test(any_conditions, the_callers_float_modes_before_opening) {
    change_float_modes();
    open_context();
    check_small_cases();
}

Test(any_conditions, the_callers_float_modes_after_opening) {
    open_context();
    change_float_modes();
    check_small_cases();
}

Test(rare_devices, sixteen_lanes) {
    open_with("cpu", "SAMEBITS_LANES", "16");
    check_families(tested_families(), DENSE_AND_MIXED);
}

Test(rare_devices, groups_of_one) {
    open_with("gpu", "SAMEBITS_GROUP_SIZE", "1");
    check_families(tested_families(), DENSE_AND_MIXED);
}

Test(rare_devices, own_divide) {
    open_with("cpu", "SAMEBITS_ARITHMETIC", "own-divide");
    check_families(tested_families(), DENSE_AND_MIXED);
    cr_expect_eq(sb_context_arithmetic(context), SB_ARITHMETIC_OWN_DIVIDE);
}

Test(rare_devices, soft_arithmetic) {
    open_with("cpu", "SAMEBITS_ARITHMETIC", "soft");
    check_families(tested_families(), DENSE_AND_MIXED);
    cr_expect_eq(sb_context_arithmetic(context), SB_ARITHMETIC_SOFT);
}

// The shim runs no kernel in groups above 100, so each large tile is built again for 64.
Test(rare_devices, tiles_that_the_driver_runs_only_in_small_groups) {
    open_with("gpu", "SHIM_GROUP_LIMIT", "100");
    check_families((const sb_family *[]){family_named(sb_families, "matmul"), NULL},
                   DENSE_AND_MIXED);
}

// Checks the families in which the sizes of a tile matter.
static void check_tiles_with(sb_tuning tuning) {
    const sb_family *const tiled[] = {family_named(sb_families, "matmul"),
                                      family_named(sb_families, "recurrent"),
                                      family_named(sb_families, "convolution"), NULL};
    open_context();
    OK(sb_context_set_tuning(context, &tuning));
    check_families(tiled, DENSE_AND_MIXED);
}

Test(rare_devices, tiles_of_other_heights) {
    check_tiles_with((sb_tuning){.schedule = SB_SCHEDULE_CPU,
                                 .lanes = 4,
                                 .tile_rows = 8,
                                 .group_size = 1,
                                 .tile_depth = 16});
}

Test(rare_devices, tiles_of_other_depths) {
    check_tiles_with((sb_tuning){.schedule = SB_SCHEDULE_GPU,
                                 .lanes = 1,
                                 .tile_rows = 6,
                                 .group_size = 64,
                                 .tile_depth = 32});
}
