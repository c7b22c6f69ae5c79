// A program that brings its own OpenCL context, queue and buffers. It must also compile as C++.
#include <samebits/samebits.h>
#include <stdio.h>

int main(void) {
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 1;
    cl_context handle = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(handle, device, 0, NULL);
    float values[] = {1, 2, 3, 4, 0, 0, 0, 0};
    cl_mem buffer = clCreateBuffer(handle, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);

    sb_context *context = NULL;
    sb_error error;
    if (sb_context_adopt(&context, queue, &error) != SB_OK)
        return puts(error.message), 1;
    const int64_t shape[] = {2, 2};
    sb_tensor a = sb_tensor_wrap(buffer, 0, SB_FLOAT32, 2, shape),
              c = sb_tensor_wrap(buffer, 4, SB_FLOAT32, 2, shape);
    if (sb_matmul(context, c, a, sb_transpose(a, 0, 1)) != SB_OK)
        return puts(sb_context_error(context)), 1;
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
    printf("%g %g %g %g\n", values[4], values[5], values[6], values[7]);
    sb_context_close(context);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue);
    clReleaseContext(handle);
    return 0;
}
