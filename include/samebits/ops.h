// Declares the core ops. docs/reference/numerics.md defines the notation of the formulas here, and
// gives the order of each op that has no formula here.
//
// Outputs come first, and the caller provides them. Tensors are SB_FLOAT32 unless a comment says
// otherwise, and may have any strides. An op that "takes 16-bit floats" accepts float16 or
// bfloat16, but not both, in place of any float32 operand. An output may share no memory with
// another operand, except where a comment allows it to be the very same view. In every header, a
// parameter named `places` holds indices, and indices, labels and lengths are SB_INT32 or SB_INT64.
#ifndef SAMEBITS_OPS_H
#define SAMEBITS_OPS_H

#include <samebits/elementwise.h>
#include <samebits/tensor.h>

// ---- Copy and cast ----
// In sb_copy and sb_cast, x broadcasts to the shape of y, and y may be x.

// Copies the bits of x, which has the type of y. Like sb_read and sb_write, it keeps even a bool's
// byte as it is.
SB_API sb_status sb_copy(sb_context *context, sb_tensor y, sb_tensor x);
// Converts between any two types (docs/reference/numerics.md). A conversion to a float rounds once,
// to nearest even, and gives the quiet NaN for any NaN. A float becomes an integer toward zero.
// Integers wrap.
SB_API sb_status sb_cast(sb_context *context, sb_tensor y, sb_tensor x);

// The next two ops copy many tensors in a few launches. Where types differ, they cast as sb_cast.

// Works as sb_copy on ys[0] and xs[0], then on ys[1] and xs[1], and so on.
SB_API sb_status sb_copy_many(sb_context *context, const sb_tensor *ys, const sb_tensor *xs,
                              int count);
// Joins the parts along the axis. They have the shape of y along the other axes.
SB_API sb_status sb_concatenate(sb_context *context, sb_tensor y, const sb_tensor *parts, int count,
                                int axis);

// ---- Fill ----

SB_API sb_status sb_fill(sb_context *context, sb_tensor y, float value);
// y has any type. An integer type must hold the value; the others convert it as sb_cast does.
SB_API sb_status sb_fill_int64(sb_context *context, sb_tensor y, int64_t value);
// y has any float type, to which the value is rounded once.
SB_API sb_status sb_fill_float64(sb_context *context, sb_tensor y, double value);

// Fills y[n], of any type but bool. It computes start + i * step exactly, and stores that as
// sb_fill_int64 would.
SB_API sb_status sb_arange(sb_context *context, sb_tensor y, int64_t start, int64_t step);

// Fills y[n], of any float type, in even steps from start to end, which have rank 0. Both ends are
// exact. It computes in float64 if y is float64, and else in float32.
//
//     step = (end - start) / (n - 1)
//     y[i] = fma(i, step, start) where 2 i < n, else fma(i - (n - 1), step, end)
SB_API sb_status sb_linspace(sb_context *context, sb_tensor y, sb_tensor start, sb_tensor end);

// ---- Element-wise ops beside those of elementwise.h ----

// Computes the multivariate log-gamma function in p dimensions, from 1 to 2^16. It takes any float
// type, and computes in float64. It starts from log(pi) * (p * (p - 1) / 4), and adds
// lgamma(x - j / 2) for each j from 0 to p - 1 in turn.
SB_API sb_status sb_multivariate_lgamma(sb_context *context, sb_tensor y, sb_tensor x,
                                        int64_t dimensions);

// Computes the gradients of sb_pow. da and db are optional, and have the shape of dy. It takes
// 16-bit floats.
//
//     da = +0 where b is zero, else dy * (pow(a, b - 1) * b)
//     db = +0 where a is zero and b >= 0, else dy * (pow(a, b) * log(a))
SB_API sb_status sb_pow_backward(sb_context *context, sb_tensor da, sb_tensor db, sb_tensor dy,
                                 sb_tensor a, sb_tensor b);

// ---- Reduce ----
// y has the shape of x with the axis dropped, or kept with size 1. The ops that take floats also
// take 16-bit floats, or float64 for all their float operands.

// As an axis, this reduces all elements in row-major order, to a y of one element.
#define SB_ALL_AXES INT32_MIN

