"""The one list of element-wise ops.

From each row, generate_elementwise.py writes the C prototype, the launcher, the tape's function,
the Python function and the line of docs/elementwise.md. Run it after changing this file.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tape:
    """`gradient` is a function of src/nn/gradients.h. With `of`, it may be any op, and is called
    as gradient(context, dx, dy, x) or, from the result, as gradient(context, dx, dy, y)."""

    name: str
    gradient: str
    of: str = ""


@dataclass(frozen=True)
class Kinds:
    """A set of element types."""

    in_c: str
    in_words: str


INTEGERS = Kinds("SB_INTEGERS", "an integer type")
INTEGERS_AND_BOOL = Kinds("SB_INTEGERS_AND_BOOL", "an integer type or bool")
ANY_TYPE = Kinds("SB_ALL_KINDS", "any type")


@dataclass(frozen=True)
class Typed:
    """A MAP function over elements of any type: see sb_typed_op in src/ops/internal.h."""

    kernel: str
    kinds: Kinds
    operation: str = "0"
    form: str = "SB_FORM_PLAIN"


def binary(operation: str, kinds: Kinds) -> Typed:
    return Typed("map_integer_binary", kinds, operation)


def unary(operation: str, kinds: Kinds) -> Typed:
    return Typed("map_integer_unary", kinds, operation)


def division(operation: str) -> Typed:
    return Typed("map_integer_divide", INTEGERS, operation, "SB_FORM_DIVISION")


def comparison(operation: str) -> Typed:
    return Typed("map_compare", ANY_TYPE, operation, "SB_FORM_TEST")


def logic(operation: str) -> Typed:
    return Typed("map_logic", ANY_TYPE, operation, "SB_FORM_TEST")


@dataclass(frozen=True)
class Op:
    name: str
    tensors: str  # the output, and then the inputs
    result: str  # for the header, the docstring and the docs
    kernel: str = ""  # the MAP function for float32
    members: str = ""  # initialises that function's scalars
    scalars: str = ""  # float parameters; NAME=VALUE has a default in Python
    typed: Typed | None = None  # for the other types
    tape: Tape | None = None
    python: str = ""
    # The F64_ operation for float64. Without a `kernel`, it serves every float type.
    float64: str = ""


def in_float64(name: str, tensors: str, result: str) -> Op:
    return Op(f"sb_{name}", tensors, result, float64=name.upper())


# fmt: off
OPS = {
    "Arithmetic": [
        Op("sb_add", "y a b", "`a + b`", "map_add", typed=binary("INTEGER_ADD", INTEGERS_AND_BOOL),
           tape=Tape("sb_tape_add", "sb_add_gradients"), python="add", float64="ADD"),
        Op("sb_subtract", "y a b", "`a - b`", "map_subtract",
           typed=binary("INTEGER_SUBTRACT", INTEGERS),
           tape=Tape("sb_tape_subtract", "sb_subtract_gradients"), python="subtract",
           float64="SUBTRACT"),
        Op("sb_multiply", "y a b", "`a * b`", "map_multiply",
           typed=binary("INTEGER_MULTIPLY", INTEGERS_AND_BOOL),
           tape=Tape("sb_tape_multiply", "sb_multiply_gradients"), python="multiply",
           float64="MULTIPLY"),
        Op("sb_divide", "y a b", "`a / b`", "map_divide",
           tape=Tape("sb_tape_divide", "sb_divide_gradients"), python="divide", float64="DIVIDE"),
        Op("sb_fma", "y a b c", "`a * b + c`, rounded once", "map_fma", python="fma",
           float64="FMA"),
        Op("sb_maximum", "y a b", "The larger. NaN propagates, and -0 is below +0", "map_maximum",
           typed=binary("INTEGER_MAXIMUM", INTEGERS_AND_BOOL), python="maximum", float64="MAXIMUM"),
        Op("sb_minimum", "y a b", "The smaller. NaN propagates, and -0 is below +0", "map_minimum",
           typed=binary("INTEGER_MINIMUM", INTEGERS_AND_BOOL), python="minimum", float64="MINIMUM"),
        Op("sb_pow", "y a b", "`a` to the power `b`, for floats with C's special cases", "map_pow",
           typed=Typed("map_integer_power", INTEGERS),
           tape=Tape("sb_tape_pow", "sb_pow_gradients"), python="power", float64="POW"),
        Op("sb_affine", "y x", "`fma(x, factor, shift)`", "map_affine",
           ".factor = factor, .shift = shift", scalars="factor shift"),
        # Adding -0 changes no value, so these two share the kernel of sb_affine.
        Op("sb_scale", "y x", "`x * factor`", "map_affine", ".factor = factor, .shift = -0.0F",
           scalars="factor", tape=Tape("sb_tape_scale", "sb_scale_gradient")),
        Op("sb_negate", "y x", "`-x`", "map_affine", ".factor = -1, .shift = -0.0F",
           typed=unary("INTEGER_NEGATE", INTEGERS), python="negative", float64="NEGATE"),
        Op("sb_lerp", "y start end weight", "`start + weight * (end - start)`, exact at both ends",
           "map_lerp", float64="LERP"),
        Op("sb_add_product", "y x a b", "`fma(a * factor, b, x)`", "map_piecewise_triple",
           ".operation = ADD_PRODUCT, .value = factor", scalars="factor"),
        Op("sb_add_quotient", "y x a b", "`fma(a / b, factor, x)`", "map_piecewise_triple",
           ".operation = ADD_QUOTIENT, .value = factor", scalars="factor"),
        Op("sb_clamp", "y x", "The maximum with `low`, and then the minimum with `high`",
           "map_piecewise", ".operation = CLAMP, .low = low, .high = high", scalars="low high"),
        Op("sb_fraction", "y x", "`x` less its whole part", "map_piecewise",
           ".operation = FRACTION", float64="FRACTION"),
        Op("sb_abs", "y x", "The magnitude", "map_abs", typed=unary("INTEGER_ABS", INTEGERS),
           python="abs", float64="ABS"),
    ],
    "Elementary functions": [
        Op("sb_sqrt", "y x", "The square root", "map_sqrt", python="sqrt", float64="SQRT"),
        Op("sb_rsqrt", "y x", "`1 / sqrt(x)`", "map_piecewise", ".operation = INVERSE_ROOT",
           float64="RSQRT"),
        Op("sb_exp", "y x", "e to the power `x`", "map_exp",
           tape=Tape("sb_tape_exp", "sb_multiply", of="y"), python="exp", float64="EXP"),
        Op("sb_expm1", "y x", "`exp(x) - 1`, accurate near zero", "map_expm1", python="expm1",
           float64="EXPM1"),
        Op("sb_log", "y x", "The natural logarithm", "map_log",
           tape=Tape("sb_tape_log", "sb_divide", of="x"), python="log", float64="LOG"),
        Op("sb_log2", "y x", "The logarithm to base 2, exact for its powers", "map_log2",
           python="log2", float64="LOG2"),
        Op("sb_log10", "y x", "The logarithm to base 10, exact for its powers from -10 to 10",
           "map_log10", python="log10", float64="LOG10"),
        Op("sb_log1p", "y x", "`log(1 + x)`, accurate near zero", "map_log1p", python="log1p",
           float64="LOG1P"),
        Op("sb_logaddexp", "y a b", "`log(exp(a) + exp(b))`, without overflow", "map_logaddexp",
           float64="LOGADDEXP"),
        Op("sb_xlogy", "y a b", "`a * log(b)`, or +0 where `a` is zero", "map_xlogy",
           float64="XLOGY"),
        Op("sb_logit", "y x", "`log(p / (1 - p))`, where `p` is `x` within the bounds", "map_logit",
           ".low = low, .high = high", scalars="low high"),
        Op("sb_erf", "y x", "The error function", "map_erf", python="erf", float64="ERF"),
        Op("sb_sin", "y x", "The sine", "map_sin",
           tape=Tape("sb_tape_sin", "sb_sin_gradient", of="x"), python="sin", float64="SIN"),
        Op("sb_cos", "y x", "The cosine", "map_cos",
           tape=Tape("sb_tape_cos", "sb_cos_gradient", of="x"), python="cos", float64="COS"),
    ],
    "Further functions, computed in float64": [
        in_float64("tan", "y x", "The tangent"),
        in_float64("asin", "y x", "The inverse of the sine"),
        in_float64("acos", "y x", "The inverse of the cosine"),
        in_float64("atan", "y x", "The inverse of the tangent"),
        in_float64("atan2", "y rise run", "The angle of a point, with C's special cases"),
        in_float64("hypot", "y a b", "`sqrt(a * a + b * b)`, without overflow"),
        in_float64("sinc", "y x", "`sin(pi * x) / (pi * x)`"),
        in_float64("sinh", "y x", "The hyperbolic sine"),
        in_float64("cosh", "y x", "The hyperbolic cosine"),
        in_float64("asinh", "y x", "The inverse of the hyperbolic sine"),
        in_float64("acosh", "y x", "The inverse of the hyperbolic cosine"),
        in_float64("atanh", "y x", "The inverse of the hyperbolic tangent"),
        in_float64("xlog1py", "y a b", "`a * log1p(b)`, or +0 where `a` is zero"),
        in_float64("ldexp", "y x exponent", "`x * pow(2, exponent)`"),
        in_float64("logaddexp2", "y a b", "`logaddexp(a / c, b / c) * c`, where `c` is `log2(e)`"),
        in_float64("entropy_term", "y x", "`0 - xlogy(x, x)`, or -infinity below zero"),
        in_float64("erfc", "y x", "`1 - erf(x)`, accurate in the tail"),
        in_float64("erfcx", "y x", "`exp(x * x) * erfc(x)`"),
        in_float64("erfinv", "y x", "The inverse of the error function"),
        in_float64("ndtri", "y x", "The inverse of the normal distribution function"),
        in_float64("log_ndtr", "y x", "The logarithm of the normal distribution function"),
        in_float64("i0", "y x", "Bessel's modified function of the order 0"),
        in_float64("i1", "y x", "Bessel's modified function of the order 1"),
        in_float64("i0e", "y x", "`exp(-abs(x)) * i0(x)`"),
        in_float64("i1e", "y x", "`exp(-abs(x)) * i1(x)`"),
        in_float64("lgamma", "y x", "The logarithm of the gamma function's magnitude"),
        in_float64("digamma", "y x", "The derivative of `lgamma`"),
        in_float64("polygamma", "y n x", "The derivative of `digamma` of the whole order `n`"),
        in_float64("zeta", "y s q", "Hurwitz's zeta function"),
        in_float64("gammainc", "y a x", "The mass below `x` of a gamma distribution"),
        in_float64("gammaincc", "y a x", "The mass above `x` of a gamma distribution"),
        in_float64("gamma_sample_slope", "y a x", "How a gamma sample `x` moves with its shape"),
        in_float64("beta_sample_slope", "y x a total",
                   "How a beta sample `x` moves with its first shape, over `1 - x`"),
    ],
    "Orthogonal polynomials, of a degree up to 1000 and else NaN": [
        in_float64("chebyshev_t", "y x degree", "Chebyshev's of the first kind"),
        in_float64("chebyshev_u", "y x degree", "Chebyshev's of the second kind"),
        in_float64("chebyshev_v", "y x degree", "Chebyshev's of the third kind"),
        in_float64("chebyshev_w", "y x degree", "Chebyshev's of the fourth kind"),
        in_float64("hermite_h", "y x degree", "Hermite's, as in physics"),
        in_float64("hermite_he", "y x degree", "Hermite's, as in statistics"),
        in_float64("laguerre_l", "y x degree", "Laguerre's"),
        in_float64("legendre_p", "y x degree", "Legendre's"),
    ],
    "Activations": [
        Op("sb_tanh", "y x", "The hyperbolic tangent", "map_tanh",
           tape=Tape("sb_tape_tanh", "sb_tanh_backward", of="y"), python="tanh", float64="TANH"),
        Op("sb_sigmoid", "y x", "`1 / (1 + exp(-x))`", "map_sigmoid",
           tape=Tape("sb_tape_sigmoid", "sb_sigmoid_backward", of="y"), python="sigmoid",
           float64="SIGMOID"),
        Op("sb_relu", "y x", "+0 where `x <= 0`, else `x`", "map_relu",
           tape=Tape("sb_tape_relu", "sb_relu_backward", of="x"), python="relu", float64="RELU"),
        Op("sb_silu", "y x", "`x * sigmoid(x)`", "map_silu",
           tape=Tape("sb_tape_silu", "sb_silu_backward", of="x"), python="silu"),
        Op("sb_gelu", "y x", "`x` times the normal distribution function, with erf", "map_gelu",
           tape=Tape("sb_tape_gelu", "sb_gelu_backward", of="x"), python="gelu"),
        Op("sb_gelu_tanh", "y x", "GELU's approximation with tanh", "map_gelu_tanh",
           tape=Tape("sb_tape_gelu_tanh", "sb_gelu_tanh_backward", of="x"), python="gelu_tanh"),
        Op("sb_elu", "y x", "`alpha * expm1(x)` where `x <= 0`, else `x`", "map_elu",
           ".value = alpha", scalars="alpha=1.0",
           tape=Tape("sb_tape_elu", "sb_elu_gradient"), python="elu"),
        Op("sb_scaled_elu", "y x", "`scale` times: `x` above zero, else `expm1(x * rate) * alpha`",
           "map_scaled_elu", ".value = scale, .low = alpha, .high = rate",
           scalars="alpha scale rate"),
        Op("sb_leaky_relu", "y x", "`x` above zero, else `x * slope`", "map_piecewise",
           ".operation = LEAKY_RELU, .value = slope", scalars="slope"),
        Op("sb_prelu", "y x slope", "`x` above zero, else `x * slope`", "map_piecewise_pair",
           ".operation = PRELU"),
        Op("sb_hardsigmoid", "y x", "`clamp(x + 3, 0, 6) / 6`", "map_piecewise",
           ".operation = HARDSIGMOID"),
        Op("sb_hardswish", "y x", "`x * clamp(x + 3, 0, 6) / 6`", "map_piecewise",
           ".operation = HARDSWISH"),
        Op("sb_softplus", "y x", "`log1p(exp(x * beta)) / beta`, or `x` past the threshold",
           "map_softplus", ".value = beta, .high = threshold", scalars="beta threshold"),
        Op("sb_mish", "y x", "`x * tanh(softplus(x))`", "map_mish"),
        Op("sb_log_sigmoid", "y x", "`log(sigmoid(x))`, without overflow", "map_log_sigmoid"),
        Op("sb_glu", "y x gate", "`x * sigmoid(gate)`", "map_gate", ".value = 1"),
    ],
    "Gradients of activations": [
        Op("sb_tanh_backward", "dx dy y", "From the forward result: `dy * fma(-y, y, 1)`",
           "map_tanh_backward", float64="TANH_BACKWARD"),
        Op("sb_sigmoid_backward", "dx dy y", "From the forward result: `dy * fma(-y, y, y)`",
           "map_sigmoid_backward", float64="SIGMOID_BACKWARD"),
        Op("sb_relu_backward", "dx dy x", "From the forward input", "map_relu_backward"),
        Op("sb_silu_backward", "dx dy x", "From the forward input", "map_silu_backward"),
        Op("sb_gelu_backward", "dx dy x", "From the forward input", "map_gelu_backward"),
        Op("sb_gelu_tanh_backward", "dx dy x", "From the forward input", "map_gelu_tanh_backward"),
        Op("sb_elu_backward", "dx dy x", "From the forward input", "map_elu_backward",
           ".value = alpha", scalars="alpha"),
        Op("sb_scaled_elu_backward", "dx dy y x",
           "From the forward result. `depth` is `alpha * scale`, and `x` only gives the sign",
           "map_piecewise_triple",
           ".operation = SCALED_ELU_GRADIENT, .value = scale, .low = depth, .high = rate",
           scalars="depth scale rate"),
        Op("sb_leaky_relu_backward", "dx dy x", "From the forward input", "map_piecewise_pair",
           ".operation = LEAKY_RELU_GRADIENT, .value = slope", scalars="slope"),
        Op("sb_prelu_backward", "dx dy x slope", "From the forward input", "map_piecewise_triple",
           ".operation = PRELU_GRADIENT"),
        Op("sb_prelu_slope_terms", "terms dy x", "What the slope's gradient sums",
           "map_piecewise_pair", ".operation = PRELU_SLOPE_TERM"),
        Op("sb_clamp_backward", "dx dy x", "+0 at the bounds and beyond, else `dy`",
           "map_piecewise_pair", ".operation = CLAMP_GRADIENT, .low = low, .high = high",
           scalars="low high"),
        Op("sb_hardsigmoid_backward", "dx dy x", "From the forward input", "map_piecewise_pair",
           ".operation = HARDSIGMOID_GRADIENT"),
        Op("sb_hardswish_backward", "dx dy x", "From the forward input", "map_piecewise_pair",
           ".operation = HARDSWISH_GRADIENT"),
        Op("sb_softplus_backward", "dx dy x", "From the forward input", "map_softplus_backward",
           ".value = beta, .high = threshold", scalars="beta threshold"),
        Op("sb_mish_backward", "dx dy x", "From the forward input", "map_mish_backward"),
        Op("sb_log_sigmoid_backward", "dx dy x", "From the forward input", "map_gate",
           ".value = -1"),
        Op("sb_glu_gate_backward", "d_gate dy x gate",
           "That of the gate; `sb_glu` of `dy` gives that of `x`", "map_gate_backward"),
        Op("sb_logit_backward", "dx dy x", "`dy / (x * (1 - x))` within the bounds, else `outside`",
           "map_piecewise_pair",
           ".operation = LOGIT_GRADIENT, .low = low, .high = high, .value = outside",
           scalars="low high outside"),
    ],
    "Terms of losses": [
        Op("sb_squared_terms", "y x target", "The squared difference", "map_piecewise_pair",
           ".operation = SQUARED_TERM"),
        Op("sb_huber_terms", "y x target", "Huber's loss", "map_piecewise_pair",
           ".operation = HUBER_TERM, .value = delta", scalars="delta"),
        Op("sb_smooth_l1_terms", "y x target", "Huber's loss divided by its `beta`",
           "map_piecewise_pair", ".operation = SMOOTH_L1_TERM, .value = beta", scalars="beta"),
        Op("sb_soft_margin_terms", "y x target", "`log1p(exp(-x * target))`",
           "map_soft_margin_terms"),
        Op("sb_probability_terms", "y x target", "Binary cross-entropy of probabilities",
           "map_probability_terms"),
        Op("sb_logit_terms", "y x target positive_weight", "Binary cross-entropy of logits",
           "map_logit_terms"),
        Op("sb_squared_terms_backward", "dx dy x target",
           "With a factor of 2, or `2 / n` for a mean", "map_piecewise_triple",
           ".operation = SQUARED_GRADIENT, .value = factor", scalars="factor"),
        Op("sb_huber_terms_backward", "dx dy x target", "With a factor of 1, or `1 / n` for a mean",
           "map_piecewise_triple", ".operation = HUBER_GRADIENT, .high = delta, .value = factor",
           scalars="delta factor"),
        Op("sb_smooth_l1_terms_backward", "dx dy x target",
           "With a factor of 1, or `1 / n` for a mean", "map_piecewise_triple",
           ".operation = SMOOTH_L1_GRADIENT, .high = beta, .value = factor", scalars="beta factor"),
        Op("sb_soft_margin_terms_backward", "dx dy x target", "From the forward input",
           "map_soft_margin_backward"),
        Op("sb_probability_terms_backward", "dx dy x target", "From the forward input",
           "map_piecewise_triple", ".operation = PROBABILITY_GRADIENT"),
    ],
    "Division with a remainder": [
        Op("sb_floor_divide", "y a b", "`a / b`, rounded down",
           typed=division("FLOOR_QUOTIENT"), python="floor_divide", float64="FLOOR_DIVIDE"),
        Op("sb_floor_remainder", "y a b", "What is left after rounding down, with the sign of `b`",
           typed=division("FLOOR_REMAINDER"), python="remainder", float64="FLOOR_REMAINDER"),
        Op("sb_truncated_divide", "y a b", "`a / b`, rounded toward zero",
           typed=division("TRUNCATED_QUOTIENT"), python="truncated_divide"),
        Op("sb_truncated_remainder", "y a b",
           "What is left after rounding toward zero, with the sign of `a`",
           typed=division("TRUNCATED_REMAINDER"), python="fmod", float64="TRUNCATED_REMAINDER"),
    ],
    "Bits": [
        Op("sb_bitwise_and", "y a b", "The bits that both have",
           typed=binary("INTEGER_AND", INTEGERS_AND_BOOL), python="bitwise_and"),
        Op("sb_bitwise_or", "y a b", "The bits that either has",
           typed=binary("INTEGER_OR", INTEGERS_AND_BOOL), python="bitwise_or"),
        Op("sb_bitwise_xor", "y a b", "The bits that only one has",
           typed=binary("INTEGER_XOR", INTEGERS_AND_BOOL), python="bitwise_xor"),
        Op("sb_bitwise_not", "y x", "Every bit inverted, or the opposite of a bool",
           typed=unary("INTEGER_NOT", INTEGERS_AND_BOOL), python="bitwise_not"),
        Op("sb_shift_left", "y a b", "`a << b`",
           typed=binary("INTEGER_SHIFT_LEFT", INTEGERS), python="left_shift"),
        Op("sb_shift_right", "y a b", "`a >> b`, which keeps the sign",
           typed=binary("INTEGER_SHIFT_RIGHT", INTEGERS), python="right_shift"),
    ],
    "Comparisons": [
        Op("sb_equal", "y a b", "`a == b`", typed=comparison("COMPARE_EQUAL"), python="equal"),
        Op("sb_not_equal", "y a b", "`a != b`, the only comparison that holds for a NaN",
           typed=comparison("COMPARE_NOT_EQUAL"), python="not_equal"),
        Op("sb_less", "y a b", "`a < b`", typed=comparison("COMPARE_LESS"), python="less"),
        Op("sb_less_equal", "y a b", "`a <= b`",
           typed=comparison("COMPARE_LESS_EQUAL"), python="less_equal"),
        Op("sb_greater", "y a b", "`a > b`", typed=comparison("COMPARE_GREATER"), python="greater"),
        Op("sb_greater_equal", "y a b", "`a >= b`",
           typed=comparison("COMPARE_GREATER_EQUAL"), python="greater_equal"),
    ],
    "Logic and choice": [
        Op("sb_logical_and", "y a b", "Whether neither is zero",
           typed=logic("LOGIC_AND"), python="logical_and"),
        Op("sb_logical_or", "y a b", "Whether at most one is zero",
           typed=logic("LOGIC_OR"), python="logical_or"),
        Op("sb_logical_xor", "y a b", "Whether exactly one is zero",
           typed=logic("LOGIC_XOR"), python="logical_xor"),
        Op("sb_logical_not", "y x", "Whether `x` is zero",
           typed=Typed("map_logical_not", ANY_TYPE, form="SB_FORM_TEST"), python="logical_not"),
        Op("sb_where", "y condition a b", "`a` where the condition holds, and else `b`",
           typed=Typed("map_choose", ANY_TYPE, form="SB_FORM_CHOICE"), python="where"),
    ],
}
# fmt: on
