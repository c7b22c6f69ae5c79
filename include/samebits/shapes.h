// The shapes of results, for a caller that has to create an op's output.
//
// These functions read only the ranks and sizes of their operands, and need no context. Each
// returns a tensor without a buffer, whose rank and shape are the result's. If the operands give no
// result, its `flaw` says why. The op then refuses them too, with a message that names their sizes.
#ifndef SAMEBITS_SHAPES_H
#define SAMEBITS_SHAPES_H

#include <samebits/recurrent.h>
#include <samebits/vision.h>

// Returns the shape to which a and b broadcast by NumPy's rule, as in an element-wise op.
SB_API sb_tensor sb_broadcast_shape(sb_tensor a, sb_tensor b);
// Returns the shape of x without the axis, or rank 0 for SB_ALL_AXES.
SB_API sb_tensor sb_reduction_shape(sb_tensor x, int axis);
// Returns [..., m, n] for a[..., m, k] and b[..., k, n], whose leading axes broadcast.
SB_API sb_tensor sb_matmul_shape(sb_tensor a, sb_tensor b);
// Returns [..., outputs] for x[..., inputs] and weight[outputs, inputs].
SB_API sb_tensor sb_linear_shape(sb_tensor x, sb_tensor weight);
// Returns the shape of the indices followed by that of a row of the table, as in sb_embedding.
SB_API sb_tensor sb_gather_shape(sb_tensor table, sb_tensor indices);
// Returns [..., queries, outputs] for q[..., queries, width] and v[..., keys, outputs].
SB_API sb_tensor sb_attention_shape(sb_tensor q, sb_tensor v);
// Returns [rows, (2 * window + 1) * width] for x[rows, width].
SB_API sb_tensor sb_seq2col_shape(sb_tensor x, int window);
// Returns the shapes of a recurrent layer's states, for x[steps, batch, inputs].
SB_API sb_rnn_states sb_rnn_state_shapes(sb_tensor x, sb_tensor hidden_weight);

// These two return [batch, channels, windows along each axis] for x of rank 3 or 4. Adaptive
// pooling has no shape of its own, so sb_pool_shape needs options.
SB_API sb_tensor sb_convolution_shape(sb_tensor x, sb_tensor weight,
                                      const sb_convolution_options *options);
SB_API sb_tensor sb_pool_shape(sb_tensor x, const sb_pool_options *options);
// Returns the shape of pooling along three axes. If it rounds up, as PyTorch's ceil_mode does, it
// counts a last window that is cut short.
SB_API sb_tensor sb_pool_3d_shape(sb_tensor x, const sb_windows *windows, bool rounds_up);

#endif
