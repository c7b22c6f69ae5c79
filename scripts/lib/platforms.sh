# shellcheck shell=bash disable=SC2154
# Provides the OpenCL implementations that run without a GPU. For each NAME, set_up_NAME installs it, and
# on_NAME ARGUMENT... runs samebits there, with no other implementation in the process.

debian_icd() { package_file "/etc/OpenCL/vendors/$1.icd"; }

set_up_pocl() { need_packages pocl-opencl-icd; }
on_pocl() { OCL_ICD_VENDORS=$(debian_icd pocl) "$build/samebits" "$@"; }

# using_pocl COMMAND... runs any program with a folder of drivers that lists only PoCL, if that has
# its usual file. Other drivers leak when they are only loaded, and a fixture may be installing one.
using_pocl() {
    if [[ -e $(debian_icd pocl) ]]; then
        local -x OCL_ICD_VENDORS=$build/only_pocl
        mkdir -p "$OCL_ICD_VENDORS" && ln -sf "$(debian_icd pocl)" "$OCL_ICD_VENDORS"
    fi
    SAMEBITS_DEVICE=pocl "$@"
}

# PoCL 5.0 is the version in Ubuntu 24.04.
set_up_pocl5() { need_conda pocl5 'pocl=5.0'; }
on_pocl5() { OCL_ICD_VENDORS=$deps/conda/pocl5/etc/OpenCL/vendors/pocl.icd "$build/samebits" "$@"; }

# PoCL 7.1 miscompiles the branches after a loop with barriers that may run zero times. Give such a
# loop a constant number of iterations, or let it run at least once.
pocl7_icd=$deps/conda/pocl7/etc/OpenCL/vendors/pocl.icd
set_up_pocl7() { need_conda pocl7 'pocl=7.1'; }
on_pocl7() { OCL_ICD_VENDORS=$pocl7_icd "$build/samebits" "$@"; }

# Intel's runtime reorders a scalar sum that lacks IN_ORDER, but only on some CPUs, so that is left
# to the audit. It does not load into a process that already has Debian's C++ library, such as
# Python with NumPy, unless the one from its own folder is in LD_PRELOAD.
intel_icd=$deps/conda/intel/etc/OpenCL/vendors/intel-ocl-cpu.icd
set_up_intel() { need_conda intel intel-opencl-rt; }
on_intel() { OCL_ICD_VENDORS=$intel_icd "$build/samebits" "$@"; }

# Rusticl 22.3 has these faults, which kernels must avoid:
# - llvmpipe leaves all loops after 65,535 iterations in total. Give the launch an honest estimate.
# - It miscompares a negative int that is widened to long with a constant. Keep such counts int.
# - It gives -0 for the +0 in a choice between the constants -1 and +0, even as integers. Choose
#   between the products instead.
# - It misreads a private struct whose initialiser is all constants, and not all zero. Use macros
#   or run-time values.
# - It misreads a struct through a pointer to another type. Use an array of the members.
# - It does not count the padding at the end of a struct. The build refuses padding in cl/args.
# - It ends an outer loop early if an inner `while` searches for a set bit. Use clz.
# - It gives smaller(size, count - i * size) the value of the next i if count is an int. Use a long.
# - It crashes on a loop hint before a `do`. Use BEFORE_DO.
# - It inlines every call, and takes minutes over a kernel with many float64 functions. Use
#   sb_for_float64_operation.
set_up_rusticl() { need_packages mesa-opencl-icd; }
on_rusticl() { RUSTICL_ENABLE=llvmpipe OCL_ICD_VENDORS=$(debian_icd rusticl) "$build/samebits" "$@"; }

# Fails on any finding. Oclgrind keeps the state of a released buffer for the next one, so the shim
# keeps buffers alive. It computes optimised vector code wrongly, and its check for uninitialised
# values crashes on vector shuffles: with SAMEBITS_LANES set, both are left out. It takes all that
# lies beyond a partial write for uninitialised, so the shim widens writes, and an uninitialised
# read from a buffer that an upload has partly filled goes unseen.
#
# Oclgrind 21.10 also has these faults, which kernels must avoid:
# - It cannot check the `freeze` that LLVM emits for a / beside a %. Use split_index.
# - It crashes on shuffles with undefined lanes. Compute with vec4, and not with float4.
# - It lacks the funnel shift that LLVM makes of a << n joined with b >> (32 - n). Split the bits
#   in another way.
# - It lacks the saturating subtraction that LLVM makes of a < b ? b - a : 0. Use `smaller`.
# - It takes the wrong branch of a switch that LLVM has narrowed to four bits. Use type_kind, and
#   not a chain of comparisons of a type.
# - It fails on some structs that are passed or returned by value. Pass their members.
# - It reports the store of a vector that was made from scalars as uninitialised. Use STORE_VECTOR.
# - Like NVIDIA's compiler, it ignores -w and prints a count of warnings.
set_up_oclgrind() { need_packages oclgrind; }
on_oclgrind() {
    local log status=0 checks=(--check-api --data-races --uniform-writes)
    if [[ -n ${SAMEBITS_LANES:-} ]]; then
        checks+=(--build-options "-cl-opt-disable -Dalways_inline=unused")
    else
        checks+=(--uninitialized --build-options -DSB_CHECKED_BY_OCLGRIND)
    fi
    log=$(mktemp)
    # shellcheck disable=SC2016
    SHIM_KEEP_BUFFERS=1 oclgrind "${checks[@]}" --num-threads 1 --max-errors 5 --log "$log" \
        sh -c 'LD_PRELOAD=$0:$LD_PRELOAD exec "$@"' "$build/libdriver_shim.so" "$build/samebits" "$@" || status=$?
    if [[ -s $log ]]; then
        cat "$log" >&2
        status=1
    fi
    rm "$log"
    return "$status"
}

