// Handles the activations and their gradients.
#include "torch/handlers/elementwise/arithmetic.h"
#include "torch/handlers/elementwise/concatenate.h"

#include <math.h>
#include <string.h>

static sb_aten_map forward_map(sb_aten_call *call, const sb_aten_value *x) {
    return sb_aten_in_floats(call, x, SB_ATEN_INPUTS(x));
}

static sb_aten_map backward_map(sb_aten_call *call, const sb_aten_value *dy,
                                const sb_aten_value *x) {
    return sb_aten_in_floats(call, NULL, SB_ATEN_INPUTS(dy, x));
}

// Runs the library's forward op for float64, or its backward op if the map has two inputs. Returns
// false for any other type.
static bool ran_in_float64(sb_aten_call *call, sb_aten_map map, sb_activation activation) {
    if (map.y.dtype != SB_FLOAT64)
        return false;
    if (sb_is_present(map.b))
        SB_ATEN_RUN(call, sb_float64_activation_backward, map.y, map.a, map.b, &activation);
    else
        SB_ATEN_RUN(call, sb_float64_activation, map.y, map.a, &activation);
    return true;
}

// ---- Activations without parameters ----

static void return_forward(sb_aten_call *call, sb_aten_unary_op *op, sb_activation_kind kind,
                           const sb_aten_value *x) {
    const sb_aten_map map = forward_map(call, x);
    if (!ran_in_float64(call, map, (sb_activation){.kind = kind}))
        sb_aten_unary(call, op, map);
    sb_aten_return(call, map.y);
}

static void return_backward(sb_aten_call *call, sb_aten_binary_op *op, sb_activation_kind kind,
                            const sb_aten_value *dy, const sb_aten_value *x) {
    const sb_aten_map map = backward_map(call, dy, x);
    if (!ran_in_float64(call, map, (sb_activation){.kind = kind}))
        sb_aten_binary(call, op, map);
    sb_aten_return(call, map.y);
}