// Adds pairwise: sum(x[0:n]) = sum(x[0:p]) + sum(x[p:n]), where p is the largest power of two below
// n. If x has an integer type or is bool, y has any integer type, in which the sum wraps.
SB_API sb_status sb_sum(sb_context *context, sb_tensor y, sb_tensor x, int axis);
// Takes the types that sb_sum does. It multiplies floats pairwise, in float64.
SB_API sb_status sb_prod(sb_context *context, sb_tensor y, sb_tensor x, int axis);
// These test whether any element, or every element, is nonzero. x has any type, and y is SB_BOOL.
SB_API sb_status sb_any(sb_context *context, sb_tensor y, sb_tensor x, int axis);
SB_API sb_status sb_all(sb_context *context, sb_tensor y, sb_tensor x, int axis);
// Computes sum(x) / n.
SB_API sb_status sb_mean(sb_context *context, sb_tensor y, sb_tensor x, int axis);
// Computes the sum of the rounded products of a and b, which have one shape.
SB_API sb_status sb_dot(sb_context *context, sb_tensor y, sb_tensor a, sb_tensor b, int axis);
// Computes sqrt(dot(x, x)).
SB_API sb_status sb_norm(sb_context *context, sb_tensor y, sb_tensor x, int axis);
// Computes dot(d, d) / max(n - correction, 0), with d = x - mean(x).
SB_API sb_status sb_variance(sb_context *context, sb_tensor y, sb_tensor x, int axis,
                             int64_t correction);

// These find the maximum or minimum of x, which has any type, or its index. A NaN wins, -0 is below
// +0, and the lowest index wins a tie. The axis may not be empty. A value has the type of x, and an
// index is SB_INT32 or SB_INT64.
SB_API sb_status sb_max(sb_context *context, sb_tensor y, sb_tensor x, int axis);
SB_API sb_status sb_min(sb_context *context, sb_tensor y, sb_tensor x, int axis);
SB_API sb_status sb_argmax(sb_context *context, sb_tensor y, sb_tensor x, int axis);
SB_API sb_status sb_argmin(sb_context *context, sb_tensor y, sb_tensor x, int axis);

// ---- Maxout ----

// Finds the maximum and its index in one pass. `places` gets the indices, in the shape of y.
SB_API sb_status sb_maxout(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x,
                           int axis);
// Writes dy to dx at the indices in `places`, and +0 elsewhere.
SB_API sb_status sb_maxout_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                    sb_tensor places, int axis);

// ---- Scan ----
// y has the shape of x, and its element i along the axis is the reduction of elements 0 to i.

// These have the order and the types of sb_sum and sb_prod, whose result is the last element.
SB_API sb_status sb_cumulative_sum(sb_context *context, sb_tensor y, sb_tensor x, int axis);
SB_API sb_status sb_cumulative_prod(sb_context *context, sb_tensor y, sb_tensor x, int axis);
// Combines pairwise with sb_logaddexp, in float64. y has the float type of x.
SB_API sb_status sb_cumulative_logsumexp(sb_context *context, sb_tensor y, sb_tensor x, int axis);
// These compare as sb_max does. x and y have any one type.
SB_API sb_status sb_cumulative_max(sb_context *context, sb_tensor y, sb_tensor x, int axis);
SB_API sb_status sb_cumulative_min(sb_context *context, sb_tensor y, sb_tensor x, int axis);

// Computes the cumulative sum of dy from the other end. It takes float32 and 16-bit floats.
SB_API sb_status sb_cumulative_sum_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                            int axis);

// ---- Sort ----

// Sorts x of any type stably, with -0 below +0 and NaN above everything, and keeps bits. `places`
// gets the index in x of each element of y. Either output is optional.
SB_API sb_status sb_sort(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x, int axis,
                         bool descending);
// Keeps the k largest, or the k smallest, in sorted order. k is the outputs' size along the axis.
SB_API sb_status sb_top_k(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x, int axis,
                          bool smallest);
// Picks the element that an ascending sb_sort along the axis puts at the given rank. The outputs
// have the size 1 along the axis, and the ranks broadcast to them. A rank that is out of range
// counts as the last, and the next sb_finish or sb_read reports it.
SB_API sb_status sb_order_statistic(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x,
                                    sb_tensor ranks, int axis);