# The emulated GPU interprets the PTX of NVIDIA's compiler. with_nvidia COMMAND... runs any program there.
# The compiler comes from Debian's non-free component, so it is only unpacked, and never shipped.
nvidia_compiler() { realpath -e "$deps"/debian/nvidia/usr/lib/*/nvidia/current/libnvidia-nvvm.so.4; }
set_up_nvidia() { need_unpacked nvidia non-free libnvidia-nvvm4; }
with_nvidia() {
    OCL_ICD_VENDORS=$build/emulated_gpu/driver.icd EMULATED_GPU_COMPILER=$(nvidia_compiler) \
        EMULATED_GPU_CACHE=$build/emulated_gpu/ptx "$@"
}
with_idle_gpu() { EMULATED_GPU_IDLE=1 SAMEBITS_DEVICE=idle with_nvidia "$@"; }
on_nvidia() { with_nvidia "$build/samebits" "$@"; }

# nvidia595 is the emulated GPU with the compiler of a recent driver.
set_up_nvidia595() { set_up_nvidia && need_conda nvidia595 cuda-compat=13.2.0; }
on_nvidia595() {
    local compiler
    compiler=$(realpath -e "$deps/conda/nvidia595/cuda-compat/libnvidia-nvvm.so.4") &&
        with_nvidia env "EMULATED_GPU_COMPILER=$compiler" "$build/samebits" "$@"
}

# Installs the vendors' compilers. The assembler is that of CUDA 12.2, the release to which NVIDIA's driver
# belongs. Installing Intel's driver would add a platform to the machine. Clang 19's headers are for comgr.
set_up_audit() {
    need_packages python3 clang-15 libclang-cpp14 libllvm14 && set_up_nvidia &&
        need_python nvidia nvidia-cuda-nvcc-cu12==12.2.140 nvidia-cuda-nvdisasm==13.5.76 &&
        need_conda comgr rocm-comgr=6.3.3 &&
        need_unpacked compilers main intel-opencl-icd libigc1 libigdfcl1 libopencl-clang14 libllvmspirvlib14 \
            libclang-common-19-dev
}

# Compiling is what takes the time under emulation, so each kernel is compiled in one form only.
set_up_nehalem() { need_packages qemu-user-static; }
on_nehalem() {
    POCL_WORK_GROUP_SPECIALIZATION=0 OCL_ICD_VENDORS=$(debian_icd pocl) \
        qemu-x86_64-static -cpu Nehalem "$build/samebits" "$@"
}

arm=$deps/arm64
set_up_aarch64() {
    need_packages qemu-user-static gcc-aarch64-linux-gnu libc6-dev-arm64-cross || return 1
    if [[ ! -e $arm/.have ]]; then
        say "unpacking PoCL for arm64"
        unpack_packages "$arm" arm64 /dev/null pocl-opencl-icd ocl-icd-opencl-dev \
            libcsv-dev libjansson-dev nettle-dev libutf8proc-dev && touch "$arm/.have" || return 1
    fi
    # PoCL links each kernel by running `ld`, and the host's cannot link for Arm.
    mkdir -p "$arm/linker"
    printf '#!/bin/sh\nexec aarch64-linux-gnu-ld "$@" -L"%s" -L"%s"\n' \
        "$(dirname "$(aarch64-linux-gnu-gcc -print-libgcc-file-name)")" \
        "$(dirname "$(aarch64-linux-gnu-gcc -print-file-name=libc.so)")" >"$arm/linker/ld"
    chmod +x "$arm/linker/ld"
    build=$build/aarch64 build_project -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc \
        -DCMAKE_FIND_ROOT_PATH="$arm" -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY \
        -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER \
        -DCMAKE_LIBRARY_ARCHITECTURE=aarch64-linux-gnu \
        -DCMAKE_C_FLAGS="-isystem '$arm/usr/include/aarch64-linux-gnu'" -DSAMEBITS_WERROR=ON \
        -DSAMEBITS_MPI=OFF -DSAMEBITS_CLBLAST=OFF
}
on_aarch64() {
    POCL_WORK_GROUP_SPECIALIZATION=0 COMPILER_PATH=$arm/linker OCL_ICD_VENDORS=$arm/etc/OpenCL/vendors/pocl.icd \
        qemu-aarch64-static -cpu cortex-a53 -L "$arm" \
        -E "LD_LIBRARY_PATH=$arm/usr/lib/aarch64-linux-gnu:$arm/lib/aarch64-linux-gnu" \
        "$build/aarch64/samebits" "$@"
}
