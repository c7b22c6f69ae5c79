#pragma once

// The call that finds 0 here fails, and leaves -1.
extern long calls_left;
// Blocks of memory and references to OpenCL objects.
extern long held;
// Optional. It is told of each call that could fail.
extern void (*on_each_call)(void);