// places[rows, m] gets the index in sorted[rows, n] before which each of values[rows, m] belongs:
// before its equals, or after them. Both zeros are equal. The binary search rounds its middle down,
// and moves up where either number is NaN.
SB_API sb_status sb_search_sorted(sb_context *context, sb_tensor places, sb_tensor sorted,
                                  sb_tensor values, bool after_equals);
// For sb_sort and sb_top_k alike, this scatter-adds dy into +0, at the indices in `places`.
SB_API sb_status sb_sort_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor places,
                                  int axis);

// ---- Matmul ----
// Each output is a chain of fma over each block of 256 values of k, with the blocks added in order.
// These ops take 16-bit floats, and sb_matmul also takes float64 for all its operands.

// Computes c[..., m, n] = a[..., m, k] b[..., k, n]. The leading axes of a and b broadcast to those
// of c. For a vector, use sb_insert_axis; for a transpose, use sb_transpose.
SB_API sb_status sb_matmul(sb_context *context, sb_tensor c, sb_tensor a, sb_tensor b);
// Computes c = fma(alpha, a b, beta * c), or alpha * (a b) without reading c when beta is zero.
SB_API sb_status sb_gemm(sb_context *context, sb_tensor c, float alpha, sb_tensor a, sb_tensor b,
                         float beta);

// These compute y = alpha a b + beta c with PyTorch's roundings, for any float types. They compute
// in float64 if y is float64, and else in float32. c broadcasts to y. For the outer product, a and
// b are vectors.
//
//     sb_add_matmul         fma(matmul(a, b), alpha, c * beta)
//     sb_add_outer_product  a[i] * b[j] * alpha + c * beta
//
// If beta is zero, c is ignored. The first op then adds +0, and the second adds nothing.
SB_API sb_status sb_add_matmul(sb_context *context, sb_tensor y, sb_tensor c, sb_tensor a,
                               sb_tensor b, double alpha, double beta);
SB_API sb_status sb_add_outer_product(sb_context *context, sb_tensor y, sb_tensor c, sb_tensor a,
                                      sb_tensor b, double alpha, double beta);

// ---- Linear ----
// These ops take 16-bit floats.

// Computes y[..., out] = x[..., in] weight[out, in]^T + bias[out]. The bias is optional.
SB_API sb_status sb_linear(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                           sb_tensor bias);
// Each of the three outputs is optional.
SB_API sb_status sb_linear_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                    sb_tensor d_bias, sb_tensor dy, sb_tensor x, sb_tensor weight);

// ---- Random ----
// Element i of y, in row-major order, takes word offset + i of a Philox stream. In the formulas, u
// is (word >> 8) * 2^-24.

typedef struct sb_random {
    uint64_t seed, stream, offset;
} sb_random;

// Writes the words themselves to y, which is SB_INT32.
SB_API sb_status sb_random_bits(sb_context *context, sb_tensor y, sb_random source);
// Computes fma(u, high - low, low).
SB_API sb_status sb_random_uniform(sb_context *context, sb_tensor y, float low, float high,
                                   sb_random source);
// `deviation` is the standard deviation.
SB_API sb_status sb_random_normal(sb_context *context, sb_tensor y, float mean, float deviation,
                                  sb_random source);
// Computes log(max(u, 2^-25)) / -rate, which is never zero for a rate of 1.
SB_API sb_status sb_random_exponential(sb_context *context, sb_tensor y, float rate,
                                       sb_random source);
// Samples [low, high), within the range of int32. y is SB_INT32 or SB_INT64, with the same values.
SB_API sb_status sb_random_integers(sb_context *context, sb_tensor y, int64_t low, int64_t high,
                                    sb_random source);

// Fills y[n], of SB_INT32 or SB_INT64, with 0 to n - 1 in random order. It takes 2 n words, and
// sorts the indices i stably by the key word[n + i] * 2^32 + word[i].
SB_API sb_status sb_random_permutation(sb_context *context, sb_tensor y, sb_random source);

