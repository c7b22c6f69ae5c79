// The rows of scripts/elementwise_ops.py name these functions to put an op on the tape.
#pragma once

#include <samebits/nn.h>

typedef sb_status (*sb_unary_op)(sb_context *, sb_tensor y, sb_tensor x);
typedef sb_status (*sb_binary_op)(sb_context *, sb_tensor y, sb_tensor a, sb_tensor b);
typedef sb_status (*sb_scalar_op)(sb_context *, sb_tensor y, sb_tensor x, float scalar);

// ---- Ops of two inputs, which broadcast against each other. ----

sb_node sb_record_broadcast(sb_tape *tape, sb_binary_op op, sb_backward backward, sb_node a,
                            sb_node b);
// Sets d_inputs[input], if it is needed, to op(a, b) summed along the axes that were broadcast.
// `shape` is that of op(a, b).
sb_status sb_store_gradient(const sb_tape_step *step, int input, sb_tensor shape, sb_binary_op op,
                            sb_tensor a, sb_tensor b);
sb_status sb_add_gradients(const sb_tape_step *step);
sb_status sb_subtract_gradients(const sb_tape_step *step);
sb_status sb_multiply_gradients(const sb_tape_step *step);
sb_status sb_divide_gradients(const sb_tape_step *step);
sb_status sb_pow_gradients(const sb_tape_step *step);

// ---- Ops of one input, with dx = gradient(dy, x) or dx = gradient(dy, y). ----

sb_node sb_record_from_input(sb_tape *tape, sb_unary_op op, sb_binary_op gradient, sb_node x);
sb_node sb_record_from_result(sb_tape *tape, sb_unary_op op, sb_binary_op gradient, sb_node x);
sb_status sb_sin_gradient(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x);
sb_status sb_cos_gradient(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor x);

// ---- Ops of one input and a scalar, which `backward` finds in step->saved. ----

sb_node sb_record_with_scalar(sb_tape *tape, sb_scalar_op op, sb_backward backward, sb_node x,
                              float scalar);
sb_status sb_elu_gradient(const sb_tape_step *step);
sb_status sb_scale_gradient(const sb_tape_step *step);
