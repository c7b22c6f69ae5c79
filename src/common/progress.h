// Shows the command's long work in a status line, if standard error is a terminal.
#pragma once

#include "common/memory.h"

// Call it before anything touches OpenCL. From then on, the compiling of kernels shows too.
void start_progress(void);
// Says what the command is doing. Calls that follow each other within moments are dropped.
void show_progress(const char *format, ...) PRINTF_LIKE(1);
// Removes the status line before it returns, until there is long work again.
void clear_progress(void);
