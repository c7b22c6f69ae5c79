// An interpreter for PTX, the assembly language that NVIDIA's OpenCL compiler writes. It ends the
// process at an instruction that it does not know, at a stray or misaligned access, and at a
// barrier that only part of a work-group reaches.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PTX_MAX_PARAMETERS = 128,
    PTX_PARAMETER_BYTES = 4096,
    PTX_SHARED_BYTES = 48 << 10,
    PTX_MAX_GROUP_SIZE = 1024,
};

typedef enum { PTX_VALUE, PTX_BUFFER, PTX_SHARED_POINTER } ptx_parameter_kind;

typedef struct ptx_parameter {
    ptx_parameter_kind kind;
    size_t offset, size; // in ptx_arguments.values
} ptx_parameter;

typedef struct ptx_signature {
    const char *name;
    ptx_parameter parameters[PTX_MAX_PARAMETERS];
    size_t parameter_count;
    size_t required_group[3]; // zeros where the kernel requires none
    size_t shared_bytes;
} ptx_signature;

// For a PTX_SHARED_POINTER only the size counts.
typedef struct ptx_buffer {
    char *bytes;
    size_t size;
    bool writable;
} ptx_buffer;

typedef struct ptx_arguments {
    char values[PTX_PARAMETER_BYTES];
    ptx_buffer buffers[PTX_MAX_PARAMETERS]; // by parameter
} ptx_arguments;

// All members have 32 bits, as on the GPU.
typedef struct ptx_grid {
    uint32_t first_item[3], groups[3], group_size[3];
    uint32_t edge_groups; // unless zero, only so many groups at each end of the launch run
} ptx_grid;

typedef struct ptx_kernel ptx_kernel;

// Returns NULL if the text has no such kernel.
ptx_kernel *ptx_load(const char *text, const char *name);
void ptx_free(ptx_kernel *kernel);
const ptx_signature *ptx_signature_of(const ptx_kernel *kernel);

// Only one launch may run at a time.
void ptx_launch(const ptx_kernel *kernel, ptx_grid grid, const ptx_arguments *arguments);
