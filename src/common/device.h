// Prepares the OpenCL driver for a program, and lists and opens its devices.
#pragma once

#include "common/messages.h"

// Call these two before anything touches OpenCL. They set PoCL's environment variables.
void pin_driver_threads(void);
void compile_each_kernel_once(void);

// The caller frees the list.
sb_device_info *list_devices(size_t *count);
sb_context *open_device(const char *selector);
