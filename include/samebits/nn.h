// Declares parameters and the tape, with which a program defines and trains its own model.
#ifndef SAMEBITS_NN_H
#define SAMEBITS_NN_H

#include <samebits/recurrent.h>
#include <samebits/text.h>
#include <samebits/vision.h>

// ---- Parameters ----

typedef struct sb_parameters sb_parameters;

typedef struct sb_parameter {
    const char *name;
    sb_tensor value;           // zero until initialised
    sb_tensor gradient;        // written by sb_tape_backward
    sb_tensor moments[2];      // the optimiser's state; starts at zero
    sb_parameters *collection; // NULL unless sb_parameters_add made the parameter
} sb_parameter;

SB_API sb_status sb_parameters_create(sb_parameters **parameters, sb_context *context);
SB_API void sb_parameters_destroy(sb_parameters *parameters);

// Adds a float parameter under a new name. *parameter lives as long as the collection.
SB_API sb_status sb_parameters_add(sb_parameters *parameters, const sb_parameter **parameter,
                                   const char *name, int rank, const int64_t *shape);
SB_API size_t sb_parameters_count(const sb_parameters *parameters);
// Returns the parameters in the order in which they were added, and NULL past the last.
SB_API const sb_parameter *sb_parameters_at(const sb_parameters *parameters, size_t index);

// These run sb_adam or sb_sgd on every parameter that is active (see sb_tape_backward). An inactive
// one is updated only if you have given it a nonzero gradient, as in summing micro-batches; finding
// that out synchronises with the device. `step` counts from 1, and is the same for all parameters.
SB_API sb_status sb_parameters_adam(sb_parameters *parameters, const sb_adam_settings *settings,
                                    int64_t step);
SB_API sb_status sb_parameters_sgd(sb_parameters *parameters, const sb_sgd_settings *settings);

// Writes a safetensors file, and replaces an older one in one step. With a `step`, it also saves
// that and the optimiser's state, as NAME.first_moment and NAME.second_moment.
// Other programs can open the file only if the names are UTF-8.
SB_API sb_status sb_parameters_save(const sb_parameters *parameters, const char *path,
                                    const int64_t *step);
// Reads each parameter from the float32 tensor of its name, and with a `step` also the optimiser's
// state. Other tensors are ignored. A file that does not fit changes nothing.
SB_API sb_status sb_parameters_load(sb_parameters *parameters, const char *path, int64_t *step);

// Multiplies every gradient by min(limit / (norm + 1e-6), 1), where the norm is that of all
// gradients together. `norm`, an optional tensor of one element, receives it.
SB_API sb_status sb_parameters_clip(sb_parameters *parameters, sb_tensor norm, float limit);

// ---- Initialisers and learning rates ----

typedef enum sb_initializer {
    SB_XAVIER_UNIFORM,
    SB_XAVIER_NORMAL,
    SB_KAIMING_UNIFORM,
    SB_KAIMING_NORMAL
} sb_initializer;

// Fills weight[out, in, ...] at random, with PyTorch's scales. For ReLU, Kaiming's gain is the
// square root of 2. The bound of a uniform sample, or the standard deviation of a normal one, is:
//
//     SB_XAVIER_UNIFORM   gain * sqrt(6 / (fan_in + fan_out))
//     SB_XAVIER_NORMAL    gain * sqrt(2 / (fan_in + fan_out))
//     SB_KAIMING_UNIFORM  gain * sqrt(3 / fan_in)
//     SB_KAIMING_NORMAL   gain * sqrt(1 / fan_in)
SB_API sb_status sb_initialize(sb_context *context, sb_tensor weight, sb_initializer kind,
                               float gain, sb_random source);

typedef enum sb_decay {
    SB_DECAY_NONE,
    SB_DECAY_LINEAR, // to the floor in `period` steps, where it stays
    SB_DECAY_COSINE, // to the floor in `period` steps, along half a cosine
    SB_DECAY_STEPS,  // times `factor` every `period` steps
} sb_decay;

// The rate rises linearly to the peak over the warm-up steps, and then decays.
typedef struct sb_rate_schedule {
    float peak, floor, factor;
    int64_t warmup_steps, period;
    sb_decay decay;
} sb_rate_schedule;