// Gives +0 where u < p, and else x * (1 / (1 - p)). y may be x, and an absent x stands for ones.
// Applied to dy, it is its own backward pass. It takes 16-bit floats.
SB_API sb_status sb_dropout(sb_context *context, sb_tensor y, sb_tensor x, float p,
                            sb_random source);

// ---- Samplers ----

typedef enum sb_distribution {
    SB_UNIFORM,     // from a to b
    SB_NORMAL,      // with the mean a and the standard deviation b
    SB_LOG_NORMAL,  // whose logarithm has the mean a and the standard deviation b
    SB_CAUCHY,      // with the median a and the scale b
    SB_EXPONENTIAL, // with the rate a
    SB_GEOMETRIC,   // the trials up to the first success, each with the probability a
    SB_GAMMA,       // with the shape a
    SB_POISSON,     // with the rate a
    SB_BINOMIAL,    // the successes in a trials, each with the probability b
} sb_distribution;

// Samples in float64, for operands of any float types. a and b broadcast to y. A shape, rate or
// probability out of range gives NaN.
//
// Element i owns the 64 Philox blocks from 64 (offset + i) on, so a rejected attempt never moves
// the numbers of another element. Each block gives two uniform numbers, which are odd multiples of
// 2^-53. With u the element's first one:
//
//     SB_UNIFORM      fma(u, b - a, a)
//     SB_NORMAL       fma(ndtri(u), b, a)
//     SB_LOG_NORMAL   exp(fma(ndtri(u), b, a))
//     SB_CAUCHY       fma(sin(t) / cos(t), b, a), at the unrounded angle t = (u - 0.5) pi
//     SB_EXPONENTIAL  -log(u) / a
//     SB_GEOMETRIC    floor(-log(u) / -log1p(-a)) + 1
//
// Gamma samples use the method of Marsaglia and Tsang (2000). Poisson and binomial samples use
// Hoermann's transformed rejection (1993) for a mean of 10 or more, and inversion below that.
SB_API sb_status sb_random_sample(sb_context *context, sb_tensor y, sb_distribution distribution,
                                  sb_tensor a, sb_tensor b, sb_random source);

// Samples SB_GAMMA with those shapes, raises each sample to at least 2^-1022, and divides by their
// sum along the last axis, all in float64.
SB_API sb_status sb_random_dirichlet(sb_context *context, sb_tensor y, sb_tensor shapes,
                                     sb_random source);

// Samples indices into places[..., k] from the last axis of weights[..., n], without replacement.
// The weights must be finite and not negative. It picks the k largest values of weight / e, where e
// comes from sb_random_exponential with a rate of 1.
SB_API sb_status sb_random_choice(sb_context *context, sb_tensor places, sb_tensor weights,
                                  sb_random source);

// Prepares sampling with replacement. Along the last axis, each of the n weights becomes the
// integer trunc(weight / max(weights) * floor(2^52 / n)). `ends` is SB_INT64, and gets their exact
// running sums. To sample, take a random integer below the last end, and find the first end above
// it.
SB_API sb_status sb_cumulative_weights(sb_context *context, sb_tensor ends, sb_tensor weights);

// ---- Embedding ----
// These ops index the first axis of a table; indexing.h has ops for other axes. The indices have
// any shape, and `rows` has that shape followed by the shape of one table row. An index out of
// range is treated as ignored, and the next sb_finish or sb_read reports it.

#define SB_IGNORE_NOTHING INT64_MIN

// Copies the bits of rows of any 32-bit type. An index equal to `ignore` gives a row of zeros.
SB_API sb_status sb_gather(sb_context *context, sb_tensor rows, sb_tensor table, sb_tensor indices,
                           int64_t ignore);
// Each table row adds its contributions to its current value, in the order of the indices.
SB_API sb_status sb_scatter_add(sb_context *context, sb_tensor table, sb_tensor indices,
                                sb_tensor rows, int64_t ignore);

// Gathers from table[words, width]. The padding row is read like any other. The gradient is a
// scatter-add into +0 that ignores the padding index.
SB_API sb_status sb_embedding(sb_context *context, sb_tensor y, sb_tensor table, sb_tensor indices);
SB_API sb_status sb_embedding_backward(sb_context *context, sb_tensor d_table, sb_tensor dy,
                                       sb_tensor indices, int64_t padding);

