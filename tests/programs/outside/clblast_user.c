// An ordinary CLBlast program, which knows nothing of samebits. For each call it prints a line with
// a name, the status, and the output in hexadecimal floats. With an argument it makes only a few
// calls.
#define CL_TARGET_OPENCL_VERSION 120
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <clblast_c.h>
#include <stdio.h>
#include <string.h>

enum { ROOM = 12000, SHOWN = 200 };

static cl_command_queue queue;
static cl_mem a, b, c;
static cl_event event;

static void reset(cl_mem buffer, unsigned seed) {
    static float values[ROOM];
    for (int i = 0; i < ROOM; i++)
        values[i] = (float)((seed = seed * 1664525U + 1013904223U) >> 8) / 8388608 - 1;
    clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
}

static void show(const char *name, CLBlastStatusCode status) {
    printf("%s %d", name, status);
    float values[SHOWN];
    if (status == CLBlastSuccess && clWaitForEvents(1, &event) == CL_SUCCESS) {
        clReleaseEvent(event);
        clEnqueueReadBuffer(queue, c, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
        unsigned place = 0;
        memcpy(&place, values, sizeof place);
        values[0] = strcmp(name, "amax") == 0 ? (float)place : values[0];
        for (int i = 0; i < SHOWN; i++)
            printf(" %a", (double)values[i]);
    }
    printf("\n");
    reset(c, 3);
}

#define END &queue, &event
#define ROWS CLBlastLayoutRowMajor
#define AS_IS CLBlastTransposeNo

static void products(void) {
    for (int form = 0; form < 8; form++) {
        CLBlastLayout layout = form & 1 ? CLBlastLayoutColMajor : ROWS;
        CLBlastTranspose first = form & 2 ? CLBlastTransposeYes : AS_IS,
                         second = form & 4 ? CLBlastTransposeConjugate : AS_IS;
        show("gemm", CLBlastSgemm(layout, first, second, 7, 9, 60, 0.7F, a, 3, 61, b, 5, 62, -1.3F,
                                  c, 2, 11, END));
        show("gemv",
             CLBlastSgemv(layout, first, 40, 50, 0.7F, a, 3, 53, b, 5, 2, 0.5F, c, 1, 3, END));
    }
    show("strided", CLBlastSgemmStridedBatched(ROWS, AS_IS, AS_IS, 4, 5, 30, 2, a, 1, 30, 130, b, 2,
                                               6, 0, 1, c, 3, 7, 40, 3, END));
    show("batched", CLBlastSgemmBatched(ROWS, AS_IS, AS_IS, 4, 5, 30, (float[]){1, 2}, a,
                                        (size_t[]){500, 0}, 30, b, (size_t[]){0, 9}, 5,
                                        (float[]){0, 3}, c, (size_t[]){50, 1}, 5, 2, END));
}

static void vectors(void) {
    show("nrm2", CLBlastSnrm2(3000, c, 1, a, 2, 3, END));
    show("sum", CLBlastSsum(3000, c, 1, a, 2, 3, END));
    show("asum", CLBlastSasum(3000, c, 1, a, 2, 3, END));
    show("amax", CLBlastiSamax(3000, c, 0, a, 0, 1, END));
    show("axpy", CLBlastSaxpy(50, 0.3F, a, 2, 3, c, 1, 2, END));
    show("scal", CLBlastSscal(50, 0.3F, c, 1, 2, END));
    show("copy", CLBlastScopy(50, a, 2, 3, c, 1, 2, END));
}

static void mistakes(void) {
    static const size_t sizes[][7] = {{0, 2, 2, 2, 2, 2, 0},    {2, 2, 0, 2, 2, 2, 0},
                                      {2, 2, 3, 2, 2, 2, 0},    {2, 3, 2, 2, 2, 3, 0},
                                      {2, 3, 2, 2, 3, 2, 0},    {2, 2, 2, ROOM, 2, 2, 0},
                                      {2, 2, 2, 2, ROOM, 1, 0}, {2, 2, 2, 2, 2, 2, ROOM - 3}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        const size_t *s = sizes[i];
        show("bad-gemm", CLBlastSgemm(ROWS, AS_IS, AS_IS, s[0], s[1], s[2], 1, a, 0, s[3], b, 0,
                                      s[4], 0, c, s[6], s[5], END));
    }
    show("bad-buffer",
         CLBlastSgemm(ROWS, AS_IS, AS_IS, 2, 2, 2, 1, a, 0, 2, NULL, 0, 2, 0, c, 0, 2, END));
    for (size_t count = 0; count <= 3; count += 3)
        show("bad-batch", CLBlastSgemmStridedBatched(ROWS, AS_IS, AS_IS, 2, 2, 2, 1, a, 0, 2, 4, b,
                                                     0, 2, ROOM / 2, 0, c, 0, 2, 4, count, END));
    static const size_t runs[][4] = {{0, 1, 1, 0},    {5, 0, 1, 0},    {5, 1, 0, 0},
                                     {5, ROOM, 1, 0}, {5, 1, ROOM, 0}, {5, 1, 1, ROOM}};
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        const size_t *r = runs[i];
        show("bad-dot", CLBlastSdot(r[0], c, r[3], a, 0, r[1], b, 0, r[2], END));
        show("bad-axpy", CLBlastSaxpy(r[0], 1, a, 0, r[1], c, r[3], r[2], END));
        show("bad-gemv",
             CLBlastSgemv(ROWS, AS_IS, r[0], 5, 1, a, r[3], 5, b, 0, r[1], 0, c, 0, r[2], END));
    }
    show("bad-amax", CLBlastiSamax(5, NULL, 0, a, 0, 1, END));
    show("bad-scal", CLBlastSscal(5, 1, NULL, 0, 1, END));
}

int main(int argc, char **argv) {
    (void)argv;
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    if (clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem *buffers[] = {&a, &b, &c};
    for (unsigned i = 0; i < 3; i++)
        reset(*buffers[i] =
                  clCreateBuffer(context, CL_MEM_READ_WRITE, ROOM * sizeof(float), NULL, NULL),
              i + 1);
    show("dot", CLBlastSdot(3000, c, 1, a, 2, 3, b, 1, 2, END));
    show("long-gemv",
         CLBlastSgemv(ROWS, AS_IS, 20, 500, 0.7F, a, 0, 500, b, 0, 1, 0.5F, c, 0, 1, END));
    if (argc == 1) {
        products();
        vectors();
        mistakes();
    }
    return clFinish(queue) != CL_SUCCESS;
}