#define ACTIVATION_HANDLERS(name, kind)                                                            \
    SB_ATEN_HANDLER(name, self) {                                                                  \
        return_forward(call, sb_##name, kind, &args->self);                                        \
    }                                                                                              \
    SB_ATEN_HANDLER(name##_backward, grad_output, self) {                                          \
        return_backward(call, sb_##name##_backward, kind, &args->grad_output, &args->self);        \
    }

ACTIVATION_HANDLERS(silu, SB_SILU)
ACTIVATION_HANDLERS(mish, SB_MISH)
ACTIVATION_HANDLERS(hardsigmoid, SB_HARDSIGMOID)
ACTIVATION_HANDLERS(hardswish, SB_HARDSWISH)
SB_ATEN_UNARY_HANDLER(tanh, sb_tanh)
SB_ATEN_BINARY_HANDLER(tanh_backward, sb_tanh_backward, grad_output, output)
SB_ATEN_UNARY_HANDLER(sigmoid, sb_sigmoid)
SB_ATEN_BINARY_HANDLER(sigmoid_backward, sb_sigmoid_backward, grad_output, output)

static bool uses_tanh(sb_aten_call *call, const char *approximate) {
    const bool is_tanh = strcmp(approximate, "tanh") == 0;
    sb_aten_require(call, is_tanh || strcmp(approximate, "none") == 0, SB_CAUSE_VALUE,
                    "approximate is '%s', and must be 'none' or 'tanh'", approximate);
    return is_tanh;
}

SB_ATEN_HANDLER(gelu, self, approximate) {
    if (uses_tanh(call, args->approximate.text))
        return_forward(call, sb_gelu_tanh, SB_GELU_TANH, &args->self);
    else
        return_forward(call, sb_gelu, SB_GELU, &args->self);
}

SB_ATEN_HANDLER(gelu_backward, grad_output, self, approximate) {
    if (uses_tanh(call, args->approximate.text))
        return_backward(call, sb_gelu_tanh_backward, SB_GELU_TANH, &args->grad_output, &args->self);
    else
        return_backward(call, sb_gelu_backward, SB_GELU, &args->grad_output, &args->self);
}

// The second result is a buffer that the backward op does not need.
SB_ATEN_HANDLER(log_sigmoid_forward, self) {
    return_forward(call, sb_log_sigmoid, SB_LOG_SIGMOID, &args->self);
    sb_aten_return(call, sb_aten_new(call, args->self.tensor.dtype, SB_SHAPE(0)));
}

SB_ATEN_HANDLER(log_sigmoid_backward, grad_output, self, buffer) {
    return_backward(call, sb_log_sigmoid_backward, SB_LOG_SIGMOID, &args->grad_output, &args->self);
}

// ---- Softplus and logit ----

SB_ATEN_HANDLER(softplus, self, beta, threshold) {
    const sb_activation a = {
        .kind = SB_SOFTPLUS, .beta = args->beta.real, .threshold = args->threshold.real};
    const sb_aten_map map = forward_map(call, &args->self);
    if (!ran_in_float64(call, map, a))
        SB_ATEN_RUN(call, sb_softplus, map.y, map.a, (float)a.beta, (float)a.threshold);
    sb_aten_return(call, map.y);
}

SB_ATEN_HANDLER(softplus_backward, grad_output, self, beta, threshold) {
    const sb_activation a = {
        .kind = SB_SOFTPLUS, .beta = args->beta.real, .threshold = args->threshold.real};
    const sb_aten_map map = backward_map(call, &args->grad_output, &args->self);
    if (!ran_in_float64(call, map, a))
        SB_ATEN_RUN(call, sb_softplus_backward, map.y, map.a, map.b, (float)a.beta,
                    (float)a.threshold);
    sb_aten_return(call, map.y);
}

// Without eps, the bounds leave every number outside [0, 1] there, which then gives NaN.
SB_ATEN_HANDLER(logit, self, eps) {
    const double low = sb_aten_is_given(&args->eps) ? args->eps.real : -1;
    const sb_activation a = {.kind = SB_LOGIT, .low = low, .high = 1 - low};
    const sb_aten_map map = forward_map(call, &args->self);
    if (!ran_in_float64(call, map, a))
        SB_ATEN_RUN(call, sb_logit, map.y, map.a, (float)a.low, (float)a.high);
    sb_aten_return(call, map.y);
}

SB_ATEN_HANDLER(logit_backward, grad_output, self, eps) {
    const sb_activation a = {.kind = SB_LOGIT,
                             .low = args->eps.real,
                             .high = 1 - args->eps.real,
                             .outside = sb_aten_is_given(&args->eps) ? 0 : (double)NAN};
    const sb_aten_map map = backward_map(call, &args->grad_output, &args->self);
    if (!ran_in_float64(call, map, a))
        SB_ATEN_RUN(call, sb_logit_backward, map.y, map.a, map.b, (float)a.low, (float)a.high,
                    (float)a.outside);
    sb_aten_return(call, map.y);
}

// ---- ELU ----

static sb_activation elu_with(double alpha, double scale, double rate) {
    return (sb_activation){.kind = SB_SCALED_ELU, .alpha = alpha, .scale = scale, .rate = rate};
}

static sb_tensor elu(sb_aten_call *call, sb_activation a, const sb_aten_value *x) {
    const sb_aten_map map = forward_map(call, x);
    if (ran_in_float64(call, map, a))
        return map.y;
    if (a.rate != 1) {
        SB_ATEN_RUN(call, sb_scaled_elu, map.y, map.a, (float)a.alpha, (float)a.scale,
                    (float)a.rate);
        return map.y;
    }
    SB_ATEN_RUN(call, sb_elu, map.y, map.a, (float)a.alpha);
    if (a.scale != 1)
        SB_ATEN_RUN(call, sb_scale, map.y, map.y, (float)a.scale);
    return map.y;
}

static sb_tensor elu_gradient(sb_aten_call *call, sb_activation a, const sb_aten_value *dy,
                              const sb_aten_value *x) {
    const sb_aten_map map = backward_map(call, dy, x);
    if (ran_in_float64(call, map, a))
        return map.y;
    if (a.is_result || a.rate != 1) {
        const sb_tensor y = a.is_result ? map.b : elu(call, a, x);
        SB_ATEN_RUN(call, sb_scaled_elu_backward, map.y, map.a, y, map.b,
                    (float)(a.alpha * a.scale), (float)a.scale, (float)a.rate);
        return map.y;
    }
    SB_ATEN_RUN(call, sb_elu_backward, map.y, map.a, map.b, (float)a.alpha);
    if (a.scale != 1)
        SB_ATEN_RUN(call, sb_scale, map.y, map.y, (float)a.scale);
    return map.y;
}

SB_ATEN_HANDLER(elu, self, alpha, scale, input_scale) {
    const sb_activation a = elu_with(args->alpha.real, args->scale.real, args->input_scale.real);
    sb_aten_return(call, elu(call, a, &args->self));
}

SB_ATEN_HANDLER(celu, self, alpha) {
    const double alpha = args->alpha.real;
    if (sb_aten_require(call, alpha != 0, SB_CAUSE_VALUE, "alpha cannot be 0 for CELU"))
        sb_aten_return(call, elu(call, elu_with(alpha, 1, 1 / alpha), &args->self));
}

SB_ATEN_HANDLER(elu_backward, grad_output, alpha, scale, input_scale, is_result, self_or_result) {
    sb_activation a = elu_with(args->alpha.real, args->scale.real, args->input_scale.real);
    a.is_result = args->is_result.integer;
    sb_aten_require(call, !a.is_result || !(a.alpha < 0), SB_CAUSE_VALUE,
                    "an in-place ELU with a negative alpha has no gradient");
    sb_aten_return(call, elu_gradient(call, a, &args->grad_output, &args->self_or_result));
}

// ---- GLU ----

typedef struct {
    sb_aten_value values, gates;
    int axis;
} halves;

static halves halves_of(sb_aten_call *call, sb_tensor x, int64_t dim) {
    const int axis = sb_aten_axis(call, dim, x.rank);
    const int64_t size = x.shape[axis] / 2;
    if (x.rank == 0 || x.shape[axis] % 2)
        sb_aten_require(call, false, SB_CAUSE_SHAPE, "axis %d of %s cannot be halved", axis,
                        sb_aten_shape_text(call, x));
    return (halves){.values = *SB_ATEN_OF_TENSOR(sb_slice(x, axis, 0, size)),
                    .gates = *SB_ATEN_OF_TENSOR(sb_slice(x, axis, size, size)),
                    .axis = axis};
}

static sb_tensor sigmoid_of(sb_aten_call *call, const sb_aten_value *x) {
    return sb_aten_unary(call, sb_sigmoid, sb_aten_in_floats(call, NULL, SB_ATEN_INPUTS(x)));
}

static sb_tensor gated(sb_aten_call *call, const sb_aten_value *x, const sb_aten_value *gates) {
    sb_aten_map map = sb_aten_in_floats(call, NULL, SB_ATEN_INPUTS(x, gates));
    if (map.y.dtype != SB_FLOAT64)
        return sb_aten_binary(call, sb_glu, map);
    map.b = sigmoid_of(call, gates);
    return sb_aten_binary(call, sb_multiply, map);
}

static sb_tensor gradient_of_gates(sb_aten_call *call, const sb_aten_value *dy, const halves *x) {
    const sb_aten_map map =
        sb_aten_in_floats(call, NULL, SB_ATEN_INPUTS(dy, &x->values, &x->gates));
    if (map.y.dtype != SB_FLOAT64)
        return sb_aten_ternary(call, sb_glu_gate_backward, map);
    const sb_tensor sigmoid = sigmoid_of(call, &x->gates);
    sb_aten_binary(call, sb_multiply, map);
    SB_ATEN_RUN(call, sb_sigmoid_backward, map.y, map.y, sigmoid);
    return map.y;
}

SB_ATEN_HANDLER(glu, self, dim) {
    const halves x = halves_of(call, args->self.tensor, args->dim.integer);
    sb_aten_return(call, gated(call, &x.values, &x.gates));
}

SB_ATEN_HANDLER(glu_backward, grad_output, self, dim) {
    const halves x = halves_of(call, args->self.tensor, args->dim.integer);
    const sb_tensor parts[] = {gated(call, &args->grad_output, &x.gates),
                               gradient_of_gates(call, &args->grad_output, &x)};
    if (!sb_aten_same_shape(parts[0], x.gates.tensor))
        sb_aten_require(call, false, SB_CAUSE_SHAPE, "the gradient has shape %s, and must fit %s",
                        sb_aten_shape_text(call, args->grad_output.tensor),
                        sb_aten_shape_text(call, x.gates.tensor));
    sb_aten_return(call, sb_aten_concatenate(call, parts, 2, x.axis));
}
