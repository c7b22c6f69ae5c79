// A tensor is a strided view of an OpenCL buffer, which it does not own. It is passed by value.
#ifndef SAMEBITS_TENSOR_H
#define SAMEBITS_TENSOR_H

#include <samebits/runtime.h>

#define SB_MAX_RANK 8

// docs/reference/numerics.md gives the arithmetic of each type, and each op says which it takes.
typedef enum sb_dtype {
    SB_ABSENT = 0, // an optional operand that is left out
    SB_FLOAT32 = 1,
    SB_INT32 = 2,
    SB_FLOAT16 = 3,
    SB_BFLOAT16 = 4,
    SB_BOOL = 5, // a byte: ops read any but 0 as true, and compute 0 or 1
    SB_UINT8 = 6,
    SB_INT8 = 7,
    SB_INT16 = 8,
    SB_INT64 = 9,
    SB_FLOAT64 = 10,
} sb_dtype;

// Element [i, j, ...] is at offset + i * strides[0] + j * strides[1] + ..., counted in elements.
// Strides may be negative, and zero in inputs.
typedef struct sb_tensor {
    cl_mem buffer;
    int64_t offset;
    sb_dtype dtype;
    int rank;
    int64_t shape[SB_MAX_RANK];
    int64_t strides[SB_MAX_RANK];
    const char *flaw; // the error of a misused view function, which every op then reports
} sb_tensor;

#ifdef __cplusplus
#define SB_NONE (sb_tensor{})
#else
#define SB_NONE ((sb_tensor){0})
// Stands for the two arguments rank and shape: SB_SHAPE(2, 3). A scalar takes 0, NULL.
#define SB_SHAPE(...)                                                                              \
    (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), ((const int64_t[]){__VA_ARGS__})
#endif

// Creates a dense row-major tensor with undefined contents, from the context's pool.
SB_API sb_status sb_tensor_create(sb_context *context, sb_tensor *tensor, sb_dtype dtype, int rank,
                                  const int64_t *shape);

// Returns the buffer of a created tensor to the pool, and makes *tensor absent. Enqueued work that
// uses it is safe. Any other tensor is only made absent. Any thread may call it, even while another
// uses the context.
SB_API void sb_tensor_release(sb_context *context, sb_tensor *tensor);

// Returns a dense row-major view of the caller's buffer, which stays the caller's.
SB_API sb_tensor sb_tensor_wrap(cl_mem buffer, int64_t offset, sb_dtype dtype, int rank,
                                const int64_t *shape);

// Makes *tensor, whose type, shape and strides the caller has set, a view of host memory in which
// element [0, 0, ...] is at `data`. A device with memory of its own gets a copy, and any other
// works on it in place. Leave the memory alone until sb_return_borrowed. It must lie wholly inside
// or outside each piece that is already borrowed.
SB_API sb_status sb_tensor_borrow(sb_context *context, sb_tensor *tensor, void *data,
                                  bool writable);
// Waits as sb_finish does, leaves the results in the borrowed memory, and ends every view of it.
SB_API sb_status sb_return_borrowed(sb_context *context);

// These copy between a tensor of any strides and `bytes` of dense row-major host memory, which is
// free to reuse when they return. sb_write to a created tensor need not wait for the queue. sb_read
// waits, and reports bad indices as sb_finish does, after it has filled `data`.
SB_API sb_status sb_write(sb_context *context, sb_tensor tensor, const void *data, size_t bytes);
SB_API sb_status sb_read(sb_context *context, void *data, size_t bytes, sb_tensor tensor);

SB_API const char *sb_dtype_name(sb_dtype dtype);
SB_API size_t sb_element_size(sb_dtype dtype); // in bytes
SB_API int64_t sb_element_count(sb_tensor x);
SB_API bool sb_is_dense(sb_tensor x);
SB_API bool sb_is_present(sb_tensor x);

// These return views, and copy nothing. A negative axis counts from the last.
SB_API sb_tensor sb_transpose(sb_tensor x, int axis, int other_axis);
SB_API sb_tensor sb_slice(sb_tensor x, int axis, int64_t start, int64_t count);
SB_API sb_tensor sb_select(sb_tensor x, int axis, int64_t index); // drops the axis
SB_API sb_tensor sb_insert_axis(sb_tensor x, int axis);           // of size 1
SB_API sb_tensor sb_flip(sb_tensor x, int axis);
SB_API sb_tensor sb_reshape(sb_tensor x, int rank, const int64_t *shape);   // x must be dense
SB_API sb_tensor sb_broadcast(sb_tensor x, int rank, const int64_t *shape); // NumPy's rule

// An observer is called after each op, once for every tensor that the op wrote, and its failure
// becomes the op's. Ops that the observer calls are not observed. Pass NULL to turn it off.
typedef sb_status (*sb_observer)(void *user, const char *op, const char *operand, sb_tensor result);
SB_API void sb_context_observe(sb_context *context, sb_observer observer, void *user);

#endif
