// An OpenCL 1.2 driver for a GPU that is not there. NVIDIA's own compiler builds its programs, and
// an interpreter runs their PTX for sm_86, a warp at a time. To run a program on it:
//
//     scripts/test nvidia -R emulator      # builds it, and unpacks the compiler
//     scripts/lib/check with_nvidia build/samebits verify
//
// As on the GPU, work-item numbers and the global offset have 32 bits, arithmetic gives the one NaN
// 0x7fffffff, buffers are copies, and a program's binary is its PTX. ptx/ptx.h and queue.c say
// where it is stricter. It does not run NVIDIA's assembler, or two warps at once. The compiler's
// entry point is undocumented, and the options that a real driver adds are reconstructed.
//
// Each of its environment variables starts with EMULATED_GPU_:
//
//     COMPILER, CACHE  name NVIDIA's library and a folder for its PTX; with_nvidia sets both
//     VENDOR           amd or intel reports that vendor's names and limits, with NVIDIA's compiler
//     EDGE_GROUPS=N    runs only the first and the last N work-groups of each launch, which makes
//                      a launch of billions of work-items quick
//     IDLE             poses as an H100, and runs no kernel but the probes; results read as zeros,
//                      and a single bool as true
//     LOG=FILE         gets a line for each context, launch, flush, wait and transfer
//     RECORD=FOLDER    gets the source, options, kernels and group sizes of all that is launched
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS // the loader enters through one
#include "support.h"

#include <CL/cl_icd.h>
#include <stdatomic.h>
#include <stdbool.h>

// Every handle starts with an object, through which the loader finds the driver.
typedef struct object {
    const cl_icd_dispatch *dispatch;
    atomic_int references;
} object;

void begin_object(object *made);
void *new_object(size_t size);
cl_int retain(void *handle);
// Returns true when the last reference has gone.
bool release(void *handle);

// Each puts one file's entry points into the table.
void provide_device(cl_icd_dispatch *table);
void provide_queues(cl_icd_dispatch *table);
void provide_buffers(cl_icd_dispatch *table);
void provide_programs(cl_icd_dispatch *table);
void provide_kernels(cl_icd_dispatch *table);

// The driver has one platform, one device and one context.
cl_platform_id the_platform(void);
cl_device_id the_device(void);
cl_context the_context(void);

// A question says where a clGet...Info call wants its answer.
typedef struct question {
    size_t room;
    void *to;
    size_t *size;
} question;

cl_int answer(question q, const void *value, size_t size);
cl_int answer_text(question q, const char *text);
#define ANSWER(q, type, value) answer(q, (__typeof__(type)[1]){value}, sizeof(type))

// Ends a clCreate... call: stores the code and returns the handle.
void *created(void *handle, cl_int code, cl_int *code_out);

// An idle device poses as an H100, and compiles and runs no kernel but the library's probes. What
// is left of a program's time is the host's share.
bool is_idle(void);
bool skips_kernel(const char *name);

size_t max_buffer_bytes(void);

typedef struct log_entry {
    const char *kind;   // context, launch, flush, wait, upload or download
    size_t bytes;       // of a transfer, or of a launch's largest buffer
    const char *kernel; // of a launch
    size_t groups;
} log_entry;

void log_request(log_entry entry);

typedef struct buffer {
    object header;
    cl_mem_flags flags;
    char *bytes;
    size_t size;
    bool is_stale; // An idle device has skipped work on it, so it reads as zeros.
} buffer;

bool is_buffer(cl_mem handle);
cl_int release_buffer(cl_mem handle);

// Queues `run`, which is given `work` and frees it. Wait lists need no attention, because the
// commands of all queues run in the one order in which they came.
cl_int enqueue(void (*run)(void *work), void *work, bool blocking, cl_event *event);

typedef struct program {
    object header;
    char *source, *options; // NULL if it was made from a binary
    char *ptx, *log;
    bool is_built;
} program;

cl_int release_program(cl_program handle);

const char *compiler_version(void);
// Sets the PTX and the log. Returns false if the source has errors.
bool compile(program *p);

// Notes a launch for the audit, if it has asked for that.
void record_launch(const program *p, const char *kernel, size_t group_size);