// Computes the sequential sum of the table rows that the last axis of the indices names. y lacks
// that axis. The gradient is a scatter-add into +0.
SB_API sb_status sb_gather_add(sb_context *context, sb_tensor y, sb_tensor table, sb_tensor indices,
                               int64_t ignore);
SB_API sb_status sb_gather_add_backward(sb_context *context, sb_tensor d_table, sb_tensor dy,
                                        sb_tensor indices, int64_t ignore);

// ---- Layer and RMS norm ----
// These ops normalise along the last axis of x[..., n]. weight[n], bias[n] and each gradient that a
// backward pass writes are optional. They take 16-bit floats. If x is float64, all operands must
// be.

SB_API sb_status sb_layer_norm(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                               sb_tensor bias, float epsilon);
SB_API sb_status sb_layer_norm_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                        sb_tensor d_bias, sb_tensor dy, sb_tensor x,
                                        sb_tensor weight, float epsilon);
SB_API sb_status sb_rms_norm(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor weight,
                             float epsilon);
SB_API sb_status sb_rms_norm_backward(sb_context *context, sb_tensor dx, sb_tensor d_weight,
                                      sb_tensor dy, sb_tensor x, sb_tensor weight, float epsilon);

// These forward passes also write each row's mean and 1 / sqrt(variance + epsilon), in the shape of
// x without its last axis. The backward passes start from those, and so are faster. All give the
// bits of the ops above, if the statistics are not 16-bit floats.
SB_API sb_status sb_layer_norm_with_statistics(sb_context *context, sb_tensor y, sb_tensor mean,
                                               sb_tensor inverse_deviation, sb_tensor x,
                                               sb_tensor weight, sb_tensor bias, double epsilon);
SB_API sb_status sb_layer_norm_backward_from_statistics(sb_context *context, sb_tensor dx,
                                                        sb_tensor d_weight, sb_tensor d_bias,
                                                        sb_tensor dy, sb_tensor x, sb_tensor weight,
                                                        sb_tensor mean,
                                                        sb_tensor inverse_deviation);
SB_API sb_status sb_rms_norm_with_statistics(sb_context *context, sb_tensor y,
                                             sb_tensor inverse_deviation, sb_tensor x,
                                             sb_tensor weight, double epsilon);
SB_API sb_status sb_rms_norm_backward_from_statistics(sb_context *context, sb_tensor dx,
                                                      sb_tensor d_weight, sb_tensor dy, sb_tensor x,
                                                      sb_tensor weight,
                                                      sb_tensor inverse_deviation);

// ---- Softmax ----
// These ops take 16-bit floats, or float64 for all their operands.

// Computes y = e * (1 / sum(e)), with e = exp(x - max(x)). y may be x.
SB_API sb_status sb_softmax(sb_context *context, sb_tensor y, sb_tensor x, int axis);
// Computes dx = y * (dy - dot(y, dy)). dx may be dy.
SB_API sb_status sb_softmax_backward(sb_context *context, sb_tensor dx, sb_tensor dy, sb_tensor y,
                                     int axis);
// Computes y = (x - max(x)) - log(sum(exp(x - max(x)))). y may be x, and dx may be dy.
SB_API sb_status sb_log_softmax(sb_context *context, sb_tensor y, sb_tensor x, int axis);
SB_API sb_status sb_log_softmax_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                         sb_tensor y, int axis);

// ---- Attention ----
// These ops compute softmax(scale * q k^T + mask) v for q[..., queries, width], k[..., keys, width]
// and v[..., keys, out], which share their leading axes. Along the last of those, q may have a
// multiple of the heads of k and v; each of their heads then serves that many adjacent heads of q.
// The ops take 16-bit floats.
//
// Queries go in blocks of 256, unless a GPU has room for all of them, so the working memory grows
// with the number of keys and not with its square. Under a causal mask, a block skips the keys that
// none of its queries may see. Their weights are +0, which changes no sum unless the other factor
// is infinite or NaN. So they are skipped only if the scale is at most 2^30 and every element of
// the operands at most 2^24 in magnitude, apart from negative ones in the mask. The device decides
// this without synchronising with the host.

