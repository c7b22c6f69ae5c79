// Makes the benchmarks' operands and plain OpenCL kernels.
#include "harness.h"

#include <stdlib.h>

enum { MAX_OPERANDS = 32 };

// An operand is a tensor or a copy on the host.
static struct operand {
    sb_context *context;
    sb_tensor tensor;
    float *copy;
} operands[MAX_OPERANDS];
static size_t operand_count;

void must(const sb_context *context, sb_status status) {
    if (!succeeded(context, status))
        exit(1);
}

void must_succeed(const char *function, int code) {
    if (code != 0) {
        note("%s failed with status %d", function, code);
        exit(1);
    }
}

static void keep(struct operand operand) {
    must_succeed(__func__, operand_count == MAX_OPERANDS);
    operands[operand_count++] = operand;
}

void release_operands(void) {
    while (operand_count > 0) {
        struct operand *last = &operands[--operand_count];
        sb_tensor_release(last->context, &last->tensor);
        free(last->copy);
    }
}

sb_tensor new_tensor(const bench *b, sb_dtype dtype, int rank, const int64_t *shape) {
    sb_tensor x;
    MUST(b->context, sb_tensor_create, &x, dtype, rank, shape);
    keep((struct operand){.context = b->context, .tensor = x});
    return x;
}

sb_tensor random_tensor(const bench *b, int64_t rows, int64_t columns, uint64_t stream) {
    const sb_tensor x = new_tensor(b, SB_FLOAT32, SB_SHAPE(rows, columns));
    MUST(b->context, sb_random_uniform, x, -1, 1, (sb_random){.seed = 1, .stream = stream});
    return x;
}

float *host_copy(const bench *b, sb_tensor x) {
    const size_t count = (size_t)sb_element_count(x);
    float *copy = allocate(count, sizeof *copy);
    MUST(b->context, sb_read, copy, count * sizeof *copy, x);
    keep((struct operand){.context = b->context, .copy = copy});
    return copy;
}

int vector_width(const bench *b) {
    int lanes = sb_context_tuning(b->context).lanes;
    return lanes > 1 ? lanes : 2;
}

cl_kernel plain_kernel(const bench *b, const char *text, const char *name) {
    cl_context context = NULL;
    clGetCommandQueueInfo(sb_context_queue(b->context), CL_QUEUE_CONTEXT, sizeof(cl_context),
                          &context, NULL);
    char options[32];
    snprintf(options, sizeof options, "-w -DVECTOR=float%d", vector_width(b));
    cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
    clBuildProgram(program, 0, NULL, options, NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    clReleaseProgram(program);
    return kernel;
}

void must_launch(sb_context *context, cl_kernel kernel, size_t items, size_t group) {
    must_succeed("the plain kernel", clEnqueueNDRangeKernel(sb_context_queue(context), kernel, 1,
                                                            NULL, &items, &group, 0, NULL, NULL));
}
