// This header defines how a kernel is declared, reads its tensors and finds its index in a launch.
#pragma once

#include "../args/dtypes.h"
#include "arithmetic.h"

// NVIDIA's assembler ignores a limit on the registers of a kernel that states its group size.
#if defined(MOST_REGISTERS) && defined(SB_INLINE_PTX)
#define ENTRY_POINT kernel void
#else
#define ENTRY_POINT kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#endif

// PoCL compiles a kernel three times over: alone, and inside two loops over a group. So where a
// group is one item, the build makes the KERNEL a function that is compiled once, and adds an entry
// point that only calls it, with the group's number in the plan.
#ifdef SB_OUTLINE_BODY
#define KERNEL OUT_OF_LINE void
#define GROUP_MEMORY private
#define GROUP_IN_SLICE 0
#else
#define KERNEL ENTRY_POINT
#define GROUP_MEMORY local
#define GROUP_IN_SLICE get_group_id(0)
#endif

// A group of one has nothing to wait for, and PoCL 3.1 can crash on its barriers.
#if GROUP_SIZE == 1
#define group_barrier(fence)
#else
#define group_barrier(fence) barrier(fence)
#endif

// A tensor is a buffer among the kernel's parameters, and an offset in `args`: see args/types.h.
#define TENSOR(type, name) global type *name##_buffer
#define DATA(name) (name##_buffer + args.name)
#define PRESENT(name) (args.name >= 0)

// A prefetch is only a hint, so the address need not exist. OpenCL's own prefetch does nothing on
// PoCL.
#if !SB_GPU && (defined(__x86_64__) || defined(__aarch64__))
#define PREFETCH(p) __builtin_prefetch((const void *)(size_t)(p), 0, 2)
#define PREFETCH_NEAR(p) __builtin_prefetch((const void *)(size_t)(p), 0, 3) // into the L1 cache
#else
#define PREFETCH(p) ((void)0)
#define PREFETCH_NEAR(p) ((void)0)
#endif

#define AHEAD 1024 // A pass through memory prefetches this many elements ahead.

// These indices count over all slices of a launch.
INLINE long group_index(launch_plan plan) {
    return plan.first_group + (long)GROUP_IN_SLICE;
}
INLINE int index_in_group(void) {
    return GROUP_SIZE == 1 ? 0 : (int)get_local_id(0);
}
INLINE long item_index(launch_plan plan) {
    return group_index(plan) * GROUP_SIZE + index_in_group();
}

// These are macros so as not to widen an int, which Rusticl 22.3 can then compare wrongly with a
// constant.
#define smaller(a, b) ((a) < (b) ? (a) : (b))
#define larger(a, b) ((a) > (b) ? (a) : (b))

INLINE long blocks_of(long count, long size) {
    return (count + size - 1) / size;
}

// split_index solves i = outer * size + inner. Use it where both parts are needed: it often saves
// the division, and for a plain / and % LLVM emits an instruction that Oclgrind cannot check.
typedef struct {
    long outer, inner;
} index_pair;

INLINE index_pair split_index(long i, long size) {
    long outer = i < size ? 0 : i / size;
    index_pair pair = {outer, i - outer * size};
    return pair;
}

#include "spans.h"
