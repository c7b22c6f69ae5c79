// Declares the counters of failing_calls.c.
#pragma once

// The call that finds 0 here fails, and leaves -1.
extern long calls_left;
// Counts blocks of memory and references to OpenCL objects.
extern long held;
// If it is set, this function is told of each call that could fail.
extern void (*on_each_call)(void);
