// Tests of the emulated GPU itself, through the OpenCL API. scripts/fleet runs them.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <criterion/criterion.h>
#include <stdint.h>

#define OK(call) cr_assert_eq((call), CL_SUCCESS)

enum { ITEMS = 256, GROUP = 64 };

extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;

void open_device(void);
cl_mem buffer_holding(const uint64_t values[ITEMS]);

// Builds a kernel k(global ulong *x, global ulong *y) with that body, in which i is the work-item's
// number within the launch. `declarations` goes in front of it.
cl_program build_body(const char *declarations, const char *body);

// Runs it on ITEMS work-items, and reads x back.
void run_program(cl_program program, size_t first_item, uint64_t x[ITEMS], const uint64_t y[ITEMS]);
void run_body(const char *body, uint64_t x[ITEMS], const uint64_t y[ITEMS]);
