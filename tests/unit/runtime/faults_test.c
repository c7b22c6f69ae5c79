// The shim plays faulty drivers. A fault that reaches the ops must fail verification, and
// one that the probe can see must not reach them.
#include "support.h"

TestSuite(faults, .init = enter_scratch_folder, .fini = leave_scratch_folder);

#define SHIM "export LD_PRELOAD=\"$shim\"; "
#define PAST_THE_PROBE "export SHIM_SPARE_PROBE=1; "
#define CONTRACTION                                                                                \
    "export SHIM_FIND='#pragma OPENCL FP_CONTRACT OFF' SHIM_REPLACE='#pragma clang fp "            \
    "contract(fast)'; "
#define FLUSHING "export SHIM_OPTIONS=-cl-denorms-are-zero; "

Test(faults, a_reversed_sum_is_caught) {
    expect_command(SHIM "SHIM_FIND='((leaf).first + source)' "
                        "SHIM_REPLACE='((leaf).first + (rows) - 1 - source)' "
                        "samebits verify --quick --only sum",
                   1, "sum/2x35x11/option2 (dense layout): y[");
}

Test(faults, contraction_is_caught) {
    expect_command(SHIM PAST_THE_PROBE CONTRACTION "samebits verify --quick --only recurrent", 1,
                   "ULP apart");
}

Test(faults, flushed_subnormals_are_caught) {
    expect_command(SHIM PAST_THE_PROBE FLUSHING "samebits verify --quick --only multiply", 1,
                   "multiply/70/option1/subnormal");
}

Test(faults, a_built_in_exp_is_caught_and_diff_names_it) {
    expect_command(SHIM
                   "export SHIM_FIND='V_NAN, exp_of_number(x))' SHIM_REPLACE='V_NAN, exp(x))'; "
                   "samebits train \"$sample\" $tiny --trace bad.trace --trace-level ops &&"
                   "samebits verify --only exp --json > bad.json; samebits verify --only exp",
                   1, "1 ULP apart");
    expect_command(
        "samebits verify --only exp --json > good.json; samebits diff good.json bad.json", 1,
        "first case that differs: exp/");
    expect_command("samebits train \"$sample\" $tiny --trace good.trace --trace-level ops; "
                   "samebits diff good.trace bad.trace",
                   1, "op sb_cross_entropy");
    expect_command("samebits diff good.trace bad.trace", 1, "cause: arithmetic");
}

Test(faults, a_stray_write_is_caught) {
    expect_command(SHIM "SHIM_FIND='store_few(p, (int)count, x)' "
                        "SHIM_REPLACE='v_store(p, x)' samebits verify --only fill",
                   1, "a stray write");
}

Test(faults, the_probe_sees_contraction_and_flushing) {
    expect_command(SHIM CONTRACTION "samebits devices", 0,
                   "soft arithmetic (slow): the probe failed at: multiply then add (fused)");
    expect_command(SHIM FLUSHING "samebits devices", 0,
                   "soft arithmetic (slow): the probe failed at: add");
}

// The float32 probe is spared, so that only the one for doubles can see the fault.
Test(faults, doubles_that_fuse_are_not_used) {
    expect_command(SHIM PAST_THE_PROBE CONTRACTION "samebits verify --only pow_in_float64", 0,
                   "2 cases");
    expect_command(
        SHIM
        "SHIM_FIND='fma(a, b, c)\n#define d_sqrt' SHIM_REPLACE='((a) * (b) + (c))\n#define d_sqrt' "
        "samebits verify --only fma_in_float64",
        0, "3 cases");
}

#define ON_A_GPU "export SHIM_GPU=pthread; "
// Only the device's own doubles have this definition, and the probe does not use it.
#define WRONG_LITERALS "export SHIM_FIND='((f64)(literal))' SHIM_REPLACE='((f64)(literal) * 2)'; "
#define VERIFY_DOUBLES "samebits verify --quick --only rsqrt_in_float64"

Test(faults, a_gpu_uses_its_doubles) {
    expect_command(SHIM ON_A_GPU WRONG_LITERALS VERIFY_DOUBLES, 1, "DIFFERENT");
}

Test(faults, the_gpu_schedule_on_a_cpu_tests_software_float64) {
    expect_command(SHIM WRONG_LITERALS "SAMEBITS_SCHEDULE=gpu " VERIFY_DOUBLES, 0, "equal");
}

