// Ops. docs/numerics.md gives each order in full.
//
// Outputs come first, and the caller provides them. Tensors are SB_FLOAT32 unless a comment says
// otherwise, and may have any strides. docs/types.md says where other floats may stand in. An
// output may share no memory with another operand, except where a comment allows it to be the very
// same view. Indices, places, labels and lengths are SB_INT32 or SB_INT64, in every header.
#ifndef SAMEBITS_OPS_H
#define SAMEBITS_OPS_H

#include <samebits/elementwise.h>
#include <samebits/tensor.h>

// ---- Copies, fills and casts. x broadcasts to the shape of y, and y may be x. ----

SB_API sb_status sb_copy(sb_context *context, sb_tensor y, sb_tensor x); // any one type; keeps bits
SB_API sb_status sb_fill(sb_context *context, sb_tensor y, float value);
// y has any type. An integer type must hold the value; the others convert it as sb_cast does.
SB_API sb_status sb_fill_int64(sb_context *context, sb_tensor y, int64_t value);
// y has any float type, to which the value is rounded once.
SB_API sb_status sb_fill_float64(sb_context *context, sb_tensor y, double value);

// Between any two types: see docs/types.md. To a float it rounds once, to nearest even, and a NaN
// becomes the new type's quiet one. A float goes to an integer toward zero. Integers wrap.
SB_API sb_status sb_cast(sb_context *context, sb_tensor y, sb_tensor x);
// y[n] has any type but bool, and gets start, start + step, and so on, as sb_fill_int64 stores
// them.
SB_API sb_status sb_arange(sb_context *context, sb_tensor y, int64_t start, int64_t step);
// y[n] has any float type, and goes in even steps from start to end, which have no axes. Both ends
// are exact.
SB_API sb_status sb_linspace(sb_context *context, sb_tensor y, sb_tensor start, sb_tensor end);

// The logarithm of the multivariate gamma function in 1 to 2^16 dimensions, for any float types.
SB_API sb_status sb_multivariate_lgamma(sb_context *context, sb_tensor y, sb_tensor x,
                                        int64_t dimensions);

// The gradients of sb_pow. da and db are optional, and have the shape of dy.
SB_API sb_status sb_pow_backward(sb_context *context, sb_tensor da, sb_tensor db, sb_tensor dy,
                                 sb_tensor a, sb_tensor b);

// ---- Reductions. y has the shape of x with the axis dropped, or kept with size 1. ----

// Reduces all elements in row-major order, to a y of one element.
#define SB_ALL_AXES INT32_MIN

// Pairwise: S(x[0:n]) = S(x[0:p]) + S(x[p:n]), p the largest power of two below n. x may also have
// an integer type or be bool; y then has any integer type, in which the sum wraps.
SB_API sb_status sb_sum(sb_context *context, sb_tensor y, sb_tensor x, int axis);
// With the types of a sum. Floats are multiplied pairwise in float64, and rounded at the end.
SB_API sb_status sb_prod(sb_context *context, sb_tensor y, sb_tensor x, int axis);
// Whether any element, or every one, is not zero. x has any type, and y is SB_BOOL.
SB_API sb_status sb_any(sb_context *context, sb_tensor y, sb_tensor x, int axis);
SB_API sb_status sb_all(sb_context *context, sb_tensor y, sb_tensor x, int axis);
SB_API sb_status sb_mean(sb_context *context, sb_tensor y, sb_tensor x, int axis); // sum / n
// The sum of the rounded products. a and b have one shape.
SB_API sb_status sb_dot(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b, int axis);
SB_API sb_status sb_norm(sb_context *context, sb_tensor y, sb_tensor x,
                         int axis); // sqrt(dot(x, x))
// With d = x - mean(x): dot(d, d) / (n - correction).
SB_API sb_status sb_variance(sb_context *context, sb_tensor y, sb_tensor x, int axis,
                             int64_t correction);
// Any one type. NaN propagates, -0 is below +0, and the lowest index wins a tie. The axis may not
// be empty.
SB_API sb_status sb_max(sb_context *context, sb_tensor y, sb_tensor x, int axis);
SB_API sb_status sb_min(sb_context *context, sb_tensor y, sb_tensor x, int axis);
SB_API sb_status sb_argmax(sb_context *context, sb_tensor y, sb_tensor x,
                           int axis); // y holds places
SB_API sb_status sb_argmin(sb_context *context, sb_tensor y, sb_tensor x,
                           int axis); // y holds places

// The maximum and its place in one pass. places has the shape of y.
SB_API sb_status sb_maxout(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x,
                           int axis);
