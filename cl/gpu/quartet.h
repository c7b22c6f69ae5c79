// Loads of four elements, as one vector load where the address allows.
#ifndef SB_CL_GPU_QUARTET_H
#define SB_CL_GPU_QUARTET_H

#include "../lib/memory.h"

#if SB_KIND == KIND_SOFT
typedef uint4 real4;
#else
typedef float4 real4;
#endif

// Four scalars and not a vector, from which LLVM would make shuffles that crash Oclgrind.
typedef struct {
    real s0, s1, s2, s3;
} quartet;

// Of the four elements `stride` apart, `count` exist. The others are `rest`.
INLINE quartet load_quartet(global const real *p, long stride, int count, real rest) {
    if (stride == 1 && count >= 4 && ((size_t)p & 15) == 0) {
        real4 v = *(global const real4 *)p;
        quartet whole = {v.s0, v.s1, v.s2, v.s3};
        return whole;
    }
    quartet parts = {count > 0 ? p[0] : rest, count > 1 ? p[stride] : rest,
                     count > 2 ? p[2 * stride] : rest, count > 3 ? p[3 * stride] : rest};
    return parts;
}

#endif
