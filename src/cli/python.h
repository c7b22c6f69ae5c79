// The commands that the Python package carries out: src/python/samebits/_run/commands.py. The
// interpreter is SAMEBITS_PYTHON, or else python3.
#pragma once

#include "common/messages.h"

// Waits for the command, which prints to `output`, and returns its exit status. The arguments end
// with NULL.
int run_in_python(FILE *output, const char *const *arguments);