// dy at each place, and +0 elsewhere.
SB_API sb_status sb_maxout_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                    sb_tensor places, int axis);

// ---- Along an axis that stays. ----

// Element i is the pairwise sum of elements 0 to i, so the last is what sb_sum gives. The types
// are those of sb_sum, and for the product those of sb_prod.
SB_API sb_status sb_cumulative_sum(sb_context *context, sb_tensor y, sb_tensor x, int axis);
SB_API sb_status sb_cumulative_prod(sb_context *context, sb_tensor y, sb_tensor x, int axis);
// The same for sb_logaddexp, in float64. y has the float type of x.
SB_API sb_status sb_cumulative_logsumexp(sb_context *context, sb_tensor y, sb_tensor x, int axis);
// Any one type, in the order of sb_max.
SB_API sb_status sb_cumulative_max(sb_context *context, sb_tensor y, sb_tensor x, int axis);
SB_API sb_status sb_cumulative_min(sb_context *context, sb_tensor y, sb_tensor x, int axis);
SB_API sb_status sb_cumulative_sum_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                            int axis);

// Any one type. Stable, with -0 below +0 and NaN above everything; keeps bits. places says where
// each element of y was. Either output is optional.
SB_API sb_status sb_sort(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x, int axis,
                         bool descending);
// The first k of that order, largest first unless `smallest`; k is the outputs' size along the
// axis.
SB_API sb_status sb_top_k(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x, int axis,
                          bool smallest);
// For both: a scatter-add of dy to its places, into +0.
SB_API sb_status sb_sort_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor places,
                                  int axis);

// ---- Products. Each output is fma chains over blocks of 256 k, and the blocks added in turn. ----

// c[..., m, n] = a[..., m, k] b[..., k, n]. Leading dimensions of a and b broadcast to those of c.
// For a vector, use sb_insert_axis; for a transpose, sb_transpose.
SB_API sb_status sb_matmul(sb_context *context, sb_tensor c, sb_tensor a, sb_tensor b);
// c = fma(alpha, a b, beta * c); or alpha * (a b), without reading c, when beta is zero.
SB_API sb_status sb_gemm(sb_context *context, sb_tensor c, float alpha, sb_tensor a, sb_tensor b,
                         float beta);
// y = alpha a b + beta c, with PyTorch's roundings, for any float types. c broadcasts to y, and
// does not count when beta is zero. In the second, a and b are vectors.
SB_API sb_status sb_add_matmul(sb_context *context, sb_tensor y, sb_tensor c, sb_tensor a,
                               sb_tensor b, double alpha, double beta);
SB_API sb_status sb_add_outer_product(sb_context *context, sb_tensor y, sb_tensor c, sb_tensor a,
                                      sb_tensor b, double alpha, double beta);

// y[..., out] = x[..., in] weight[out, in]^T + bias[out]. The bias is optional.
SB_API sb_status sb_linear(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                           sb_tensor bias);
// Each of the three outputs is optional.
SB_API sb_status sb_linear_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                    sb_tensor d_bias, sb_tensor dy, sb_tensor x, sb_tensor weight);

// ---- Random numbers. Element i, in row-major order, takes word offset + i of a Philox stream.
// ----

typedef struct sb_random {
    uint64_t seed, stream, offset;
} sb_random;

SB_API sb_status sb_random_bits(sb_context *context, sb_tensor y,
                                sb_random source); // y is SB_INT32
// fma(u, high - low, low), with u = (word >> 8) * 2^-24.
SB_API sb_status sb_random_uniform(sb_context *context, sb_tensor y, float low, float high,
                                   sb_random source);
SB_API sb_status sb_random_normal(sb_context *context, sb_tensor y, float mean, float deviation,
                                  sb_random source);
// log(max(u, 2^-25)) / -rate, which is never zero for a rate of 1.
SB_API sb_status sb_random_exponential(sb_context *context, sb_tensor y, float rate,
                                       sb_random source);
// y is SB_INT32 or SB_INT64, with the same values in both: [low, high), within the range of int32.
SB_API sb_status sb_random_integers(sb_context *context, sb_tensor y, int64_t low, int64_t high,
                                    sb_random source);
// y[n] is SB_INT32 or SB_INT64: 0 to n - 1 in random order. Takes 2 n words.
SB_API sb_status sb_random_permutation(sb_context *context, sb_tensor y, sb_random source);
// +0 where u < p, else x * (1 / (1 - p)). y may be x. The backward pass is the same call on dy.
SB_API sb_status sb_dropout(sb_context *context, sb_tensor y, sb_tensor x, float p,
                            sb_random source);

