// Handles attention and its gradients, for query[..., queries, width], key[..., keys, width] and
// value[..., keys, out]. Unlike PyTorch's kernels, these take any rank, grouped heads, and a mask
// that broadcasts or holds bools. The result is row-major. The gradients of the query, the key and
// the value lie as those do, which spares a copy where heads were transposed.
#include "torch/tensors.h"

#include <math.h>

// Returns the mask as terms of the scores: +0 where a bool shows a key, and else -infinity.
static sb_tensor as_terms(sb_aten_call *call, sb_tensor mask) {
    if (mask.dtype != SB_BOOL)
        return mask;
    const sb_aten_value zero = {.kind = SB_ATEN_REAL},
                        lowest = {.kind = SB_ATEN_REAL, .real = -INFINITY};
    const sb_tensor shown = sb_aten_number(call, SB_FLOAT32, &zero),
                    hidden = sb_aten_number(call, SB_FLOAT32, &lowest);
    // An axis that only repeats the mask is left for the library to broadcast.
    mask = sb_aten_without_repeats(mask);
    const sb_tensor terms = sb_aten_new_shaped(call, SB_FLOAT32, mask);
    SB_ATEN_RUN(call, sb_where, terms, mask, shown, hidden);
    return terms;
}

static sb_attention_options options_of(sb_aten_call *call, sb_tensor mask,
                                       const sb_aten_value *dropout_p,
                                       const sb_aten_value *is_causal, const sb_aten_value *scale) {
    const sb_tensor terms = as_terms(call, mask);
    return (sb_attention_options){
        .mask = sb_is_present(terms) ? sb_broadcast(terms, mask.rank, mask.shape) : terms,
        .causal = is_causal->integer,
        .has_scale = sb_aten_is_given(scale),
        .scale = (float)scale->real,
        .dropout = (float)dropout_p->real};
}

// The gate passes a seed on the cpu as a number. A hook for saved tensors may have moved it.
static sb_random source_of(sb_aten_call *call, const sb_aten_value *seed) {
    int64_t number = seed->integer;
    if (seed->kind == SB_ATEN_TENSOR)
        SB_ATEN_RUN(call, sb_read, &number, sizeof number, seed->tensor);
    return (sb_random){.seed = (uint64_t)number};
}

static void return_integer(sb_aten_call *call, uint64_t x) {
    sb_aten_return_number(call, &(sb_aten_value){.kind = SB_ATEN_INTEGER, .integer = (int64_t)x});
}

// The backward pass computes the weights again, so the logarithms of their sums stay empty.
SB_ATEN_HANDLER(_scaled_dot_product_efficient_attention, query, key, value, attn_bias,
                compute_log_sumexp, dropout_p, is_causal, scale) {
    const sb_tensor q = args->query.tensor, k = args->key.tensor, v = args->value.tensor;
    if (args->compute_log_sumexp.integer)
        sb_aten_refuse(call, "with compute_log_sumexp");
    if (!sb_aten_require(call, q.rank >= 2 && k.rank >= 2 && v.rank >= 2, SB_CAUSE_SHAPE,
                         "attention needs a query, a key and a value with at least 2 axes"))
        return;
    sb_attention_options options =
        options_of(call, args->attn_bias.tensor, &args->dropout_p, &args->is_causal, &args->scale);
    if (args->dropout_p.real != 0)
        options.source = sb_aten_random(call);
    sb_tensor like = q;
    like.shape[q.rank - 1] = v.shape[v.rank - 1];
    const sb_tensor y = sb_aten_new(call, q.dtype, like.rank, like.shape);
    SB_ATEN_RUN(call, sb_attention, y, q, k, v, &options);
    sb_aten_return(call, y);
    like.shape[q.rank - 2] = 0;
    sb_aten_return(call, sb_aten_new(call, SB_FLOAT32, q.rank - 1, like.shape));
    return_integer(call, options.source.seed);
    return_integer(call, options.source.offset);
}

SB_ATEN_HANDLER(_scaled_dot_product_efficient_attention_backward, grad_out_, query, key, value,
                attn_bias, out, logsumexp, philox_seed, philox_offset, dropout_p, grad_input_mask,
                is_causal, scale) {
    enum { Q, K, V, MASK, INPUTS };
    const sb_tensor inputs[INPUTS] = {args->query.tensor, args->key.tensor, args->value.tensor,
                                      args->attn_bias.tensor};
    if (!sb_aten_require(call, args->grad_input_mask.count == INPUTS, SB_CAUSE_VALUE,
                         "grad_input_mask must have %d flags", INPUTS))
        return;
    sb_attention_options options =
        options_of(call, inputs[MASK], &args->dropout_p, &args->is_causal, &args->scale);
    if (args->dropout_p.real != 0)
        options.source = source_of(call, &args->philox_seed);
    sb_tensor gradients[INPUTS] = {0};
    for (int i = 0; i < INPUTS; i++)
        if (args->grad_input_mask.integers[i] && sb_is_present(inputs[i]))
            gradients[i] = i == MASK ? sb_aten_new_shaped(call, options.mask.dtype, inputs[i])
                                     : sb_aten_new_like(call, inputs[i].dtype, inputs[i]);
    SB_ATEN_RUN(call, sb_masked_attention_backward, gradients[Q], gradients[K], gradients[V],
                gradients[MASK], args->grad_out_.tensor, inputs[Q], inputs[K], inputs[V], &options);
    for (int i = 0; i < INPUTS; i++)
        sb_aten_return(call, gradients[i]);
}

// Returns what attention with that seed has multiplied its weights by: +0, or 1 / (1 - p).
SB_ATEN_HANDLER(attention_dropout_factors, philox_seed, size, p) {
    const sb_tensor y = sb_aten_new(call, SB_FLOAT32, args->size.count, args->size.integers);
    const sb_random source = source_of(call, &args->philox_seed);
    SB_ATEN_RUN(call, sb_fill, y, 1);
    SB_ATEN_RUN(call, sb_dropout, y, y, (float)args->p.real, source);
    sb_aten_return(call, y);
}
