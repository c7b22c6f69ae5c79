// Declares the subcommands, and what several of them share.
#pragma once

#include "common/device.h"
#include "common/json.h"
#include "common/options.h"

// argv[0] is the subcommand's name, and the result is the exit status.
typedef int (*command_function)(int argc, char **argv);
int command_completion(int argc, char **argv);
int command_devices(int argc, char **argv);
int command_train(int argc, char **argv);
int command_predict(int argc, char **argv);
int command_verify(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_run(int argc, char **argv);
int command_tune(int argc, char **argv);
// Replaces this process with the command of that name in the Python package.
int command_in_python(int argc, char **argv);

// Prints what the last of the words after `samebits` can become, for a shell. `dispatch` runs the
// command that its first argument names.
int print_candidates(command_function dispatch, int count, char **words);

// Returns the names of the families and ops that have cases, with | between them. Free it.
char *case_names(void);
// In a help text, this stands for one of those names.
#define CASE_NAME_HINT "FAMILY|OP"

// These are the exit statuses of verify, diff and run --expect.
enum { EXIT_EQUAL = 0, EXIT_DIFFERENT = 1, EXIT_COULD_NOT_RUN = 2 };

#define VERIFY_FORMAT "samebits-verify"
#define VERIFY_FORMAT_VERSION 1

// Runs a command of the Python package's _run/commands.py, which prints to `output`, and returns
// its exit status. The arguments end with NULL.
int run_in_python(FILE *output, const char *const *arguments);

// Describes the device and, unless the context is NULL, how it runs the kernels.
json_t *describe_device(const sb_device_info *device, const sb_context *context);
// Returns a JSON string. If the text is not UTF-8, its bytes beyond ASCII become question marks.
json_t *json_text(const char *text);
// Prints the value to standard output.
void print_json(const json_t *value);
