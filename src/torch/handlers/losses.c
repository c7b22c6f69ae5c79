// Handles the losses that have a term for each element, and the negative log-likelihood.
// PyTorch numbers its reductions as sb_loss_reduction does.
#include "torch/handlers/elementwise/operands.h"
#include "torch/handlers/reduce.h"

// Holds the arguments of either pass. Tensors that a loss lacks are absent.
typedef struct {
    sb_loss_formula formula;
    sb_tensor dy, x, target, weight, positive_weight;
    int64_t reduction;
    double delta;
} pointwise_loss;

// Checks the options, and converts any integer operand to the type of the floats.
static pointwise_loss prepared(sb_aten_call *call, pointwise_loss loss) {
    sb_aten_require(call, loss.reduction >= SB_EACH_TERM && loss.reduction <= SB_SUM_OF_TERMS,
                    SB_CAUSE_VALUE, "%lld is not a reduction", (long long)loss.reduction);
    sb_aten_require(call, loss.formula == SB_HUBER_LOSS ? loss.delta > 0 : loss.delta >= 0,
                    SB_CAUSE_VALUE, "the loss cannot turn linear at %g", loss.delta);
    const sb_dtype common = sb_aten_promote(loss.x.dtype, loss.target.dtype);
    const sb_dtype dtype = sb_aten_is_float(common) ? common : call->default_dtype;
    loss.x = sb_aten_cast(call, loss.x, dtype);
    loss.target = sb_aten_cast(call, loss.target, dtype);
    loss.weight = sb_aten_cast(call, loss.weight, dtype);
    loss.positive_weight = sb_aten_cast(call, loss.positive_weight, dtype);
    return loss;
}

// Returns a tensor of the broadcast shape, which lies in memory like the first operand that has it.
static sb_tensor new_terms(sb_aten_call *call, sb_tensor a, sb_tensor b, sb_tensor c) {
    return sb_aten_with_output(call, NULL, a.dtype, (sb_aten_map){.a = a, .b = b, .c = c}).y;
}

static sb_tensor weighted(sb_aten_call *call, sb_tensor terms, sb_tensor weight) {
    if (!sb_is_present(weight))
        return terms;
    const sb_tensor y = new_terms(call, terms, weight, SB_NONE);
    SB_ATEN_RUN(call, sb_multiply, y, terms, weight);
    return y;
}

// In these losses, PyTorch lets no other operand broadcast the input or the target.
static void require_own_shape(sb_aten_call *call, const pointwise_loss *loss, sb_tensor terms) {
    const bool follows_x =
        loss->formula == SB_SOFT_MARGIN_LOSS || loss->formula == SB_PROBABILITY_LOSS;
    const sb_tensor own = follows_x ? loss->x : loss->target;
    if ((follows_x || loss->formula == SB_LOGIT_LOSS) && !sb_aten_same_shape(terms, own))
        sb_aten_require(call, false, SB_CAUSE_SHAPE,
                        "the operands of the loss broadcast to %s, and must fit %s",
                        sb_aten_shape_text(call, terms), sb_aten_shape_text(call, own));
}

static void forward(sb_aten_call *call, pointwise_loss given) {
    const pointwise_loss loss = prepared(call, given);
    sb_tensor terms = new_terms(call, loss.x, loss.target, loss.positive_weight);
    SB_ATEN_RUN(call, sb_loss_terms, terms, loss.x, loss.target, loss.positive_weight, loss.formula,
                loss.delta);
    terms = weighted(call, terms, loss.weight);
    require_own_shape(call, &loss, terms);
    if (loss.reduction == SB_EACH_TERM) {
        sb_aten_return(call, terms);
        return;
    }
    const sb_tensor y = sb_aten_new(call, terms.dtype, 0, NULL);
    SB_ATEN_RUN(call, loss.reduction == SB_MEAN_OF_TERMS ? sb_mean : sb_sum, y, terms, SB_ALL_AXES);
    sb_aten_return(call, y);
}

static void backward(sb_aten_call *call, pointwise_loss given) {
    const pointwise_loss loss = prepared(call, given);
    const int64_t count = sb_element_count(loss.x);
    const bool is_mean = loss.reduction == SB_MEAN_OF_TERMS && count > 0;
    const double factor =
        (loss.formula == SB_SQUARED_LOSS ? 2 : 1) / (is_mean ? (double)count : 1.0);
    sb_tensor dx = new_terms(call, loss.dy, loss.x, loss.target);
    SB_ATEN_RUN(call, sb_loss_terms_backward, dx, loss.dy, loss.x, loss.target, loss.formula,
                loss.delta, factor);
    dx = weighted(call, dx, loss.weight);
    require_own_shape(call, &loss, dx);
    // These two formulas have no factor.
    if (is_mean && (loss.formula == SB_SOFT_MARGIN_LOSS || loss.formula == SB_PROBABILITY_LOSS)) {
        const sb_tensor divisor = sb_aten_integer(call, dx.dtype, count);
        SB_ATEN_RUN(call, sb_divide, dx, dx, divisor);
    }
    sb_aten_return(call, dx);
}

// Gives the pointwise_loss of a handler's arguments, with further members if it has any.
#define LOSS(...)                                                                                  \
    ((pointwise_loss){.x = args->self.tensor,                                                      \
                      .target = args->target.tensor,                                               \
                      .reduction = args->reduction.integer,                                        \
                      .formula = __VA_ARGS__})

SB_ATEN_HANDLER(mse_loss, self, target, reduction) {
    forward(call, LOSS(SB_SQUARED_LOSS));
}

SB_ATEN_HANDLER(mse_loss_backward, grad_output, self, target, reduction) {
    backward(call, LOSS(SB_SQUARED_LOSS, .dy = args->grad_output.tensor));
}

