// Defines what the library sends to the program compile-worker, whose standard input is a socket.
// The worker answers each request with one byte, once PoCL's cache holds the kernel's code.
#pragma once

#include "args/types.h"
#include "runtime/kernels/kernel.h"

#include <stdint.h>

// The source follows, without a zero byte.
typedef struct sb_compile_request {
    uint64_t source_length, args_size, scalars_size, buffer_count;
    char options[SB_MAX_OPTIONS];
} sb_compile_request;
