// Is all that the gate and the C handlers share. The gate is compiled on the user's machine for one
// version of PyTorch, so this header names no type of PyTorch's, and needs no header of OpenCL's.
#ifndef SB_TORCH_INTERFACE_H
#define SB_TORCH_INTERFACE_H

#include <samebits/recording.h>

#define SB_ATEN_MAX_RANK 8
#define SB_ATEN_MESSAGE_BYTES 512

typedef enum sb_aten_kind {
    SB_ATEN_NONE, // None, or a parameter that this overload does not have
    SB_ATEN_TENSOR,
    SB_ATEN_BOOL,
    SB_ATEN_INTEGER,
    SB_ATEN_REAL,
    SB_ATEN_DTYPE,
    SB_ATEN_TEXT,
    SB_ATEN_INTEGERS, // a list of integers or bools
    SB_ATEN_LIST,     // a list of tensors, of optional tensors, or of other numbers
} sb_aten_kind;

// Stands for a storage on the device. Its buffer is created when an op first needs it, since only
// then is the context's lock held.
typedef struct sb_aten_block {
    uint64_t bytes;
    cl_mem buffer;
} sb_aten_block;

// A storage has `data` on the cpu and `block` on the device. An empty one has neither.
typedef struct sb_aten_storage {
    void *data;
    sb_aten_block *block;
} sb_aten_storage;

typedef enum sb_aten_access {
    SB_ATEN_READ,
    SB_ATEN_WRITTEN,
    SB_ATEN_SHAPE_ONLY, // as the operand of rand_like, which may lie on any device
} sb_aten_access;

// Describes a tensor of PyTorch's.
typedef struct sb_aten_tensor {
    int dtype; // an sb_dtype
    int rank;
    const int64_t *shape, *strides;
    int64_t offset;
    sb_aten_storage storage;
    bool is_on_device;
    sb_aten_access access;
} sb_aten_tensor;

// Describes one value on PyTorch's stack.
typedef struct sb_aten_argument {
    sb_aten_kind kind;
    sb_aten_tensor tensor;
    int64_t integer; // also a bool or an sb_dtype
    double real;
    const char *text;
    int count; // of a list
    const int64_t *integers;
    const struct sb_aten_argument *items;
} sb_aten_argument;

// Describes one value that an op returns. The tensors of a returned list come one by one.
typedef struct sb_aten_result {
    sb_aten_kind kind;
    int argument; // the written argument that is returned as it is, or -1
    int storage;  // counts the call's new storages from 0, and is -1 for an empty tensor
    int dtype, rank;
    int64_t shape[SB_ATEN_MAX_RANK], strides[SB_ATEN_MAX_RANK], offset;
    int64_t integer;
    double real;
} sb_aten_result;

// Holds what a handler asks of PyTorch. None of these functions throws.
typedef struct sb_aten_host {
    // Makes the next storage, on the call's device. Returns false if the host's memory is full.
    bool (*allocate)(struct sb_aten_host *host, uint64_t bytes, sb_aten_storage *storage);
    void (*add_result)(struct sb_aten_host *host, const sb_aten_result *result);
    // Takes one integer from the op's generator.
    uint64_t (*next_seed)(struct sb_aten_host *host);
    // Makes the storage of the op's `out` the next one, if that has the type, the shape and the
    // strides of y, and then sets y's storage and offset. It may be NULL.
    bool (*take_out)(struct sb_aten_host *host, sb_aten_tensor *y);
} sb_aten_host;

// These say which floats a handler sees. The table of ops gives each op one.
typedef enum sb_aten_precision {
    SB_ATEN_WIDENED,  // float32 alone or float64 alone; 16-bit results are rounded afterwards
    SB_ATEN_HALVES,   // also 16-bit floats, where all floats have that one type
    SB_ATEN_AS_GIVEN, // whatever the caller gave
} sb_aten_precision;

typedef struct sb_aten_call sb_aten_call;
typedef struct sb_aten_value sb_aten_value;

typedef struct sb_aten_handler {
    const char *name;
    const char *parameters; // PyTorch's names, such as "self, other, alpha"
    void (*run)(sb_aten_call *call, const sb_aten_value *arguments);
} sb_aten_handler;

typedef struct sb_aten_request {
    const sb_aten_handler *handler;
    const sb_aten_argument *arguments; // in the order of the handler's parameters
    int argument_count;
    int dtype_argument; // the index of the keyword `dtype`, or -1
    sb_aten_precision precision;
    bool needs_one_type;
    bool is_on_device;
    bool is_in_place;
    bool crosses_devices; // as copy_ does, whose handler then moves the cpu's bytes itself
    int default_dtype;
} sb_aten_request;

typedef enum sb_aten_outcome {
    SB_ATEN_DONE,
    SB_ATEN_FAILED,          // with a status, a cause and a message
    SB_ATEN_UNSUPPORTED,     // with a reason, such as "for negative strides"
    SB_ATEN_LEFT_TO_PYTORCH, // before anything was written
} sb_aten_outcome;

typedef struct sb_aten_failure {
    sb_status status;
    sb_cause cause;
    char message[SB_ATEN_MESSAGE_BYTES];
} sb_aten_failure;

// Runs a handler. Hold the context's lock. With tensors on the cpu it waits for the results.
SB_API sb_aten_outcome sb_aten_run(sb_context *context, const sb_aten_request *request,
                                   sb_aten_host *host, sb_aten_failure *failure);

// Runs a handler for a forked process, in the helper process at the other end of the socket.
SB_API sb_aten_outcome sb_aten_run_remotely(int socket, const sb_aten_request *request,
                                            sb_aten_host *host, sb_aten_failure *failure);

// Returns the sb_dtype that has this name, such as "float32", or 0.
SB_API int sb_aten_dtype_named(const char *name);

// These take and release the lock of the Python package's context, which src/python/lock.c defines.
SB_API bool sb_python_try_lock(void);
SB_API void sb_python_unlock(void);

#endif
