// Scaled dot-product attention: its checks, grouped heads, and when a causal mask saves work.
#include "ops/sequence/attention.h"
#include "ops/random/random.h"
#include "ops/reduce/reduce.h"
#include "schedule/elementwise/copy.h"
#include "schedule/reduce/reduce.h"
#include "schedule/sequence/attention.h"

#include <samebits/scalar.h>

// With this scale at most, scores stay finite wherever bound_of_operands allows skipping.
#define MAX_SKIPPING_SCALE 0x1p30F

static const char *const names[] = {"q", "k", "v", "mask", NULL, "dq", "dk", "dv", "d_mask"};

// Returns how many heads of q share one head of k and v.
static int64_t group_size(sb_tensor q, sb_tensor v) {
    int axis = q.rank - 3;
    bool divides = axis >= 0 && q.rank < SB_MAX_RANK && v.shape[axis] > 0 &&
                   q.shape[axis] % v.shape[axis] == 0;
    return divides ? sb_larger(q.shape[axis] / v.shape[axis], 1) : 1;
}

static void check_attention(sb_call *call, const sb_attention_work *a) {
    const sb_tensor *t = a->tensors;
    const char *y_name = a->backward ? "dy" : "y";
    for (int i = 0; i < ATTENTION_TENSORS; i++)
        sb_check(call, i == Y ? y_name : names[i], t[i], SB_FLOAT32,
                 (i > Y || (i == Y && !a->backward) ? SB_OUT : SB_IN) |
                     (i == MASK || i > Y ? SB_OPTIONAL : 0));
    sb_check_rank(call, "q", t[Q], 2, SB_MAX_RANK);
    sb_check_rank(call, "v", t[V], t[Q].rank, t[Q].rank);
    sb_check_probability(call, "the dropout", a->options.dropout);
    sb_require(call, sb_is_present(t[MASK]) || !sb_is_present(t[D_MASK]),
               "d_mask is given, and the options have no mask");
    if (!sb_call_ok(call))
        return;
    int last = t[Q].rank - 1;
    const int64_t queries = t[Q].shape[last - 1], keys = t[V].shape[last - 1];
    sb_tensor like = t[Q];
    if (last >= 2)
        like.shape[last - 2] /= group_size(t[Q], t[V]);
    like.shape[last - 1] = keys;
    sb_check_shape(call, "k", t[K], like.rank, like.shape);
    like.shape[last] = t[V].shape[last];
    sb_check_shape(call, "v", t[V], like.rank, like.shape);
    sb_check_shape(call, y_name, t[Y], t[Q].rank, sb_attention_shape(t[Q], t[V]).shape);
    for (int i = Q; i <= MASK; i++)
        sb_check_shape(call, names[DQ + i], t[DQ + i], t[i].rank, t[i].shape);
    const sb_tensor weights = sb_weights_of(a);
    sb_require_cause(
        call, SB_CAUSE_SHAPE, queries <= INT32_MAX && keys <= INT32_MAX && !weights.flaw,
        "q %s and k %s give too many weights", sb_shape_text(t[Q]).text, sb_shape_text(t[K]).text);
    sb_check_broadcast(call, "mask", t[MASK], weights.rank, weights.shape);
    if (!sb_is_zero(a->options.dropout))
        sb_check_words(call, a->options.source, sb_element_count(weights));
}

// Returns a flag on the device, which is 0 unless an operand is extreme. A weight that the causal
// mask hides is +0, so its terms change a sum only if they are not finite, by bringing a NaN. With
// operands of at most 2^24 every product stays finite, and the kernels may skip those terms.
static sb_tensor bound_of_operands(sb_call *call, const sb_attention_work *a) {
    const sb_tensor flag = sb_scratch(call, SB_FLOAT32, 0, NULL);
    sb_run_fill(call, flag, 0);
    for (int i = Q; i <= (a->backward ? Y : MASK); i++)
        if (sb_is_present(a->tensors[i]))
            sb_mark_large(call, flag, a->tensors[i], i == MASK);
    return flag;
}