SB_ATEN_HANDLER(huber_loss, self, target, reduction, delta) {
    forward(call, LOSS(SB_HUBER_LOSS, .delta = args->delta.real));
}

SB_ATEN_HANDLER(huber_loss_backward, grad_output, self, target, reduction, delta) {
    backward(call, LOSS(SB_HUBER_LOSS, .dy = args->grad_output.tensor, .delta = args->delta.real));
}

SB_ATEN_HANDLER(smooth_l1_loss, self, target, reduction, beta) {
    forward(call, LOSS(SB_SMOOTH_L1_LOSS, .delta = args->beta.real));
}

SB_ATEN_HANDLER(smooth_l1_loss_backward, grad_output, self, target, reduction, beta) {
    backward(call,
             LOSS(SB_SMOOTH_L1_LOSS, .dy = args->grad_output.tensor, .delta = args->beta.real));
}

SB_ATEN_HANDLER(soft_margin_loss, self, target, reduction) {
    forward(call, LOSS(SB_SOFT_MARGIN_LOSS));
}

SB_ATEN_HANDLER(soft_margin_loss_backward, grad_output, self, target, reduction) {
    backward(call, LOSS(SB_SOFT_MARGIN_LOSS, .dy = args->grad_output.tensor));
}

static void require_probabilities(sb_aten_call *call, const char *name, sb_tensor x) {
    double ends[2] = {0, 1};
    sb_aten_read_extremes(call, ends, SB_FLOAT64, x);
    sb_aten_require(call, ends[0] >= 0 && ends[1] <= 1, SB_CAUSE_VALUE,
                    "all elements of %s should be between 0 and 1", name);
}

SB_ATEN_HANDLER(binary_cross_entropy, self, target, weight, reduction) {
    require_probabilities(call, "input", args->self.tensor);
    require_probabilities(call, "target", args->target.tensor);
    forward(call, LOSS(SB_PROBABILITY_LOSS, .weight = args->weight.tensor));
}

SB_ATEN_HANDLER(binary_cross_entropy_backward, grad_output, self, target, weight, reduction) {
    backward(call, LOSS(SB_PROBABILITY_LOSS, .dy = args->grad_output.tensor,
                        .weight = args->weight.tensor));
}

SB_ATEN_HANDLER(binary_cross_entropy_with_logits, self, target, weight, pos_weight, reduction) {
    const sb_dtype dtype = args->target.tensor.dtype;
    sb_aten_require(call, sb_aten_is_float(dtype), SB_CAUSE_VALUE,
                    "the target is %s, and must be a float", sb_dtype_name(dtype));
    forward(call, LOSS(SB_LOGIT_LOSS, .weight = args->weight.tensor,
                       .positive_weight = args->pos_weight.tensor));
}

// ---- Negative log-likelihood ----

typedef struct {
    sb_tensor x, labels;
} labelled_rows;

// A vector with one label becomes a batch of one.
static labelled_rows with_rows(sb_aten_call *call, sb_tensor x, sb_tensor labels) {
    if (labels.dtype == SB_UINT8)
        labels = sb_aten_cast(call, labels, SB_INT64);
    if (x.rank == 1 && sb_element_count(labels) == 1)
        return (labelled_rows){sb_insert_axis(x, 0), sb_aten_reshape(call, labels, SB_SHAPE(1))};
    return (labelled_rows){x, labels};
}

static void nll(sb_aten_call *call, sb_tensor x, sb_tensor labels, sb_tensor weight,
                int64_t reduction, int64_t ignore_index) {
    const labelled_rows rows = with_rows(call, x, labels);
    const int rank = reduction == SB_EACH_TERM ? rows.labels.rank : 0;
    const sb_tensor loss = sb_aten_new(call, x.dtype, rank, rows.labels.shape);
    const sb_tensor total_weight = sb_aten_new(call, x.dtype, 0, NULL);
    SB_ATEN_RUN(call, sb_nll_loss, loss, total_weight, rows.x, rows.labels, weight, ignore_index,
                (sb_loss_reduction)reduction);
    sb_aten_return(call, x.rank == 1 ? sb_aten_reshape(call, loss, 0, NULL) : loss);
    sb_aten_return(call, total_weight);
}

static void nll_backward(sb_aten_call *call, sb_tensor dy, sb_tensor x, sb_tensor labels,
                         sb_tensor weight, int64_t reduction, int64_t ignore_index,
                         sb_tensor total_weight) {
    const sb_tensor dx = sb_aten_new_shaped(call, x.dtype, x);
    const labelled_rows rows = with_rows(call, dx, labels);
    const int rank = reduction == SB_EACH_TERM ? rows.labels.rank : 0;
    dy = sb_aten_reshape(call, dy, rank, rows.labels.shape);
    SB_ATEN_RUN(call, sb_nll_loss_backward, rows.x, dy, total_weight, rows.labels, weight,
                ignore_index, (sb_loss_reduction)reduction);
    sb_aten_return(call, dx);
}

#define NLL_HANDLERS(op)                                                                           \
    SB_ATEN_HANDLER(op##_forward, self, target, weight, reduction, ignore_index) {                 \
        nll(call, args->self.tensor, args->target.tensor, args->weight.tensor,                     \
            args->reduction.integer, args->ignore_index.integer);                                  \
    }                                                                                              \
    SB_ATEN_HANDLER(op##_backward, grad_output, self, target, weight, reduction, ignore_index,     \
                    total_weight) {                                                                \
        nll_backward(call, args->grad_output.tensor, args->self.tensor, args->target.tensor,       \
                     args->weight.tensor, args->reduction.integer, args->ignore_index.integer,     \
                     args->total_weight.tensor);                                                   \
    }

NLL_HANDLERS(nll_loss)
NLL_HANDLERS(nll_loss2d)
