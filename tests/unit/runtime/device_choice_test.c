// Tests which device opens, of a CPU and a second PoCL device that the shim shows as a GPU.
#include "shim/shim.h"
#include "support.h"

static void set_up(void) {
    enter_scratch_folder();
    setenv("POCL_DEVICES", "pthread basic", 1);
    setenv("SHIM_GPU", "basic", 1);
    setenv("SAMEBITS_DEVICE", "pocl", 1);
    setenv("SAMEBITS_CACHE", "off", 1);
}

static void tear_down(void) {
    close_context();
    leave_scratch_folder();
}

TestSuite(device_choice, .init = set_up, .fini = tear_down);

static void expect_the_cpu(const char *reason) {
    open_context();
    cr_expect_eq(sb_context_device(context)->type, SB_DEVICE_CPU);
    cr_expect_eq(sb_context_arithmetic(context), SB_ARITHMETIC_NATIVE);
    CONTAINS(sb_context_warning(context), "and not basic");
    CONTAINS(sb_context_warning(context), reason);
}

Test(device_choice, a_working_gpu_comes_first) {
    open_context();
    cr_expect_eq(sb_context_device(context)->type, SB_DEVICE_GPU);
    cr_expect_str_empty(sb_context_warning(context));
}

static const char *name_under(const char *variable, const char *value) {
    static char name[256];
    setenv(variable, value, 1);
    open_context();
    snprintf(name, sizeof name, "%s", sb_context_device(context)->name);
    close_context();
    unsetenv(variable);
    return name;
}

Test(device_choice, ranks_share_out_the_gpus) {
    CONTAINS(name_under("LOCAL_RANK", "1"), "basic");
    setenv("SHIM_GPU", "-", 1); // both
    char first[256];
    snprintf(first, sizeof first, "%s", name_under("LOCAL_RANK", "0"));
    cr_expect_str_neq(name_under("OMPI_COMM_WORLD_LOCAL_RANK", "1"), first);
    cr_expect_str_eq(name_under("SLURM_LOCALID", "2"), first);
}

Test(device_choice, a_gpu_without_subnormals_gives_way) {
    setenv("SHIM_GPU_DEFECT", "no-subnormals", 1);
    expect_the_cpu("lacks subnormal numbers");
    expect_command("LD_PRELOAD=$shim samebits devices | grep '(default)'", 0, "pthread");
}

Test(device_choice, a_gpu_that_fails_the_probe_gives_way) {
    setenv("SHIM_OPTIONS", "-cl-denorms-are-zero", 1);
    expect_the_cpu("it needs soft arithmetic, as the probe failed at: add");
    expect_command("LD_PRELOAD=$shim samebits devices | grep '(default)'", 0, "pthread");
}

Test(device_choice, a_gpu_that_does_not_open_gives_way_only_to_a_chosen_cpu) {
    setenv("SHIM_GPU_DEFECT", "busy", 1);
    expect_the_cpu("the device is not available");
    sb_context *named = NULL;
    sb_error error;
    cr_expect_eq(sb_context_open(&named, "basic", &error), SB_ERROR_OPENCL);
    CONTAINS(error.message, "the device is not available");
    cr_expect_eq(sb_context_open(&named, "", &error), SB_ERROR_OPENCL);
    CONTAINS(error.message, "cannot be used: ");
    CONTAINS(error.message, "SAMEBITS_DEVICE=cpu");
}

Test(device_choice, a_kind_of_device_can_be_named) {
    CONTAINS(name_under("SAMEBITS_DEVICE", "gpu"), "basic");
    CONTAINS(name_under("SAMEBITS_DEVICE", "cpu"), "pthread");
}

Test(device_choice, soft_arithmetic_comes_with_a_warning) {
    setenv("SHIM_OPTIONS", "-cl-denorms-are-zero", 1);
    setenv("SAMEBITS_DEVICE", "basic", 1);
    open_context();
    CONTAINS(sb_context_warning(context), "runs on soft arithmetic");
    expect_command("LD_PRELOAD=$shim samebits verify --quick --only abs", 0,
                   "runs on soft arithmetic");
}

Test(device_choice, of_devices_that_are_all_soft_the_best_is_kept) {
    setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-denorms-are-zero", 1);
    open_context();
    cr_expect_eq(sb_context_device(context)->type, SB_DEVICE_GPU);
    CONTAINS(sb_context_warning(context), "runs on soft arithmetic");
}
