// Kernels that test the audit. scripts/gpu_audit/planted.py says what it must find in each.
#if !defined(FUSED) && !defined(FLUSHING)
#pragma OPENCL FP_CONTRACT OFF
#endif

#if SB_DOUBLES || defined(STRAY_DOUBLE)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double real;
#else
typedef float real;
#endif

kernel void planted(global real *x, global const int *places) {
#if defined(FUSED) || defined(UNFUSED) || defined(STRAY_DOUBLE)
    x[0] = x[1] * x[2] + x[3];
#elif defined(FOLDED)
    x[0] = fma(x[1] * x[2], 1.0f, x[3]);
#elif defined(UNROUNDED)
    float product;
    __asm__("mul.f32 %0, %1, %2;" : "=f"(product) : "f"(x[1]), "f"(x[2]));
    x[0] = product;
#elif defined(UNROUNDED_DOUBLE)
    double product;
    __asm__("mul.f64 %0, %1, %2;" : "=d"(product) : "d"(x[1]), "d"(x[2]));
    x[0] = product;
#elif defined(ESTIMATED_ROOT)
    x[0] = __builtin_amdgcn_sqrt(x[1]);
#elif defined(ESTIMATED_RECIPROCAL)
    x[0] = __builtin_amdgcn_rcp(x[1]);
#elif defined(APPROXIMATE)
    x[0] = native_exp2(x[1]);
#elif defined(LOOSE_ROOT)
    x[0] = sqrt(x[1]);
#elif defined(LOOSE_DIVIDE)
    x[0] = x[1] / x[2];
#elif defined(FLUSHING)
    x[0] = x[1] * x[2];
#elif defined(SPILLING)
    float table[1024];
    for (int i = 0; i < 1024; i++)
        table[places[i]] = x[i];
    x[0] = table[places[1024]];
#elif defined(COUNTED)
#pragma unroll 1
    for (int i = 0; i < places[0]; i++) {
        size_t mine = get_local_id(0) + i;
        x[mine] = fma(x[mine + 7], x[mine + 9], 3.0f);
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
#elif defined(CHAINED)
    real total = 0;
    for (int i = 1; i < places[0]; i++)
        total += x[i];
    x[0] = total;
#endif
}
