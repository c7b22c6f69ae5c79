// Has PoCL compile kernels into its cache, for src/runtime/kernels/workers.c. It calls the library
// that its parent uses, without the OpenCL loader, so that no other driver starts.
// Usage: compile-worker POCL_LIBRARY DEVICE_NAME
#include "compile_worker/request.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MAX_DEVICES = 16, MAX_NAME = 256, BUFFER_BYTES = 64, MAX_INHERITED_FILES = 1024 };

typedef struct compiler {
    const cl_icd_dispatch *driver;
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_mem buffer; // stands for all of a kernel's tensors
} compiler;

static bool find_device(compiler *c, const char *library_path, const char *name) {
    typedef cl_int platforms_function(cl_uint, cl_platform_id *, cl_uint *);
    void *(*find_function)(const char *) = NULL, *library = dlopen(library_path, RTLD_NOW);
    platforms_function *get_platforms = NULL;
    if (library)
        *(void **)&find_function = dlsym(library, "clGetExtensionFunctionAddress");
    if (find_function)
        *(void **)&get_platforms = find_function("clIcdGetPlatformIDsKHR");
    cl_platform_id platform = NULL;
    if (!get_platforms || get_platforms(1, &platform, NULL) != CL_SUCCESS)
        return false;
    // Every object of a driver starts with the address of its table of functions.
    c->driver = *(const cl_icd_dispatch **)platform;
    cl_device_id devices[MAX_DEVICES];
    cl_uint count = 0;
    c->driver->clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, MAX_DEVICES, devices, &count);
    for (cl_uint i = 0; i < count && i < MAX_DEVICES && !c->device; i++) {
        char found[MAX_NAME] = "";
        c->driver->clGetDeviceInfo(devices[i], CL_DEVICE_NAME, sizeof found, found, NULL);
        c->device = strcmp(found, name) == 0 ? devices[i] : NULL;
    }
    return c->device != NULL;
}

static bool open_device(compiler *c) {
    const cl_icd_dispatch *driver = c->driver;
    return (c->context = driver->clCreateContext(NULL, 1, &c->device, NULL, NULL, NULL)) &&
           (c->queue = driver->clCreateCommandQueue(c->context, c->device, 0, NULL)) &&
           (c->buffer = driver->clCreateBuffer(c->context, 0, BUFFER_BYTES, NULL, NULL));
}

// PoCL makes machine code at a kernel's first launch. With negative spacing bits a kernel computes
// nothing: see src/runtime/kernels/direct_entry.c.
static bool launch(const compiler *c, cl_kernel kernel, const sb_compile_request *request) {
    static const union {
        launch_plan plan;
        char bytes[SB_MAX_ARGS_SIZE];
    } args = {.plan.spacing_bits = -1};
    const cl_icd_dispatch *driver = c->driver;
    const size_t one = 1;
    cl_uint index = 0;
    driver->clSetKernelArg(kernel, index++, request->args_size, &args);
    while (index <= request->buffer_count)
        driver->clSetKernelArg(kernel, index++, sizeof(cl_mem), &c->buffer);
    if (request->scalars_size > 0)
        driver->clSetKernelArg(kernel, index, request->scalars_size, &args);
    return driver->clEnqueueNDRangeKernel(c->queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL) ==
               CL_SUCCESS &&
           driver->clFinish(c->queue) == CL_SUCCESS;
}

// The worker lives briefly, so it releases nothing.
static bool compile(const compiler *c, const sb_compile_request *request, const char *source) {
    const cl_icd_dispatch *driver = c->driver;
    cl_program program = driver->clCreateProgramWithSource(c->context, 1, &source, NULL, NULL);
    cl_kernel kernel = NULL;
    return program &&
           driver->clBuildProgram(program, 1, &c->device, request->options, NULL, NULL) ==
               CL_SUCCESS &&
           driver->clCreateKernelsInProgram(program, 1, &kernel, NULL) == CL_SUCCESS &&
           launch(c, kernel, request);
}

static bool receive(void *bytes, size_t size) {
    return recv(STDIN_FILENO, bytes, size, MSG_WAITALL) == (ssize_t)size;
}

static bool serve_request(const compiler *c) {
    sb_compile_request request;
    char *source = receive(&request, sizeof request) ? calloc(request.source_length + 1, 1) : NULL;
    const bool is_done =
        source && receive(source, request.source_length) && compile(c, &request, source);
    free(source);
    return is_done && send(STDIN_FILENO, "", 1, MSG_NOSIGNAL) == 1;
}

int main(int argc, char **argv) {
    // It must neither outlive its parent, nor hold that one's pipes open.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int file = STDERR_FILENO + 1; file < MAX_INHERITED_FILES; file++)
        close(file);
    // PoCL compiles on one of its threads, which must be free to use an idle core.
    unsetenv("POCL_AFFINITY");
    compiler c = {0};
    if (argc != 3 || !find_device(&c, argv[1], argv[2]) || !open_device(&c))
        return EXIT_FAILURE;
    while (serve_request(&c))
        continue;
    _exit(EXIT_SUCCESS);
}