typedef enum sb_distribution {
    SB_UNIFORM,     // from a to b
    SB_NORMAL,      // of the mean a and the deviation b
    SB_LOG_NORMAL,  // whose logarithm is that
    SB_CAUCHY,      // of the median a and the scale b
    SB_EXPONENTIAL, // of the rate a
    SB_GEOMETRIC,   // the trials up to the first success, each with the chance a
    SB_GAMMA,       // of the shape a
    SB_POISSON,     // of the rate a
    SB_BINOMIAL,    // of a trials with the chance b
} sb_distribution;

// Draws in float64, for operands of any float types. a and b broadcast to y. Element i takes 64
// blocks of the stream, from 64 (offset + i) on. A shape, rate or chance out of range gives NaN.
SB_API sb_status sb_random_sample(sb_context *context, sb_tensor y, sb_distribution distribution,
                                  sb_tensor a, sb_tensor b, sb_random source);
// Those draws of SB_GAMMA, divided by their sum along the last axis.
SB_API sb_status sb_random_dirichlet(sb_context *context, sb_tensor y, sb_tensor shapes,
                                     sb_random source);

// Draws places[..., k] along the last axis of weights[..., n], without putting any back. Weights
// are finite, and not negative.
SB_API sb_status sb_random_choice(sb_context *context, sb_tensor places, sb_tensor weights,
                                  sb_random source);
// For draws that are put back: the running sums along the last axis, scaled to SB_INT64 so that
// they are exact. An integer below the last end chooses the first place whose end is above it.
SB_API sb_status sb_cumulative_weights(sb_context *context, sb_tensor ends, sb_tensor weights);

// ---- Indexing along the first axis of a table; see also indexing.h. Indices have any shape, and
// rows has that shape followed by the shape of one table row. An index out of range is never
// followed: it is treated as ignored, and the next sb_finish or sb_read reports it. ----

#define SB_IGNORE_NOTHING INT64_MIN

// Any one 32-bit type; keeps bits. An ignored index gives a row of zeros.
SB_API sb_status sb_gather(sb_context *context, sb_tensor rows, sb_tensor table, sb_tensor indices,
                           int64_t ignore);
// Each table row adds its contributions to its current value, in rising source position.
SB_API sb_status sb_scatter_add(sb_context *context, sb_tensor table, sb_tensor indices,
                                sb_tensor rows, int64_t ignore);

// A gather from table[words, width]. The padding row is read like any other, and gets no gradient.
SB_API sb_status sb_embedding(sb_context *context, sb_tensor y, sb_tensor table, sb_tensor indices);
SB_API sb_status sb_embedding_backward(sb_context *context, sb_tensor d_table, sb_tensor dy,
                                       sb_tensor indices, int64_t padding);

// Adds to +0, in turn, the table rows that the last axis of the indices names. y lacks that axis.
SB_API sb_status sb_gather_add(sb_context *context, sb_tensor y, sb_tensor table, sb_tensor indices,
                               int64_t ignore);
SB_API sb_status sb_gather_add_backward(sb_context *context, sb_tensor d_table, sb_tensor dy,
                                        sb_tensor indices, int64_t ignore);

// ---- Normalisation along the last axis of x[..., n]. weight[n], bias[n] and each gradient that
// the backward passes write are optional. ----

SB_API sb_status sb_layer_norm(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                               sb_tensor bias, float epsilon);
SB_API sb_status sb_layer_norm_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                        sb_tensor d_bias, sb_tensor dy, sb_tensor x,
                                        sb_tensor weight, float epsilon);
SB_API sb_status sb_rms_norm(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                             float epsilon);
SB_API sb_status sb_rms_norm_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                      sb_tensor dy, sb_tensor x, sb_tensor weight, float epsilon);

// ---- Softmax ----

// e = exp(x - max), y = e * (1 / sum(e)). y may be x.
SB_API sb_status sb_softmax(sb_context *context, sb_tensor y, sb_tensor x, int axis);
// y * (dy - dot(y, dy)). dx may be dy.
SB_API sb_status sb_softmax_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y,
                                     int axis);

// (x - max) - log(sum(e)). y may be x, and dx may be dy.
SB_API sb_status sb_log_softmax(sb_context *context, sb_tensor y, sb_tensor x, int axis);
SB_API sb_status sb_log_softmax_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                         sb_tensor y, int axis);