// Splits the heads of x[..., heads, rows, columns] into [shared heads, group]. An operand that is
// shared has only the shared heads, and repeats along the group.
static sb_tensor in_groups(sb_tensor x, int64_t group, bool is_shared) {
    if (!sb_is_present(x))
        return x;
    int axis = x.rank - 3;
    x = sb_insert_axis(x, axis + 1);
    x.shape[axis + 1] = group;
    if (!is_shared) {
        x.shape[axis] /= group;
        x.strides[axis + 1] = x.strides[axis];
        x.strides[axis] *= group;
    }
    return x;
}

// Each head of q gets gradients of k and v of its own, and a group's are then summed.
static void run_grouped(sb_call *call, sb_attention_work a, int64_t group) {
    const sb_tensor shared[] = {a.tensors[DK], a.tensors[DV]};
    sb_tensor *t = a.tensors;
    for (int i = 0; i < ATTENTION_TENSORS; i++)
        t[i] = in_groups(t[i], group, i == K || i == V || i == DK || i == DV);
    for (int i = DK; i <= DV; i++)
        if (sb_is_present(t[i]))
            t[i] = sb_scratch(call, SB_FLOAT32, t[i].rank, t[i].shape);
    sb_run_attention(call, &a);
    for (int i = DK; i <= DV && sb_call_ok(call); i++) {
        if (!sb_is_present(t[i]))
            continue;
        sb_tensor sums = sb_dense_output(call, shared[i - DK]);
        sb_run_sum(call, sums, t[i], SB_NONE,
                   sb_check_reduction(call, SB_NONE, t[i], names[i], t[i].rank - 3));
        sb_commit_output(call, shared[i - DK], sums);
    }
}

static sb_status attend(sb_context *context, sb_attention_work a,
                        const sb_attention_options *options) {
    sb_call call =
        sb_call_begin_with_halves(context, a.backward ? "sb_attention_backward" : "sb_attention");
    sb_tensor *t = a.tensors;
    a.options = options ? *options : a.options;
    t[MASK] = a.options.mask;
    check_attention(&call, &a);
    if (!sb_call_ok(&call))
        return sb_call_end(&call);
    const sb_tensor weights = sb_weights_of(&a), d_mask = t[D_MASK];
    a.queries = weights.shape[weights.rank - 2];
    a.keys = weights.shape[weights.rank - 1];
    if (!a.options.has_scale)
        a.options.scale = sb_scalar_divide(
            1, sb_scalar_sqrt(sb_scalar_from_int(sb_larger(t[Q].shape[weights.rank - 1], 1))));
    if (a.options.causal && a.keys > SB_QUERY_BLOCK &&
        (sb_float_bits(a.options.scale) & ~SB_MINUS_ZERO) <= sb_float_bits(MAX_SKIPPING_SCALE))
        a.bound = bound_of_operands(&call, &a);

    const sb_tensor mask_sums = sb_float32_output(&call, d_mask);
    sb_run_fill(&call, mask_sums, 0);
    t[MASK] = sb_check_broadcast(&call, "mask", t[MASK], weights.rank, weights.shape);
    t[D_MASK] = sb_check_broadcast(&call, "d_mask", mask_sums, weights.rank, weights.shape);
    if (group_size(t[Q], t[V]) > 1)
        run_grouped(&call, a, group_size(t[Q], t[V]));
    else
        sb_run_attention(&call, &a);
    sb_commit_output(&call, d_mask, mask_sums);
    return sb_call_end(&call);
}

sb_status sb_attention(sb_context *context, sb_tensor y, sb_tensor q, sb_tensor k, sb_tensor v,
                       const sb_attention_options *options) {
    return attend(context, (sb_attention_work){.tensors = {q, k, v, [Y] = y}}, options);
}

sb_status sb_masked_attention_backward(sb_context *context, sb_tensor dq, sb_tensor dk,
                                       sb_tensor dv, sb_tensor d_mask, sb_tensor dy, sb_tensor q,
                                       sb_tensor k, sb_tensor v,
                                       const sb_attention_options *options) {
    const sb_attention_work work = {.tensors = {q, k, v, [Y] = dy, dq, dk, dv, d_mask},
                                    .backward = true};
    return attend(context, work, options);
}

sb_status sb_attention_backward(sb_context *context, sb_tensor dq, sb_tensor dk, sb_tensor dv,
                                sb_tensor dy, sb_tensor q, sb_tensor k, sb_tensor v,
                                const sb_attention_options *options) {
    return sb_masked_attention_backward(context, dq, dk, dv, SB_NONE, dy, q, k, v, options);
}