// Returns the learning rate at a step, which counts from 1. During the warm-up it is
// peak * (step / warmup_steps). After it, let done = step - warmup_steps - 1, and
// q = min(done, period) / period:
//
//     SB_DECAY_NONE    peak
//     SB_DECAY_LINEAR  fma(peak - floor, 1 - q, floor)
//     SB_DECAY_COSINE  fma(peak - floor, fma(cos(pi * q), 0.5, 0.5), floor)
//     SB_DECAY_STEPS   peak * factor^k, where k is done / period, rounded down
//
// That power is computed by repeated squaring, from the lowest bit of k up.
SB_API float sb_rate_at(const sb_rate_schedule *schedule, int64_t step);

// ---- Partial sums ----
// A partial sum adds vectors pairwise as they arrive one at a time, as the gradients of
// micro-batches do. It holds about 2 log2(terms) vectors.

typedef struct sb_partial_sum sb_partial_sum;

// A piece is the sum of an aligned run of terms: `terms` is a power of two that divides `first`.
typedef struct sb_sum_piece {
    int64_t first, terms;
    sb_tensor sum;
} sb_sum_piece;

// Starts a sum of the terms from number `first` on, which have n elements each.
SB_API sb_status sb_partial_sum_create(sb_partial_sum **sum, sb_context *context, int64_t n,
                                       int64_t first);
SB_API void sb_partial_sum_destroy(sb_partial_sum *sum);
// Adds x[n], which is the next term, or with `terms` above 1 the sum of the next piece. The sum is
// float32, unless all terms are float64.
SB_API sb_status sb_partial_sum_add(sb_partial_sum *sum, sb_tensor x, int64_t terms);
// Returns one of the fewest pieces that cover the terms, in order. Past the last, `terms` is 0.
SB_API sb_sum_piece sb_partial_sum_piece(const sb_partial_sum *sum, int index);
// y[n] gets the bits of sb_sum over all the terms, which must start at number 0.
SB_API sb_status sb_partial_sum_total(const sb_partial_sum *sum, sb_tensor y);

// ---- The tape ----
// The tape provides automatic differentiation, in float32. Each sb_tape_ function runs an op at
// once and records it. The backward pass is the reverse of computing the loss depth first, with
// each op's inputs from left to right. A value's first gradient is stored and later ones are added.
// Their order therefore depends on the graph alone, and not on the order in which the program, or
// its compiler, made the calls.
//
// An op's inputs get their gradients in their order. The gradient of a broadcast input is summed
// along one broadcast axis at a time, from the first. Ops without a backward function of their own
// use these formulas:
//
//     y = a / b    q = dy / b, and then da = q and db = -(q * y)
//     y = mean(x)  dx = dy / n
//     y = log(x)   dx = dy / x
//     y = exp(x)   dx = dy * y
//     y = sin(x)   dx = dy * cos(x)
//     y = cos(x)   dx = dy * -sin(x)
//
// The first failure sticks: later calls do nothing, and sb_tape_status and sb_tape_backward return
// it. A model is therefore straight code with one check at its end.

typedef struct sb_tape sb_tape;

// A node is a value on the tape, and is valid until the next reset. SB_NO_NODE is an absent one.
typedef int32_t sb_node;
#define SB_NO_NODE 0

SB_API sb_status sb_tape_create(sb_tape **tape, sb_context *context);
SB_API void sb_tape_destroy(sb_tape *tape);
// Forgets the record and any failure, and returns the tape's tensors to the pool.
SB_API void sb_tape_reset(sb_tape *tape);
SB_API sb_status sb_tape_status(const sb_tape *tape);
SB_API sb_tensor sb_tape_value(const sb_tape *tape, sb_node node);

// These add leaves. Their tensors stay the caller's, and must not change before the backward pass.
SB_API sb_node sb_tape_constant(sb_tape *tape, sb_tensor value);
SB_API sb_node sb_tape_variable(sb_tape *tape, sb_tensor value, sb_tensor gradient);
SB_API sb_node sb_tape_parameter(sb_tape *tape, const sb_parameter *parameter);

// Overwrites the gradient of every variable on the tape with that of `loss`, which has one element.
// A variable that the loss does not depend on gets +0.
//
// The pass also covers each collection from which sb_tape_parameter has given this tape a
// parameter, even before a reset. Its parameters that the loss does not depend on get +0 and become
// inactive: the optimisers leave their values and moments alone until a pass reaches them again.
// Only a collection that has no parameter on the tape, and whose gradients still await an
// optimiser, is left as it is.
SB_API sb_status sb_tape_backward(sb_tape *tape, sb_node loss);