// ---- Scaled dot-product attention: softmax(scale * q k^T + mask) v, over q[..., queries, width],
// k[..., keys, width] and v[..., keys, out], which share their leading dimensions. Along the last
// of those, q may have a multiple of the heads of k and v: each then serves that many neighbours.
// ----

// All zero, or NULL, is plain attention. A query that sees no key gives +0.
typedef struct sb_attention_options {
    sb_tensor mask; // optional; broadcasts to [..., queries, keys]; -infinity hides a key
    bool causal;    // query i sees keys 0 to i
    bool has_scale; // without, the scale is 1 / sqrt(width)
    float scale;
    float dropout; // on the weights [..., queries, keys]
    sb_random source;
} sb_attention_options;

SB_API sb_status sb_attention(sb_context *context, sb_tensor y, sb_tensor q, sb_tensor k,
                              sb_tensor v, const sb_attention_options *options);
// Each of the three outputs is optional.
SB_API sb_status sb_attention_backward(sb_context *context, sb_tensor dq, sb_tensor dk,
                                       sb_tensor dv, sb_tensor dy, sb_tensor q, sb_tensor k,
                                       sb_tensor v, const sb_attention_options *options);
// The same, and the gradient of the mask, which has its shape and is optional too.
SB_API sb_status sb_masked_attention_backward(sb_context *context, sb_tensor dq, sb_tensor dk,
                                              sb_tensor dv, sb_tensor d_mask, sb_tensor dy,
                                              sb_tensor q, sb_tensor k, sb_tensor v,
                                              const sb_attention_options *options);

// ---- Losses. Each is a mean, and has one element. An absent d_loss is 1. ----

// All zero, or NULL, is the plain loss. The options mean what PyTorch's do.
typedef struct sb_cross_entropy_options {
    sb_tensor class_weights; // [classes], optional
    float smoothing;
    bool has_ignored_label;
    int32_t ignored_label;
} sb_cross_entropy_options;

// logits[rows, classes], and labels[rows]. A label out of range gives NaN, and is reported
// like a bad index.
SB_API sb_status sb_cross_entropy(sb_context *context, sb_tensor loss, sb_tensor logits,
                                  sb_tensor labels, const sb_cross_entropy_options *options);
SB_API sb_status sb_cross_entropy_backward(sb_context *context, sb_tensor d_logits,
                                           sb_tensor d_loss, sb_tensor logits, sb_tensor labels,
                                           const sb_cross_entropy_options *options);

// x and the targets have one shape. For binary cross-entropy, x holds logits.
SB_API sb_status sb_binary_cross_entropy(sb_context *context, sb_tensor loss, sb_tensor x,
                                         sb_tensor targets);
SB_API sb_status sb_binary_cross_entropy_backward(sb_context *context, sb_tensor dx,
                                                  sb_tensor d_loss, sb_tensor x, sb_tensor targets);
SB_API sb_status sb_mean_squared_error(sb_context *context, sb_tensor loss, sb_tensor x,
                                       sb_tensor targets);
SB_API sb_status sb_mean_squared_error_backward(sb_context *context, sb_tensor dx, sb_tensor d_loss,
                                                sb_tensor x, sb_tensor targets);

// ---- The negative log-likelihood, as PyTorch's nll_loss ----

typedef enum sb_loss_reduction {
    SB_EACH_TERM,
    SB_MEAN_OF_TERMS,
    SB_SUM_OF_TERMS
} sb_loss_reduction;

// x[rows, classes, ...] holds logarithms, with fewer than 2^31 in a row. labels[rows, ...] may be
// `ignore`, and class_weights[classes] is optional. The loss has the labels' shape for
// SB_EACH_TERM, and else no axes. total_weight, without axes, is what a mean divides by.
SB_API sb_status sb_nll_loss(sb_context *context, sb_tensor loss, sb_tensor total_weight,
                             sb_tensor x, sb_tensor labels, sb_tensor class_weights, int64_t ignore,
                             sb_loss_reduction reduction);
SB_API sb_status sb_nll_loss_backward(sb_context *context, sb_tensor dx, sb_tensor d_loss,
                                      sb_tensor total_weight, sb_tensor labels,
                                      sb_tensor class_weights, int64_t ignore,
                                      sb_loss_reduction reduction);

// ---- Hinge losses of x[rows, classes], as PyTorch's, for any float types. Losses are [rows]. ----

// With labels[rows], and optional class_weights[classes].
SB_API sb_status sb_margin_loss(sb_context *context, sb_tensor losses, sb_tensor x,
                                sb_tensor labels, sb_tensor class_weights, double margin,
                                bool is_squared);
