// Lets other processes make PoCL's machine code, while this one goes on to the next kernel.
//
// PoCL compiles in two steps: to bitcode in clBuildProgram, and to machine code at the first
// launch. Both hold one lock for the whole process. So a worker takes the second step and leaves
// the code in PoCL's cache, while a barrier holds this context's queue. If a worker fails, PoCL
// finds no code there and compiles it as usual, so no result depends on a worker.
#pragma once

#include "runtime/kernels/kernel.h"

#include <samebits/runtime.h>

typedef struct sb_workers sb_workers;

// Hands a kernel that was just built from source to a worker, where that can save time.
void sb_workers_compile(sb_context *context, const sb_kernel *kernel, const char *options);
// Returns whether the queue still waits for a worker.
bool sb_workers_are_busy(const sb_context *context);
// Waits for the workers, and ends them.
void sb_workers_release(sb_context *context);