// In the element-wise ops and in matmul, a and b broadcast against each other.
SB_API sb_node sb_tape_add(sb_tape *tape, sb_node a, sb_node b);
SB_API sb_node sb_tape_subtract(sb_tape *tape, sb_node a, sb_node b);
SB_API sb_node sb_tape_multiply(sb_tape *tape, sb_node a, sb_node b);
SB_API sb_node sb_tape_divide(sb_tape *tape, sb_node a, sb_node b);
SB_API sb_node sb_tape_pow(sb_tape *tape, sb_node a, sb_node b);
SB_API sb_node sb_tape_scale(sb_tape *tape, sb_node x, float factor);
SB_API sb_node sb_tape_exp(sb_tape *tape, sb_node x);
SB_API sb_node sb_tape_log(sb_tape *tape, sb_node x);
SB_API sb_node sb_tape_sin(sb_tape *tape, sb_node x);
SB_API sb_node sb_tape_cos(sb_tape *tape, sb_node x);
SB_API sb_node sb_tape_tanh(sb_tape *tape, sb_node x);
SB_API sb_node sb_tape_sigmoid(sb_tape *tape, sb_node x);
SB_API sb_node sb_tape_relu(sb_tape *tape, sb_node x);
SB_API sb_node sb_tape_silu(sb_tape *tape, sb_node x);
SB_API sb_node sb_tape_gelu(sb_tape *tape, sb_node x);
SB_API sb_node sb_tape_gelu_tanh(sb_tape *tape, sb_node x);
SB_API sb_node sb_tape_elu(sb_tape *tape, sb_node x, float alpha);
SB_API sb_node sb_tape_matmul(sb_tape *tape, sb_node a, sb_node b);

// These three drop the axis.
SB_API sb_node sb_tape_maxout(sb_tape *tape, sb_node x, int axis);
SB_API sb_node sb_tape_sum(sb_tape *tape, sb_node x, int axis);
SB_API sb_node sb_tape_mean(sb_tape *tape, sb_node x, int axis);

SB_API sb_node sb_tape_cumulative_sum(sb_tape *tape, sb_node x, int axis);
// Sorts, if k is the size of the axis. The node after the result holds the indices.
SB_API sb_node sb_tape_top_k(sb_tape *tape, sb_node x, int axis, int64_t k, bool smallest);

SB_API sb_node sb_tape_reshape(sb_tape *tape, sb_node x, int rank, const int64_t *shape);
SB_API sb_node sb_tape_transpose(sb_tape *tape, sb_node x, int axis, int other_axis);
SB_API sb_node sb_tape_slice(sb_tape *tape, sb_node x, int axis, int64_t start, int64_t count);
// Concatenates 1 to SB_TAPE_MAX_INPUTS parts.
SB_API sb_node sb_tape_join(sb_tape *tape, const sb_node *parts, int count, int axis);

SB_API sb_node sb_tape_linear(sb_tape *tape, sb_node x, sb_node weight, sb_node bias);
SB_API sb_node sb_tape_embedding(sb_tape *tape, sb_node table, sb_tensor indices, int64_t padding);
SB_API sb_node sb_tape_dropout(sb_tape *tape, sb_node x, float p, sb_random source);
SB_API sb_node sb_tape_softmax(sb_tape *tape, sb_node x, int axis);
SB_API sb_node sb_tape_log_softmax(sb_tape *tape, sb_node x, int axis);
SB_API sb_node sb_tape_layer_norm(sb_tape *tape, sb_node x, sb_node weight, sb_node bias,
                                  float epsilon);
SB_API sb_node sb_tape_rms_norm(sb_tape *tape, sb_node x, sb_node weight, float epsilon);

SB_API sb_node sb_tape_cross_entropy(sb_tape *tape, sb_node logits, sb_tensor labels,
                                     const sb_cross_entropy_options *options);
SB_API sb_node sb_tape_binary_cross_entropy(sb_tape *tape, sb_node x, sb_tensor targets);
SB_API sb_node sb_tape_mean_squared_error(sb_tape *tape, sb_node x, sb_tensor targets);

SB_API sb_node sb_tape_attention(sb_tape *tape, sb_node q, sb_node k, sb_node v,
                                 const sb_attention_options *options);
// Takes a mask that gets a gradient, in place of the mask in the options.
SB_API sb_node sb_tape_masked_attention(sb_tape *tape, sb_node q, sb_node k, sb_node v,
                                        sb_node mask, const sb_attention_options *options);

SB_API sb_node sb_tape_convolution(sb_tape *tape, sb_node x, sb_node weight, sb_node bias,
                                   const sb_convolution_options *options);
