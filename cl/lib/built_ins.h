// This header declares the built-in functions that the kernels use. For every kernel, PoCL would
// parse the 18,000 lines that declare all of them, which takes ten times as long as the rest of a
// small build. So the runtime tells it to skip those, and defines SB_DECLARE_BUILT_INS.
#pragma once

#ifdef SB_DECLARE_BUILT_INS
#define BUILT_IN __attribute__((overloadable))
#define PURE_BUILT_IN __attribute__((overloadable, const))

size_t PURE_BUILT_IN get_group_id(uint dimension);
size_t PURE_BUILT_IN get_local_id(uint dimension);
void BUILT_IN __attribute__((convergent)) barrier(cl_mem_fence_flags flags);
uint BUILT_IN atomic_add(volatile global uint *p, uint value);
int BUILT_IN atomic_cmpxchg(volatile global int *p, int expected, int value);
uint PURE_BUILT_IN clz(uint x);
ulong PURE_BUILT_IN clz(ulong x);

#define DECLARE_ARITHMETIC(type)                                                                   \
    type PURE_BUILT_IN fma(type a, type b, type c);                                                \
    type PURE_BUILT_IN sqrt(type x)
DECLARE_ARITHMETIC(float);

#if SB_LANES > 1
#define VECTOR_OF(type) PASTE(type, SB_LANES)
#define DECLARE_MOVES(space, type)                                                                 \
    VECTOR_OF(type) BUILT_IN VECTOR_OF(vload)(size_t offset, const space type *p);                 \
    void BUILT_IN VECTOR_OF(vstore)(VECTOR_OF(type) x, size_t offset, space type * p)
DECLARE_ARITHMETIC(VECTOR_OF(float));
DECLARE_MOVES(private, float);
DECLARE_MOVES(private, uint);
DECLARE_MOVES(global, float);
VECTOR_OF(float) PURE_BUILT_IN VECTOR_OF(convert_float)(VECTOR_OF(int) x);
int PURE_BUILT_IN any(VECTOR_OF(int) x);
#endif
#endif