// Options that are all zero, or NULL, give plain attention. A query that sees no key gives +0.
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
// Also computes d_mask, which has the shape of the mask. Each of the four outputs is optional.
SB_API sb_status sb_masked_attention_backward(sb_context *context, sb_tensor dq, sb_tensor dk,
                                              sb_tensor dv, sb_tensor d_mask, sb_tensor dy,
                                              sb_tensor q, sb_tensor k, sb_tensor v,
                                              const sb_attention_options *options);

// ---- Loss ----
// Each loss is a mean, and has one element. An absent d_loss stands for 1. These ops take 16-bit
// floats.

// Options that are all zero, or NULL, give the plain loss. They mean what PyTorch's do.
typedef struct sb_cross_entropy_options {
    sb_tensor class_weights; // [classes], optional
    float smoothing;
    bool has_ignored_label;
    int32_t ignored_label;
} sb_cross_entropy_options;

// These take logits[rows, classes] and labels[rows]. A label out of range gives NaN, and is
// reported like a bad index.
//
// Below, x is a row of logits, m = max(x), s = sum(exp(x - m)), and w holds the class weights, or
// ones. In an ignored row, u, on_label and on_each are all +0.
//
//     u        = w[label]
//     on_label = (1 - smoothing) * u
//     on_each  = smoothing / classes
//     t[j]     = fma(on_each, w[j], on_label) at the label, else fma(on_each, w[j], +0)
//     terms    = +0 where t is zero, else t * (log(s) - (x - m))
//     total    = the sum of u over the rows
//     loss     = (the sum over the rows of each row's sum of terms) / total
//     d_logits = fma(softmax(x), fma(on_each, sum(w), on_label), -t) * (d_loss / total)
SB_API sb_status sb_cross_entropy(sb_context *context, sb_tensor loss, sb_tensor logits,
                                  sb_tensor labels, const sb_cross_entropy_options *options);
SB_API sb_status sb_cross_entropy_backward(sb_context *context, sb_tensor d_logits,
                                           sb_tensor d_loss, sb_tensor logits, sb_tensor labels,
                                           const sb_cross_entropy_options *options);

// The logits x and the targets t have one shape, with n elements.
//
//     e    = exp(-abs(x))
//     v    = e + 1
//     loss = mean(fma(-x, t, max(x, +0)) + (log(v) + (e - (v - 1)) / v))
//     dx   = (sigmoid(x) - t) * (d_loss / n)
SB_API sb_status sb_binary_cross_entropy(sb_context *context, sb_tensor loss, sb_tensor x,
                                         sb_tensor targets);
SB_API sb_status sb_binary_cross_entropy_backward(sb_context *context, sb_tensor dx,
                                                  sb_tensor d_loss, sb_tensor x, sb_tensor targets);

// x and the targets t have one shape, with n elements.
//
//     loss = mean((x - t) * (x - t))
//     dx   = (x - t) * (d_loss / n * 2)
SB_API sb_status sb_mean_squared_error(sb_context *context, sb_tensor loss, sb_tensor x,
                                       sb_tensor targets);
SB_API sb_status sb_mean_squared_error_backward(sb_context *context, sb_tensor dx, sb_tensor d_loss,
                                                sb_tensor x, sb_tensor targets);

// ---- Loss terms in any float type ----

typedef enum sb_loss_formula {
    SB_SQUARED_LOSS,     // that of sb_squared_terms
    SB_HUBER_LOSS,       // that of sb_huber_terms, with the delta
    SB_SMOOTH_L1_LOSS,   // that of sb_smooth_l1_terms, whose beta is the delta
    SB_SOFT_MARGIN_LOSS, // that of sb_soft_margin_terms
    SB_PROBABILITY_LOSS, // that of sb_probability_terms
    SB_LOGIT_LOSS,       // that of sb_logit_terms, with an optional positive_weight
} sb_loss_formula;

// Computes a term for each element, with the formula of the op that is named above. The inputs have
// any float types, and broadcast to y. If y is float64, each operation is a separate float64 op,
// which suits checks of gradients more than training.
SB_API sb_status sb_loss_terms(sb_context *context, sb_tensor y, sb_tensor x, sb_tensor target,
                               sb_tensor positive_weight, sb_loss_formula formula, double delta);