SB_API sb_node sb_tape_max_pool(sb_tape *tape, sb_node x, const sb_pool_options *options);
SB_API sb_node sb_tape_average_pool(sb_tape *tape, sb_node x, const sb_pool_options *options);
// `size` is the result's length, or its height and width.
SB_API sb_node sb_tape_adaptive_average_pool(sb_tape *tape, sb_node x, const int64_t *size);
SB_API sb_node sb_tape_batch_norm(sb_tape *tape, sb_node x, sb_node weight, sb_node bias,
                                  const sb_batch_norm_options *options);

// The segments stay the caller's, and must live until the backward pass.
SB_API sb_node sb_tape_segment_sum(sb_tape *tape, sb_node x, const sb_segments *segments);
SB_API sb_node sb_tape_segment_mean(sb_tape *tape, sb_node x, const sb_segments *segments);
SB_API sb_node sb_tape_segment_max(sb_tape *tape, sb_node x, const sb_segments *segments);
SB_API sb_node sb_tape_segment_softmax(sb_tape *tape, sb_node x, const sb_segments *segments);
SB_API sb_node sb_tape_parametric_attention(sb_tape *tape, sb_node x, sb_node query,
                                            const sb_segments *segments);
SB_API sb_node sb_tape_seq2col(sb_tape *tape, sb_node x, int window, const sb_segments *segments);
SB_API sb_node sb_tape_sparse_linear(sb_tape *tape, sb_node weight, sb_node bias, sb_tensor ids,
                                     sb_tensor values, const sb_segments *segments);
SB_API sb_node sb_tape_hash_embed(sb_tape *tape, sb_node table, sb_tensor ids, uint32_t seed);
SB_API sb_node sb_tape_gather_add(sb_tape *tape, sb_node table, sb_tensor indices, int64_t ignore);

// Holds one recurrent layer in one direction. The biases and the initial state are optional.
typedef struct sb_rnn_layer {
    sb_node input_weight, hidden_weight, input_bias, hidden_bias, initial_hidden, initial_cell;
} sb_rnn_layer;

// A stack that is all zero is one LSTM layer that runs forward.
typedef struct sb_rnn_stack {
    bool gru, bidirectional;
    int layers;        // 0 stands for 1
    sb_tensor lengths; // as in sb_rnn_options
    float dropout;     // between layers; each takes the random words after the last one's
    sb_random source;
} sb_rnn_stack;

// The outputs are the top layer's, with the reverse direction's units after the forward one's.
typedef struct sb_rnn_outputs {
    sb_node sequence;               // [steps, batch, directions * units]
    sb_node last_hidden, last_cell; // [batch, directions * units]
} sb_rnn_outputs;

// `layers` is [layers, directions], from the bottom up. `stack` may be NULL.
SB_API sb_rnn_outputs sb_tape_recurrent(sb_tape *tape, sb_node x, const sb_rnn_layer *layers,
                                        const sb_rnn_stack *stack);

// ---- Your own ops on the tape ----
// The tape's built-in ops are written with these functions too.

#define SB_TAPE_MAX_INPUTS 8
#define SB_TAPE_MAX_OUTPUTS 3

typedef struct sb_tape_step {
    sb_tape *tape;
    sb_context *context;
    sb_tensor inputs[SB_TAPE_MAX_INPUTS];
    sb_tensor outputs[SB_TAPE_MAX_OUTPUTS];
    sb_tensor d_inputs[SB_TAPE_MAX_INPUTS];   // dense, to overwrite; absent where not needed
    sb_tensor d_outputs[SB_TAPE_MAX_OUTPUTS]; // dense; absent where nothing used that output
    const void *saved;
} sb_tape_step;

// A backward function is called only if an output has a gradient and an input needs one.
typedef sb_status (*sb_backward)(const sb_tape_step *step);

typedef struct sb_tape_entry {
    sb_backward backward;
    sb_node inputs[SB_TAPE_MAX_INPUTS];
    sb_tensor outputs[SB_TAPE_MAX_OUTPUTS];
    const void *saved; // copied
    size_t saved_size;
} sb_tape_entry;

// Records an op that has run, with its status. Returns the node of the first output; those of the
// others follow it.
SB_API sb_node sb_tape_record(sb_tape *tape, sb_status status, const sb_tape_entry *entry);

// Returns the tape's context, or NULL after a failure. Ops refuse a NULL context without
// touching the first failure's message.
SB_API sb_context *sb_tape_context(const sb_tape *tape);

// Returns a dense tensor that lives until the next reset, or an absent one after a failure.
SB_API sb_tensor sb_tape_tensor(sb_tape *tape, sb_dtype dtype, int rank, const int64_t *shape);

#endif