Test(faults, a_gpus_doubles_are_not_used_if_they_fuse_or_flush) {
    expect_command(SHIM ON_A_GPU PAST_THE_PROBE CONTRACTION "samebits verify --only pow_in_float64",
                   0, "equal");
    expect_command(SHIM ON_A_GPU PAST_THE_PROBE FLUSHING WRONG_LITERALS VERIFY_DOUBLES, 0, "equal");
}

Test(faults, nvidias_doubles_are_not_used_if_their_ptx_is_inexact) {
    setenv("SHIM_PTX_OPTION", "-DSB_DOUBLES=1", 1);
    expect_command(SHIM ON_A_GPU WRONG_LITERALS "SHIM_PTX='mul.f64 %fd1;' " VERIFY_DOUBLES, 0,
                   "equal");
    expect_command(SHIM ON_A_GPU WRONG_LITERALS "SHIM_PTX='mul.rn.f64 %fd1;' " VERIFY_DOUBLES, 1,
                   "DIFFERENT");
}

// Told to vectorise a loop, LLVM reorders its sums.
Test(faults, the_probe_sees_a_reordered_sum) {
    expect_command(SHIM "SHIM_FIND='vectorize(disable)' SHIM_REPLACE='vectorize(enable)' "
                        "samebits devices",
                   0, "soft arithmetic (slow): the probe failed at: a sum in a loop (reordered)");
}

Test(faults, the_probe_sees_an_inexact_divide) {
    expect_command(
        SHIM "SHIM_FIND='return a / b;' SHIM_REPLACE='return a * (1.0f / b);' samebits devices", 0,
        "own-divide arithmetic: the probe failed at: divide");
}

Test(faults, a_device_that_fails_every_kind_is_refused) {
    expect_command(SHIM FLUSHING "SHIM_FIND='large + aligned' SHIM_REPLACE='large' samebits verify",
                   2, "is refused: even in integer operations it failed the probe at: add");
}

Test(faults, a_kernel_that_does_not_build_is_an_error) {
    expect_command(
        SHIM "SHIM_FIND='MAP map_tanh(' SHIM_REPLACE='MAP map tanh(' samebits verify --only tanh",
        2, "could not build the kernel map_tanh");
}

Test(faults, nvidia_builds_once_with_inline_ptx_and_inexact_ptx_brings_soft_arithmetic) {
    cr_expect_str_eq(shell(SHIM "SHIM_PTX='add.rn.f32 %%f1, %%f2, %%f3;' samebits devices")->err,
                     "shim: built with inline PTX\n");
    expect_command(SHIM "SHIM_PTX='add.f32 %f1, %f2, %f3;' samebits devices", 0,
                   "soft arithmetic (slow): the probe failed at: an inexact instruction");
    expect_command(SHIM "SAMEBITS_SCHEDULE=gpu SHIM_PTX='fma.rn.ftz.f32 %f1;' samebits devices", 0,
                   "soft arithmetic (slow): the probe failed at: an inexact instruction");
}

// Sorting has two kernels that must agree, and rows of a softmax must fit its group.
Test(faults, a_kernel_that_the_driver_runs_only_in_small_groups_is_built_for_those) {
    expect_command(SHIM
                   "export SAMEBITS_SCHEDULE=gpu SHIM_GROUP_LIMIT=100; "
                   "SHIM_LIMITED_KERNEL=scatter_keys samebits verify --only random_permutation && "
                   "SHIM_LIMITED_KERNEL=softmax_rows samebits verify --only softmax && "
                   "samebits verify --quick --only matmul",
                   0, "equal");
}

static void expect_the_usual_digest(const char *flag) {
    setenv("POCL_EXTRA_BUILD_FLAGS", flag, 1);
    cr_expect_str_eq(digest_of("samebits train \"$sample\" $demo 2>log").hex,
                     recorded_digest("demo").hex);
    expect_command("cat log", 0, "soft arithmetic");
}

Test(faults, injected_fast_math_leaves_the_digest_alone) {
    expect_the_usual_digest("-cl-fast-relaxed-math");
}
Test(faults, injected_flushing_leaves_the_digest_alone) {
    expect_the_usual_digest("-cl-denorms-are-zero");
}
