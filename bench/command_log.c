// A library to preload in front of the OpenCL loader. Between command_log_start and
// command_log_stop it records when the device ran each command. profile_step.py reads the result.
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for RTLD_NEXT
#include <dlfcn.h>
#include <inttypes.h>
#include <samebits/runtime.h>
#include <stdio.h>

#define NEXT(function) (__extension__(__typeof__(&(function))) dlsym(RTLD_NEXT, #function))

enum { MAX_COMMANDS = 1 << 18, MAX_TEXT = 2048 };

typedef struct command {
    cl_event event;
    cl_kernel kernel; // NULL for a copy
    const char *copy;
    size_t size; // a kernel's work-groups, or a copy's bytes
} command;

static command commands[MAX_COMMANDS];
static size_t count;
static bool is_logging;

// The entry holds the command's new event. The caller gets that too, if it has asked for one.
static cl_int note(cl_int code, cl_event *callers_event, command entry) {
    if (code != CL_SUCCESS)
        return code;
    if (callers_event) {
        *callers_event = entry.event;
        clRetainEvent(entry.event);
    }
    if (is_logging && count < MAX_COMMANDS)
        commands[count++] = entry;
    else
        clReleaseEvent(entry.event);
    return code;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *code) {
    return NEXT(clCreateCommandQueue)(context, device, properties | CL_QUEUE_PROFILING_ENABLE,
                                      code);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *items, const size_t *group_size,
                              cl_uint wait_count, const cl_event *waits, cl_event *event) {
    cl_event own = NULL;
    const cl_int code = NEXT(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, items,
                                                     group_size, wait_count, waits, &own);
    return note(code, event,
                (command){own, .kernel = kernel, .size = *items / (group_size ? *group_size : 1)});
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                            size_t bytes, const void *host, cl_uint wait_count,
                            const cl_event *waits, cl_event *event) {
    cl_event own = NULL;
    const cl_int code = NEXT(clEnqueueWriteBuffer)(queue, buffer, blocks, offset, bytes, host,
                                                   wait_count, waits, &own);
    return note(code, event, (command){own, .copy = "upload", .size = bytes});
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t bytes, void *host, cl_uint wait_count, const cl_event *waits,
                           cl_event *event) {
    cl_event own = NULL;
    const cl_int code = NEXT(clEnqueueReadBuffer)(queue, buffer, blocks, offset, bytes, host,
                                                  wait_count, waits, &own);
    return note(code, event, (command){own, .copy = "download", .size = bytes});
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

static cl_ulong time_of(cl_event event, cl_profiling_info moment) {
    cl_ulong nanoseconds = 0;
    clGetEventProfilingInfo(event, moment, sizeof nanoseconds, &nanoseconds, NULL);
    return nanoseconds;
}

// A line has the name, the size, the start and the end in nanoseconds, and the build options.
static void write_line(FILE *file, const command *entry) {
    char name[MAX_TEXT] = "", options[MAX_TEXT] = "";
    if (entry->kernel) {
        cl_program program = NULL;
        cl_device_id device = NULL;
        clGetKernelInfo(entry->kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
        clGetKernelInfo(entry->kernel, CL_KERNEL_PROGRAM, sizeof(cl_program), &program, NULL);
        clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof(cl_device_id), &device, NULL);
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_OPTIONS, sizeof options, options,
                              NULL);
    }
    fprintf(file, "%s\t%zu\t%" PRIu64 "\t%" PRIu64 "\t%s\n", entry->kernel ? name : entry->copy,
            entry->size, time_of(entry->event, CL_PROFILING_COMMAND_START),
            time_of(entry->event, CL_PROFILING_COMMAND_END), options);
}

void command_log_start(void) {
    is_logging = true;
}

// Call it once the device has finished. Returns whether the file holds every command.
bool command_log_stop(const char *path) {
    const bool is_whole = count < MAX_COMMANDS;
    FILE *file = fopen(path, "w");
    for (size_t i = 0; i < count; i++) {
        if (file)
            write_line(file, &commands[i]);
        clReleaseEvent(commands[i].event);
    }
    count = 0;
    is_logging = false;
    return file && fclose(file) == 0 && is_whole;
}
