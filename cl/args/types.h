// Defines the types of kernels' arguments. The files of this folder compile both as OpenCL C and as
// host C, and every build of a kernel checks that its struct has the size that the host gave it.
//
// A kernel takes one struct, named `args`, and then its buffers:
//     KERNEL gather_rows(gather_args args, TENSOR(real, rows), TENSOR(const real, table))
// Each TENSOR belongs to the tensor_arg of the same name in the struct.
//
// Rusticl 22.3 does not count the padding at the end of a struct. So the build refuses any padding,
// and a member named `unused` takes its place.
#pragma once

#include "../lib/config.h"

#ifdef __OPENCL_C_VERSION__
typedef uint u32;
typedef int i32;
typedef ulong u64;
typedef long i64;
// A kernel gets a tensor as its first element's offset, which is negative if the tensor is absent.
typedef i64 tensor_arg;
#if SB_KIND == KIND_SOFT
typedef u32 real_arg;
#else
typedef float real_arg;
#endif
#else
#include <stdint.h>
typedef uint32_t u32;
typedef int32_t i32;
typedef uint64_t u64;
typedef int64_t i64;
// The caller gives the tensor, or leaves it out. The launcher puts the offset in its place.
typedef union tensor_arg {
    const struct sb_tensor *tensor;
    i64 offset;
} tensor_arg;
typedef float real_arg;
#endif

// The plan is the first member of every kernel's struct, and the launcher fills it in.
typedef struct launch_plan {
    // A long launch runs in slices. A global offset would not do, as NVIDIA's and Intel's drivers
    // count work-items in 32 bits.
    i64 first_group;
    i64 rows, columns;             // of the work: see lib/grid.h and lib/rows.h
    i64 patch_rows, patch_columns; // CPU schedule: one work-item's part of it
    i64 team_bits;                 // GPU schedule: a team has 2^team_bits work-items
    i64 spacing_bits;              // PoCL: one group in 2^spacing_bits works, and the others idle
} launch_plan;
