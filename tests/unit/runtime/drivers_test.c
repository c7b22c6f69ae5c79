// Tests unregistered drivers, and GPUs that no driver serves. PoCL plays each driver.
#include "support.h"

#define VERIFY "LD_PRELOAD=$shim samebits verify --quick --only abs"
#define UNREGISTERED "OCL_ICD_VENDORS=$PWD/none LD_LIBRARY_PATH=$PWD/lib:$LD_LIBRARY_PATH "

static void set_up(void) {
    enter_scratch_folder();
    unsetenv("SAMEBITS_DEVICE");
    unsetenv("CUDA_VISIBLE_DEVICES");
    // The loader says which file it took for PoCL, wherever that is installed.
    shell("mkdir none lib; LD_DEBUG=files samebits devices 2>&1 | "
          "sed -n 's/.*calling init: \\(.*libpocl.so.*\\)/\\1/p' >pocl");
}

// Builds an empty library, which has PoCL's functions by depending on it.
static void install_pocl_as_rocm(void) {
    expect_command("cc -shared -o lib/libamdocl64.so -Wl,--no-as-needed \"$(cat pocl)\" && ls lib",
                   0, "libamdocl64.so");
}

TestSuite(drivers, .init = set_up, .fini = leave_scratch_folder);

Test(drivers, a_gpu_library_is_used_without_a_file_that_registers_it) {
    expect_command(UNREGISTERED VERIFY, 2, "no OpenCL platform was found");
    install_pocl_as_rocm();
    expect_command(UNREGISTERED "SHIM_GPU=- SHIM_GPU_VENDOR=4098 SHIM_FILE=/dev/kfd " VERIFY, 0,
                   "gpu schedule");
}

Test(drivers, a_driver_that_is_found_twice_counts_once) {
    install_pocl_as_rocm();
    expect_command("LD_LIBRARY_PATH=$PWD/lib:$LD_LIBRARY_PATH samebits devices | grep -c Portable",
                   0, "1");
}

Test(drivers, a_gpu_without_a_usable_driver_stops_the_run_unless_the_cpu_is_chosen) {
    expect_command("SHIM_FILE=/dev/nvidiactl " VERIFY, 2, "NVIDIA_DRIVER_CAPABILITIES");
    expect_command("SHIM_FILE=/usr/lib/wsl/lib/libcuda.so.1 " VERIFY, 2, "pocl-cuda");
    // Nor does another maker's GPU hide it.
    expect_command("SHIM_FILE=/dev/nvidiactl SHIM_GPU=- " VERIFY, 2, "SAMEBITS_DEVICE=cpu");
    expect_command(": >lib/libnvidia-opencl.so.1; SHIM_FILE=/dev/nvidiactl " UNREGISTERED VERIFY, 2,
                   "lib/libnvidia-opencl.so.1: file too short");
    expect_command("SHIM_FILE=/dev/nvidiactl " VERIFY " --device cpu", 0, "equal");
    expect_command("SHIM_FILE=/dev/nvidiactl CUDA_VISIBLE_DEVICES= " VERIFY, 0, "equal");
}

Test(drivers, an_amd_gpu_counts_only_where_its_driver_is_installed) {
    expect_command("SHIM_FILE=/dev/kfd " VERIFY, 0, "equal");
    install_pocl_as_rocm();
    expect_command("SHIM_FILE=/dev/kfd " UNREGISTERED VERIFY, 2, "the group render");
}

Test(drivers, the_cpu_driver_of_pip_is_used_beside_a_dead_file) {
    expect_command(
        "echo libgone.so >none/dead.icd; SAMEBITS_CPU_DRIVER=$(cat pocl) " UNREGISTERED VERIFY, 0,
        "cpu schedule");
}

Test(drivers, a_missing_nvidia_compiler_is_named) {
    expect_command("SHIM_PTX= SHIM_NO_COMPILER=1 " VERIFY, 2, "Install libnvidia-nvvm.so.4");
}

Test(drivers, pocl_gets_inline_ptx_for_an_nvidia_gpu) {
    setenv("SHIM_FIND", "#ifdef SB_INLINE_PTX", 1);
    setenv("SHIM_REPLACE", "#ifdef SB_INLINE_PTX\n#error It has inline PTX.", 1);
    expect_command("SHIM_GPU=- SHIM_GPU_VENDOR=4318 " VERIFY, 2, "It has inline PTX.");
    expect_command("SHIM_GPU=- SHIM_GPU_VENDOR=4098 " VERIFY, 0, "equal");
}
