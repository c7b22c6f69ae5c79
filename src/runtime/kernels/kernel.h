// Defines kernels and their variants. The build describes each kernel in the generated kernels.h.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { SB_MAX_KERNEL_TENSORS = 12, SB_MAX_ARGS_SIZE = 768, SB_MAX_DEFINES = 8 };
enum { SB_MAX_OPTIONS = 1280 }; // characters of a build's options

// A define of this name also limits a work-item's registers, where the driver can.
#define SB_MOST_REGISTERS "MOST_REGISTERS"

// A program is the text of one file of cl/, with its includes in place.
typedef struct sb_program {
    const char *name;
    const unsigned char *text;
    size_t length;
    const char *digest;
    bool scalar; // it defines SCALAR_PROGRAM
} sb_program;

// A kernel's arguments are the struct `args`, a buffer for each tensor, and optional scalars.
typedef struct sb_kernel {
    const sb_program *program;
    const char *name, *entry_point;
    size_t args_size, scalars_size;
    int tensor_count;
    unsigned short tensor_members[SB_MAX_KERNEL_TENSORS]; // where each tensor_arg lies in `args`
    const char *tensor_types[SB_MAX_KERNEL_TENSORS];      // as it declares them
    bool has_buffer_list; // after the tensors, it takes LIST_BUFFERS more
} sb_kernel;

typedef struct sb_define {
    const char *name;
    int value;
} sb_define;

// A variant is a kernel with its compile-time parameters. Each is built alone, on first use.
typedef struct sb_variant {
    const sb_kernel *kernel;
    // This is an upper bound, and 0 means the context's default. If the driver allows less, the
    // variant is built for a quarter of it, a sixteenth and so on.
    int group_size;
    int define_count;
    sb_define defines[SB_MAX_DEFINES];
    // The launcher sets a bit for each tensor that has 16-bit floats, and notes their one type.
    unsigned halves;
    int half_type;
} sb_variant;

// A task is a variant with its arguments. Those last as long as the block that holds the macro.
typedef struct sb_task {
    sb_variant variant;
    const void *args, *scalars;
    const void *buffer_list; // of cl_mem
} sb_task;

#define SB_KERNEL(name) (&sb_kernel_##name)
// The further arguments initialise the kernel's struct: SB_TASK(gather_rows, .rows = {&y}, ...).
#define SB_TASK(name, ...)                                                                         \
    ((sb_task){{SB_KERNEL(name)}, .args = &(const sb_args_##name){__VA_ARGS__}})
// These make tasks for sb_map, which supplies the struct. Further arguments initialise the scalars.
#define SB_MAP(name) ((sb_task){{SB_KERNEL(name)}})
#define SB_MAP_WITH(name, ...)                                                                     \
    ((sb_task){{SB_KERNEL(name)}, .scalars = &(const sb_scalars_##name){__VA_ARGS__}})

static inline sb_task sb_with_define(sb_task task, const char *name, int value) {
    task.variant.defines[task.variant.define_count++] = (sb_define){.name = name, .value = value};
    return task;
}