// Takes any formula but SB_LOGIT_LOSS. Only the first three use the factor, as their own ops do.
SB_API sb_status sb_loss_terms_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                        sb_tensor x, sb_tensor target, sb_loss_formula formula,
                                        double delta, double factor);

// ---- Negative log-likelihood (NLL) ----

typedef enum sb_loss_reduction {
    SB_EACH_TERM,
    SB_MEAN_OF_TERMS,
    SB_SUM_OF_TERMS
} sb_loss_reduction;

// Computes PyTorch's nll_loss of the log-probabilities x[rows, classes, ...], with fewer than 2^31
// elements in a row. labels[rows, ...] may be `ignore`, and class_weights[classes] is optional. The
// loss has the labels' shape for SB_EACH_TERM, and else rank 0. A mean divides by the scalar
// total_weight. The floats are all float32 or all float64.
SB_API sb_status sb_nll_loss(sb_context *context, sb_tensor loss, sb_tensor total_weight,
                             sb_tensor x, sb_tensor labels, sb_tensor class_weights, int64_t ignore,
                             sb_loss_reduction reduction);

// Only a mean divides by total_weight. An ignored label counts as class 0, and has +0 for every g.
//
//     g[j]  = d_loss / total_weight * class_weights[j]
//     dx[j] = -g[j] at the label, else g[j] * 0
SB_API sb_status sb_nll_loss_backward(sb_context *context, sb_tensor dx, sb_tensor d_loss,
                                      sb_tensor total_weight, sb_tensor labels,
                                      sb_tensor class_weights, int64_t ignore,
                                      sb_loss_reduction reduction);

// ---- Margin ----
// These ops compute PyTorch's hinge losses[rows] of x[rows, classes], for any float types. They
// compute in float64 if the output is float64, and else in float32.

// These take labels[rows] and optional class_weights[classes]. In each row, w is the weight of the
// label. The function sign leaves a zero or a NaN as it is.
//
//     e    = relu(x + (margin - x[label])), but +0 at the label
//     loss = sum(e) / classes * w, with e * e in place of e if is_squared
//     s    = sign(e), or 2 * e if is_squared; then s[label] = -sum(s)
//     dx   = s * (d_loss * w / classes)
SB_API sb_status sb_margin_loss(sb_context *context, sb_tensor losses, sb_tensor x,
                                sb_tensor labels, sb_tensor class_weights, double margin,
                                bool is_squared);
SB_API sb_status sb_margin_loss_backward(sb_context *context, sb_tensor dx, sb_tensor d_losses,
                                         sb_tensor x, sb_tensor labels, sb_tensor class_weights,
                                         double margin, bool is_squared);

// These take labels[rows, max_labels]. A row's labels end before its first negative one.
//
// For each label, the op sums the terms relu(x + (1 - x[label])) over the classes, with +0 at every
// label of the row. The loss is the sum of those sums, divided by the number of classes. In the
// gradient, each positive term counts 1 for its class and -1 for its label, and dx is a class's
// count times d_loss / classes.
SB_API sb_status sb_multilabel_margin_loss(sb_context *context, sb_tensor losses, sb_tensor x,
                                           sb_tensor labels);
SB_API sb_status sb_multilabel_margin_loss_backward(sb_context *context, sb_tensor dx,
                                                    sb_tensor d_losses, sb_tensor x,
                                                    sb_tensor labels);

// ---- Connectionist temporal classification (CTC) ----

// Computes in float64, for any float types, from the log-probabilities x[frames, batch, classes]
// and labels[batch, max_labels]. Both counts and the loss are [batch]. The loss is infinite where
// no path gives the labels.
//
// The forward table alpha and the backward table beta hold logarithms. Each state combines up to
// three predecessors, of which top is the largest and p and q are the others, and adds the x of its
// frame and class:
//
//     (top + log((exp(p - top) + exp(q - top)) + 1)) + x
SB_API sb_status sb_ctc_loss(sb_context *context, sb_tensor loss, sb_tensor x, sb_tensor labels,
                             sb_tensor frame_counts, sb_tensor label_counts, int32_t blank);

