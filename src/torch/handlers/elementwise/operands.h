// Brings the operands of an element-wise op to the types that the library takes, and finds room for
// the result.
#ifndef SB_TORCH_ELEMENTWISE_OPERANDS_H
#define SB_TORCH_ELEMENTWISE_OPERANDS_H

#include "torch/tensors.h"

enum { SB_ATEN_MAP_INPUTS = 3 };

// Lists up to three tensors or numbers, as pointers.
#define SB_ATEN_INPUTS(...) ((const sb_aten_value *const[SB_ATEN_MAP_INPUTS + 1]){__VA_ARGS__})

// These make an input of an intermediate result, and of a constant.
#define SB_ATEN_OF_TENSOR(x) (&(const sb_aten_value){.kind = SB_ATEN_TENSOR, .tensor = (x)})
#define SB_ATEN_OF_REAL(x) (&(const sb_aten_value){.kind = SB_ATEN_REAL, .real = (x)})

// Holds the output and the inputs of one op of the library.
typedef struct {
    sb_tensor y, a, b, c;
} sb_aten_map;

typedef sb_status sb_aten_unary_op(sb_context *, sb_tensor y, sb_tensor x);
typedef sb_status sb_aten_binary_op(sb_context *, sb_tensor y, sb_tensor a, sb_tensor b);
typedef sb_status sb_aten_ternary_op(sb_context *, sb_tensor y, sb_tensor a, sb_tensor b,
                                     sb_tensor c);

// Works as torch.result_type.
sb_dtype sb_aten_common_type(const sb_aten_call *call, const sb_aten_value *const *inputs);

// Returns whether sb_aten_in_floats gives these inputs a float64 result.
bool sb_aten_is_in_float64(const sb_aten_call *call, const sb_aten_value *const *inputs);

// Returns a tensor in that type, or a number as a tensor without axes.
sb_tensor sb_aten_as_tensor(sb_aten_call *call, const sb_aten_value *x, sb_dtype dtype);

// Returns a view without memory that has the shape to which the inputs broadcast.
sb_tensor sb_aten_broadcast_form(sb_aten_call *call, sb_aten_map map);

// Gives the map its output. In an in-place call that is the tensor `self`, if a kernel can write it
// while it reads the inputs. Otherwise it lies in memory like the first input that has its shape.
// For an intermediate result, `self` is NULL, here and below.
sb_aten_map sb_aten_with_output(sb_aten_call *call, const sb_aten_value *self, sb_dtype dtype,
                                sb_aten_map map);

// Converts integers and numbers to float32, or to float64 beside that type. Floats stay as they
// are, since the gate has given them one type.
sb_aten_map sb_aten_in_floats(sb_aten_call *call, const sb_aten_value *self,
                              const sb_aten_value *const *inputs);

// Converts all inputs to their common type. The output has the given type, or else that one.
sb_aten_map sb_aten_promoted(sb_aten_call *call, const sb_aten_value *self, sb_dtype dtype,
                             const sb_aten_value *const *inputs);

// Works as sb_aten_promoted if no input has floats, and else as sb_aten_in_floats.
sb_aten_map sb_aten_keeping_integers(sb_aten_call *call, const sb_aten_value *self,
                                     const sb_aten_value *const *inputs);

// These run the op, and return its output.
sb_tensor sb_aten_unary(sb_aten_call *call, sb_aten_unary_op *op, sb_aten_map map);
sb_tensor sb_aten_binary(sb_aten_call *call, sb_aten_binary_op *op, sb_aten_map map);
sb_tensor sb_aten_ternary(sb_aten_call *call, sb_aten_ternary_op *op, sb_aten_map map);

// Works as torch.triu, or as torch.tril.
sb_tensor sb_aten_triangle(sb_aten_call *call, const sb_aten_value *x, bool is_upper,
                           int64_t diagonal);

// These define the handler of an op that is one op of the library on floats. The last arguments are
// PyTorch's names of the inputs.
#define SB_ATEN_UNARY_HANDLER(name, op)                                                            \
    SB_ATEN_HANDLER(name, self) {                                                                  \
        const sb_aten_map map = sb_aten_in_floats(call, &args->self, SB_ATEN_INPUTS(&args->self)); \
        sb_aten_return(call, sb_aten_unary(call, op, map));                                        \
    }
#define SB_ATEN_BINARY_HANDLER(name, op, a, b)                                                     \
    SB_ATEN_HANDLER(name, a, b) {                                                                  \
        const sb_aten_map map =                                                                    \
            sb_aten_in_floats(call, &args->a, SB_ATEN_INPUTS(&args->a, &args->b));                 \
        sb_aten_return(call, sb_aten_binary(call, op, map));                                       \
    }

#endif