SB_API sb_status sb_margin_loss_backward(sb_context *context, sb_tensor dx, sb_tensor d_losses,
                                         sb_tensor x, sb_tensor labels, sb_tensor class_weights,
                                         double margin, bool is_squared);
// With labels[rows, most], of which a row's end before its first negative one.
SB_API sb_status sb_multilabel_margin_loss(sb_context *context, sb_tensor losses, sb_tensor x,
                                           sb_tensor labels);
SB_API sb_status sb_multilabel_margin_loss_backward(sb_context *context, sb_tensor dx,
                                                    sb_tensor d_losses, sb_tensor x,
                                                    sb_tensor labels);

// ---- Connectionist temporal classification, in float64 for operands of any float types ----

// x[frames, batch, classes] holds logarithms, and labels is [batch, longest]. The two counts are
// [batch], and so is the loss, which is infinite where no path gives the labels.
SB_API sb_status sb_ctc_loss(sb_context *context, sb_tensor loss, sb_tensor x, sb_tensor labels,
                             sb_tensor frame_counts, sb_tensor label_counts, int32_t blank);
// As in PyTorch, this is the gradient of the logits whose log-softmax is x.
SB_API sb_status sb_ctc_loss_backward(sb_context *context, sb_tensor dx, sb_tensor d_loss,
                                      sb_tensor x, sb_tensor labels, sb_tensor frame_counts,
                                      sb_tensor label_counts, int32_t blank);

// ---- Optimisers ----

typedef enum sb_adam_form {
    SB_ADAM_PYTORCH, // decay is added to the gradient
    SB_ADAMW,        // decay shrinks the weight before the update
    SB_ADAM_THINC,   // after the update; and epsilon is added before the bias correction
} sb_adam_form;

typedef struct sb_adam_settings {
    float learning_rate, beta1, beta2, epsilon, weight_decay;
    sb_adam_form form;
} sb_adam_settings;

// PyTorch's defaults: 0.001, 0.9, 0.999, 1e-8, and no decay.
SB_API sb_adam_settings sb_adam_defaults(void);

// Updates the weight and both moments, which start at zero. All four tensors have one shape, and
// `step` counts from 1.
SB_API sb_status sb_adam(sb_context *context, sb_tensor weight, sb_tensor first_moment,
                         sb_tensor second_moment, sb_tensor gradient,
                         const sb_adam_settings *settings, int64_t step);

typedef struct sb_sgd_settings {
    float learning_rate, momentum, weight_decay;
    bool nesterov;
} sb_sgd_settings;

// PyTorch's SGD without dampening. Updates the weight and the velocity, which starts at zero.
SB_API sb_status sb_sgd(sb_context *context, sb_tensor weight, sb_tensor velocity,
                        sb_tensor gradient, const sb_sgd_settings *settings);

// ---- Many tensors at once. Each has the bits of the single op on tensor 0, 1 and so on in turn.
// Tensors that are dense and apart share one launch, as far as 96 buffers go. ----

SB_API sb_status sb_adam_many(sb_context *context, const sb_tensor *weights,
                              const sb_tensor *first_moments, const sb_tensor *second_moments,
                              const sb_tensor *gradients, int count,
                              const sb_adam_settings *settings, int64_t step);
SB_API sb_status sb_sgd_many(sb_context *context, const sb_tensor *weights,
                             const sb_tensor *velocities, const sb_tensor *gradients, int count,
                             const sb_sgd_settings *settings);
// y[count] gets each tensor's sb_dot with itself. The root of their sum is the norm of them all.
SB_API sb_status sb_squared_norms(sb_context *context, sb_tensor y, const sb_tensor *tensors,
                                  int count);
// Multiplies each in place by a factor of rank 0.
SB_API sb_status sb_multiply_many(sb_context *context, const sb_tensor *tensors, int count,
                                  sb_tensor factor);

// ---- Digests ----

typedef struct sb_digest {
    char hex[33];
} sb_digest;

// 128 bits that depend on every element's bits and row-major place, computed on the device. It
// detects accidents, and is not cryptographic. Any type; a 16-bit one as its cast to float32. Waits
// for the queue.
SB_API sb_status sb_tensor_digest(sb_context *context, sb_digest *digest, sb_tensor x);
// 64 bits for each tensor, into the int32 y[count, 2]. They are weaker than a digest, but as cheap
// as reading the tensor, and nothing waits. Any types, taken as a digest takes them.
SB_API sb_status sb_fingerprints(sb_context *context, sb_tensor y, const sb_tensor *tensors,
                                 int count);

#endif