// As in PyTorch, dx is the gradient of the logits whose log-softmax is x. It is
// (exp(x) - posterior) * d_loss, where the posterior of a class is the sequential sum of
// exp(alpha + beta + loss - x) over that class's states.
SB_API sb_status sb_ctc_loss_backward(sb_context *context, sb_tensor dx, sb_tensor d_loss,
                                      sb_tensor x, sb_tensor labels, sb_tensor frame_counts,
                                      sb_tensor label_counts, int32_t blank);

// ---- Optimizer ----
// These ops take 16-bit floats.

typedef enum sb_adam_form {
    SB_ADAM_PYTORCH, // decay is added to the gradient
    SB_ADAMW,        // decay shrinks the weight before the update
    SB_ADAM_THINC,   // decay follows the update, and epsilon precedes the bias correction
} sb_adam_form;

typedef struct sb_adam_settings {
    float learning_rate, beta1, beta2, epsilon, weight_decay;
    sb_adam_form form;
} sb_adam_settings;

// Returns PyTorch's defaults: 0.001, 0.9, 0.999, 1e-8, and no decay.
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

// Updates the weight and the velocity, which starts at zero, as PyTorch's SGD without dampening.
SB_API sb_status sb_sgd(sb_context *context, sb_tensor weight, sb_tensor velocity,
                        sb_tensor gradient, const sb_sgd_settings *settings);

// ---- Optimizer lists ----
// Each of these ops gives the bits of the single op on tensor 0, then on tensor 1, and so on. Dense
// tensors that do not overlap share one launch, for up to 96 buffers. They take 16-bit floats.

SB_API sb_status sb_adam_many(sb_context *context, const sb_tensor *weights,
                              const sb_tensor *first_moments, const sb_tensor *second_moments,
                              const sb_tensor *gradients, int count,
                              const sb_adam_settings *settings, int64_t step);
SB_API sb_status sb_sgd_many(sb_context *context, const sb_tensor *weights,
                             const sb_tensor *velocities, const sb_tensor *gradients, int count,
                             const sb_sgd_settings *settings);
// y[count] gets each tensor's sb_dot with itself. Their total norm is sqrt(sum(y)).
SB_API sb_status sb_squared_norms(sb_context *context, sb_tensor y, const sb_tensor *tensors,
                                  int count);
// Multiplies each tensor in place by a factor of rank 0.
SB_API sb_status sb_multiply_many(sb_context *context, const sb_tensor *tensors, int count,
                                  sb_tensor factor);
// Sets the float32 `found`, of rank 0, to 1 if any element is infinite or NaN, and else leaves it.
SB_API sb_status sb_mark_non_finite(sb_context *context, sb_tensor found, const sb_tensor *tensors,
                                    int count);

// ---- Digest ----
// Both hashes take tensors of any type, and read each as 32-bit words in row-major order. A 16-bit
// float is first cast to float32, and a bool or a narrower integer to int32. An element of 64 bits
// is two words, with the low one first. All sums of words are modulo 2^32.

typedef struct sb_digest {
    char hex[33];
} sb_digest;

// Hashes every element's bits and row-major index to 128 bits on the device, and waits for the
// result. It detects accidents, and is not cryptographic.
//
// The words are padded with zeros to blocks of four. Each block is the counter of a call of
// Philox4x32-10, whose key is the block's number. The digest is the word-wise sum of those calls'
// results, with the low and high half of the number of elements added to its first two words.
SB_API sb_status sb_tensor_digest(sb_context *context, sb_digest *digest, sb_tensor x);

// Writes 64 bits for each tensor to the int32 y[count, 2], without synchronising. They are weaker
// than a digest, but cost no more than reading the tensor. With fmix32 the finaliser of
// MurmurHash3:
//
//     key[i] = i * 0x9e3779b9 + (i >> 32)
//     h[i]   = fmix32(word[i] xor key[i])
//     y      = the sum of h[i], and the sum of h[i] * (key[i] | 1)
SB_API sb_status sb_fingerprints(sb_context *context, sb_tensor y, const sb_tensor *tensors,
                                 int count);

#endif
