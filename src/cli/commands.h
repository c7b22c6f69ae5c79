// The commands. argv[0] is the command's name, and the result is the exit status.
#pragma once

#include "common/device.h"
#include "common/options.h"

#include <jansson.h>

int command_devices(int argc, char **argv);
int command_train(int argc, char **argv);
int command_predict(int argc, char **argv);
int command_verify(int argc, char **argv);
int command_diff(int argc, char **argv);
int command_run(int argc, char **argv);
int command_tune(int argc, char **argv);

// Of verify and diff.
enum { EXIT_EQUAL = 0, EXIT_DIFFERENT = 1, EXIT_COULD_NOT_RUN = 2 };

#define VERIFY_FORMAT "samebits-verify"
#define VERIFY_FORMAT_VERSION 1

// The device and, unless the context is NULL, how it runs the kernels.
json_t *describe_device(const sb_device_info *device, const sb_context *context);
// A JSON string, with anything that is not UTF-8 replaced.
json_t *json_text(const char *text);
// Prints it to standard output, and releases it.
void print_json(json_t *value);
