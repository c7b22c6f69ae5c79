// Declares one call of a C handler: its arguments, its failure and its results.
//
// A handler gets tensors of the library, whether PyTorch's lie on the cpu or on the device. A call
// keeps its first failure, after which every function here does nothing and returns an absent
// tensor. So a handler is straight code, and asks sb_aten_ok only before it trusts a shape.
#ifndef SB_TORCH_CALL_H
#define SB_TORCH_CALL_H

#include "torch/interface.h"

#include <samebits/samebits.h>

// Members that the kind does not use are zero, so None is also an absent tensor and an empty list.
struct sb_aten_value {
    sb_aten_kind kind;
    sb_tensor tensor;
    int64_t integer; // of a bool or an integer
    double real;     // of any number
    sb_dtype dtype;
    const char *text;
    int count;                  // of a list
    const int64_t *integers;    // of a list of integers or bools
    const sb_aten_value *items; // of any other list
    sb_tensor *tensors;         // of those items, for the library's ops on many tensors
    void *host_data; // in a call on the device, the dense elements of a tensor from the cpu
};

// Says where a storage that the call has made lies in its buffer.
typedef struct sb_aten_allocation {
    struct sb_aten_allocation *previous;
    int index;
    cl_mem buffer;
    int64_t start_byte, bytes;
} sb_aten_allocation;

struct sb_aten_call {
    sb_context *context;
    bool is_on_device;
    bool is_in_place;       // `self` takes the first result, and the handler may write it there
    sb_dtype default_dtype; // PyTorch's, for floats

    // Handlers use none of the members below.
    const sb_aten_request *request;
    sb_aten_host *host;
    sb_aten_outcome outcome;
    sb_aten_failure *failure;
    const sb_aten_value *given; // the arguments before any conversion
    sb_dtype rounded_to;        // the type of float results, if the operands were converted
    sb_aten_allocation *latest_allocation;
    bool has_borrowed;
    char *free_memory; // for sb_aten_allocate
    size_t free_bytes;
    void *latest_chunk;
};

// Defines the handler of all overloads of an op, and of its in-place and `out` forms. The other
// arguments are PyTorch's names for the op's parameters, without `out`, `generator`, `layout`,
// `device` and `pin_memory`. The body follows, and sees `call` and the struct `args` of those
// parameters.
#define SB_ATEN_HANDLER(op, ...)                                                                   \
    typedef struct {                                                                               \
        sb_aten_value __VA_ARGS__;                                                                 \
    } arguments_of_##op;                                                                           \
    static void handle_##op(sb_aten_call *call, const arguments_of_##op *args);                    \
    static void enter_##op(sb_aten_call *call, const sb_aten_value *arguments) {                   \
        handle_##op(call, (const arguments_of_##op *)arguments);                                   \
    }                                                                                              \
    SB_API const sb_aten_handler sb_handler_##op = {#op, #__VA_ARGS__, enter_##op};                \
    static void handle_##op(sb_aten_call *call, const arguments_of_##op *args)

// Runs an op of the library, whose first argument is the context.
#define SB_ATEN_RUN(call, op, ...)                                                                 \
    sb_aten_check(call, sb_aten_ok(call) ? (op)((call)->context, __VA_ARGS__) : SB_OK)

static inline bool sb_aten_ok(const sb_aten_call *call) {
    return call->outcome == SB_ATEN_DONE;
}

static inline bool sb_aten_is_given(const sb_aten_value *value) {
    return value->kind != SB_ATEN_NONE;
}

// A Python number in the place of a tensor, as in `x + 2`, is a number here too.
static inline bool sb_aten_is_number(const sb_aten_value *value) {
    return value->kind == SB_ATEN_BOOL || value->kind == SB_ATEN_INTEGER ||
           value->kind == SB_ATEN_REAL;
}

// Returns whether a backward op's `output_mask` asks for that gradient.
static inline bool sb_aten_is_wanted(const sb_aten_value *output_mask, int index) {
    return index < output_mask->count && output_mask->integers[index];
}

// Keeps the library's failure. An op that refuses a type counts as not covered in that type.
void sb_aten_check(sb_aten_call *call, sb_status status);

// Fails with an ArgumentError unless the condition holds, and returns sb_aten_ok. The cause
// SB_CAUSE_DTYPE gives a DTypeError, and SB_CAUSE_AXIS an error that is also an IndexError.
bool sb_aten_require(sb_aten_call *call, bool holds, sb_cause cause, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

// Fails with the exception of any other status, such as SB_ERROR_INDEX.
void sb_aten_fail(sb_aten_call *call, sb_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

// Fails with a NotCoveredError. The reason follows the op's name, as "for integers" does.
void sb_aten_refuse(sb_aten_call *call, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// Hands the call to PyTorch's own kernel, before anything is written. The gate allows that for an
// exact op and for integers, which then go by way of the host, and for a kernel that only calls
// other ops. It refuses anything else.
void sb_aten_leave_to_pytorch(sb_aten_call *call);

// Returns zeroed memory that lasts as long as the call, or NULL after a failure.
void *sb_aten_allocate(sb_aten_call *call, size_t count, size_t size);

// Takes one integer from the op's generator, as the seed of its random numbers.
sb_random sb_aten_random(sb_aten_call *call);

// These add the op's next result, and a list is returned tensor by tensor. A tensor may be absent,
// or any view of a new one. One that lies in an argument is copied, unless it is the very argument
// that the op writes. The gate stores the results of the in-place and `out` forms.
void sb_aten_return(sb_aten_call *call, sb_tensor y);
void sb_aten_return_number(sb_aten_call *call, const sb_aten_value *number);

#endif
