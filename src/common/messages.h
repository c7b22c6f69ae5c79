// Messages for the user. In src/cli, src/common and src/trainer, a function that reports a failure
// by returning false or NULL has already printed the cause, unless its comment says otherwise.
#pragma once

#include "common/memory.h"

#include <samebits/samebits.h>
#include <stdio.h>

// Prints a line. Control characters and invalid UTF-8 in it become \xHH, so that text from a file
// or a driver cannot steer the terminal.
void print_line(FILE *stream, const char *format, ...) PRINTF_LIKE(2);
// Both print a line to standard error. `fail` is false, for use in `return fail(...)`.
void note(const char *format, ...) PRINTF_LIKE(1);
#define fail(...) (note(__VA_ARGS__), false)
// Returns whether the status is SB_OK, and prints the context's message if it is not.
bool succeeded(const sb_context *context, sb_status status);
