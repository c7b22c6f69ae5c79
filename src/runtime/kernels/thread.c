// Prepares the calling thread to run a kernel. PoCL's own threads have large stacks and the default
// floating-point mode, and the caller's may have neither.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for pthread_getattr_np
#include "runtime/kernels/direct.h"

#include <pthread.h>

// The largest kernels keep about a third of this on the stack.
enum { KERNEL_STACK_BYTES = 1536 << 10 };

typedef struct stack_range {
    bool is_known;
    uintptr_t low, high;
} stack_range;

// The range is empty if the system does not tell.
static stack_range find_stack(void) {
    pthread_attr_t attributes;
    void *low = NULL;
    size_t bytes = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &low, &bytes);
        pthread_attr_destroy(&attributes);
    }
    return (stack_range){.is_known = true, .low = (uintptr_t)low, .high = (uintptr_t)low + bytes};
}

// A coroutine's stack lies outside the thread's, and has an unknown size.
bool sb_stack_fits_kernels(void) {
    static _Thread_local stack_range stack;
    if (!stack.is_known)
        stack = find_stack();
    const uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    return here >= stack.low + KERNEL_STACK_BYTES && here < stack.high;
}

// The default mode rounds to nearest, keeps subnormal numbers and traps nothing. A mode includes
// the flags of past exceptions, so that a kernel leaves none behind.
#if defined(__x86_64__)

uint64_t sb_float_mode_reset(void) {
    enum { DEFAULT_MODE = 0x1f80, EXCEPTION_FLAGS = 0x3f };
    const unsigned mode = __builtin_ia32_stmxcsr();
    if ((mode & ~(unsigned)EXCEPTION_FLAGS) != DEFAULT_MODE)
        __builtin_ia32_ldmxcsr(DEFAULT_MODE);
    return mode;
}

void sb_float_mode_restore(uint64_t mode) {
    if (__builtin_ia32_stmxcsr() != mode)
        __builtin_ia32_ldmxcsr((unsigned)mode);
}

#elif defined(__aarch64__)

uint64_t sb_float_mode_reset(void) {
    uint64_t control = 0, flags = 0;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(control), "=r"(flags));
    if (control != 0)
        __asm__ volatile("msr fpcr, xzr" ::: "memory");
    return control << 32 | flags;
}

void sb_float_mode_restore(uint64_t mode) {
    if (mode >> 32 != 0)
        __asm__ volatile("msr fpcr, %0" ::"r"(mode >> 32) : "memory");
    __asm__ volatile("msr fpsr, %0" ::"r"(mode & UINT32_MAX) : "memory");
}

#else // Other processors make no direct calls.

uint64_t sb_float_mode_reset(void) {
    return 0;
}

void sb_float_mode_restore(uint64_t mode) {
    (void)mode;
}

#endif
