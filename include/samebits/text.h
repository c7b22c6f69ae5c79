// Declares the layers of text models as spaCy builds them, with Thinc's definitions. The floats are
// float32, and the formulas use the notation of docs/reference/numerics.md.
#ifndef SAMEBITS_TEXT_H
#define SAMEBITS_TEXT_H

#include <samebits/ops.h>

// ---- Ragged batches ----
// The rows of x[rows, width] lie in consecutive segments, such as texts.

typedef struct sb_segments sb_segments;

// Creates segments from lengths in host memory, which may be zero. Destroy them before their
// context; enqueued work that uses them is safe.
SB_API sb_status sb_segments_create(sb_segments **segments, sb_context *context,
                                    const int32_t *lengths, int64_t count);
SB_API void sb_segments_destroy(sb_segments *segments);
SB_API int64_t sb_segments_count(const sb_segments *segments);

// These reduce each column of a segment as sb_sum, sb_mean and sb_max do. y is [segments, width],
// and +0 for an empty segment. For n rows, the mean is sum(x) / max(n, 1), and its gradient is
// dy / max(n, 1).
SB_API sb_status sb_segment_sum(sb_context *context, sb_tensor y, sb_tensor x,
                                const sb_segments *segments);
SB_API sb_status sb_segment_sum_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                         const sb_segments *segments);
SB_API sb_status sb_segment_mean(sb_context *context, sb_tensor y, sb_tensor x,
                                 const sb_segments *segments);
SB_API sb_status sb_segment_mean_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                          const sb_segments *segments);
// `places` has the shape of y, and gets the index of each maximum within its segment, or -1 for an
// empty segment.
SB_API sb_status sb_segment_max(sb_context *context, sb_tensor y, sb_tensor places, sb_tensor x,
                                const sb_segments *segments);
SB_API sb_status sb_segment_max_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                         sb_tensor places, const sb_segments *segments);

// Takes the softmax down each column of each segment.
SB_API sb_status sb_segment_softmax(sb_context *context, sb_tensor y, sb_tensor x,
                                    const sb_segments *segments);
SB_API sb_status sb_segment_softmax_backward(sb_context *context, sb_tensor dx, sb_tensor dy,
                                             sb_tensor y, const sb_segments *segments);

// Weights each row of x by its similarity to query[width]. The softmax runs over each segment.
//
//     w = softmax(matmul(x, query))
//     y = x * w
SB_API sb_status sb_parametric_attention(sb_context *context, sb_tensor y, sb_tensor x,
                                         sb_tensor query, const sb_segments *segments);

// Either output is optional.
//
//     dw      = dot(dy, x), along each row
//     ds      = w * (dw - dot(w, dw)), over each segment
//     d_query = matmul(ds, x), over all rows
//     dx      = fma(ds, query, dy * w)
SB_API sb_status sb_parametric_attention_backward(sb_context *context, sb_tensor dx,
                                                  sb_tensor d_query, sb_tensor dy, sb_tensor x,
                                                  sb_tensor query, const sb_segments *segments);

// y[rows, (2 * window + 1) * width] gets each row between its neighbours, with +0 for those beyond
// its segment. A row of dx is the sequential sum of the gradients of its copies, in the order of
// the rows of y.
#define SB_MAX_WINDOW 1024
SB_API sb_status sb_seq2col(sb_context *context, sb_tensor y, sb_tensor x, int window,
                            const sb_segments *segments);
SB_API sb_status sb_seq2col_backward(sb_context *context, sb_tensor dx, sb_tensor dy, int window,
                                     const sb_segments *segments);

// ---- Hashed features. ids[rows, 2] is SB_INT32: the low and high half of each 64-bit id. ----

// y[rows, width] is sb_gather_add of the four rows of table[buckets, width] that an id hashes to.
// Their indices are the four words of Thinc's 128-bit MurmurHash3, each modulo the buckets.
SB_API sb_status sb_hash_embed(sb_context *context, sb_tensor y, sb_tensor table, sb_tensor ids,
                               uint32_t seed);
SB_API sb_status sb_hash_embed_backward(sb_context *context, sb_tensor d_table, sb_tensor dy,
                                        sb_tensor ids, uint32_t seed);

// y[segments, out] is the bias plus, for each feature of a segment, its value times the two rows of
// weight[buckets, out] that its id hashes to. values[rows] and bias[out] are optional. The rows i
// and j are the 32-bit MurmurHash3 of the id with the seeds 0 and 1, modulo the buckets.
//
//     y = sum((+0 + weight[i] + weight[j]) * value) + bias
SB_API sb_status sb_sparse_linear(sb_context *context, sb_tensor y, sb_tensor weight,
                                  sb_tensor bias, sb_tensor ids, sb_tensor values,
                                  const sb_segments *segments);

// Either output is optional. d_weight is a scatter-add into +0, in which each feature adds
// dy * value to row i and then to row j. d_bias is the sum of dy over the segments.
SB_API sb_status sb_sparse_linear_backward(sb_context *context, sb_tensor d_weight,
                                           sb_tensor d_bias, sb_tensor dy, sb_tensor ids,
                                           sb_tensor values, const sb_segments *segments);

#endif
