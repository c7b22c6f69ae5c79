"""Element-wise ops. Operands broadcast as in NumPy."""

from .array import Array, Operand, choice, elementwise, predicate, typed


def add(a: Operand, b: Operand) -> Array:
    """`a + b`."""
    return typed("sb_add", a, b)


def subtract(a: Operand, b: Operand) -> Array:
    """`a - b`."""
    return typed("sb_subtract", a, b)


def multiply(a: Operand, b: Operand) -> Array:
    """`a * b`."""
    return typed("sb_multiply", a, b)


def divide(a: Operand, b: Operand) -> Array:
    """`a / b`."""
    return elementwise("sb_divide", a, b)


def fma(a: Operand, b: Operand, c: Operand) -> Array:
    """`a * b + c`, rounded once."""
    return elementwise("sb_fma", a, b, c)


def maximum(a: Operand, b: Operand) -> Array:
    """The larger. NaN propagates, and -0 is below +0."""
    return typed("sb_maximum", a, b)


def minimum(a: Operand, b: Operand) -> Array:
    """The smaller. NaN propagates, and -0 is below +0."""
    return typed("sb_minimum", a, b)


def power(a: Operand, b: Operand) -> Array:
    """`a` to the power `b`, for floats with C's special cases."""
    return typed("sb_pow", a, b)


def negative(x: Operand) -> Array:
    """`-x`."""
    return typed("sb_negate", x)


def abs(x: Operand) -> Array:
    """The magnitude."""
    return typed("sb_abs", x)


def sqrt(x: Operand) -> Array:
    """The square root."""
    return elementwise("sb_sqrt", x)


def exp(x: Operand) -> Array:
    """e to the power `x`."""
    return elementwise("sb_exp", x)


def expm1(x: Operand) -> Array:
    """`exp(x) - 1`, accurate near zero."""
    return elementwise("sb_expm1", x)


def log(x: Operand) -> Array:
    """The natural logarithm."""
    return elementwise("sb_log", x)


def log2(x: Operand) -> Array:
    """The logarithm to base 2, exact for its powers."""
    return elementwise("sb_log2", x)


def log10(x: Operand) -> Array:
    """The logarithm to base 10, exact for its powers from -10 to 10."""
    return elementwise("sb_log10", x)


def log1p(x: Operand) -> Array:
    """`log(1 + x)`, accurate near zero."""
    return elementwise("sb_log1p", x)


def erf(x: Operand) -> Array:
    """The error function."""
    return elementwise("sb_erf", x)


def sin(x: Operand) -> Array:
    """The sine."""
    return elementwise("sb_sin", x)


def cos(x: Operand) -> Array:
    """The cosine."""
    return elementwise("sb_cos", x)


def tanh(x: Operand) -> Array:
    """The hyperbolic tangent."""
    return elementwise("sb_tanh", x)


def sigmoid(x: Operand) -> Array:
    """`1 / (1 + exp(-x))`."""
    return elementwise("sb_sigmoid", x)


def relu(x: Operand) -> Array:
    """+0 where `x <= 0`, else `x`."""
    return elementwise("sb_relu", x)


def silu(x: Operand) -> Array:
    """`x * sigmoid(x)`."""
    return elementwise("sb_silu", x)


def gelu(x: Operand) -> Array:
    """`x` times the normal distribution function, with erf."""
    return elementwise("sb_gelu", x)


def gelu_tanh(x: Operand) -> Array:
    """GELU's approximation with tanh."""
    return elementwise("sb_gelu_tanh", x)


def elu(x: Operand, alpha: float = 1.0) -> Array:
    """`alpha * expm1(x)` where `x <= 0`, else `x`."""
    return elementwise("sb_elu", x, scalars=(alpha,))


def floor_divide(a: Operand, b: Operand) -> Array:
    """`a / b`, rounded down."""
    return typed("sb_floor_divide", a, b)


def remainder(a: Operand, b: Operand) -> Array:
    """What is left after rounding down, with the sign of `b`."""
    return typed("sb_floor_remainder", a, b)


def truncated_divide(a: Operand, b: Operand) -> Array:
    """`a / b`, rounded toward zero."""
    return typed("sb_truncated_divide", a, b)


def fmod(a: Operand, b: Operand) -> Array:
    """What is left after rounding toward zero, with the sign of `a`."""
    return typed("sb_truncated_remainder", a, b)


def bitwise_and(a: Operand, b: Operand) -> Array:
    """The bits that both have."""
    return typed("sb_bitwise_and", a, b)


def bitwise_or(a: Operand, b: Operand) -> Array:
    """The bits that either has."""
    return typed("sb_bitwise_or", a, b)


def bitwise_xor(a: Operand, b: Operand) -> Array:
    """The bits that only one has."""
    return typed("sb_bitwise_xor", a, b)


def bitwise_not(x: Operand) -> Array:
    """Every bit inverted, or the opposite of a bool."""
    return typed("sb_bitwise_not", x)


def left_shift(a: Operand, b: Operand) -> Array:
    """`a << b`."""
    return typed("sb_shift_left", a, b)


def right_shift(a: Operand, b: Operand) -> Array:
    """`a >> b`, which keeps the sign."""
    return typed("sb_shift_right", a, b)


def equal(a: Operand, b: Operand) -> Array:
    """`a == b`."""
    return predicate("sb_equal", a, b)


def not_equal(a: Operand, b: Operand) -> Array:
    """`a != b`, the only comparison that holds for a NaN."""
    return predicate("sb_not_equal", a, b)


def less(a: Operand, b: Operand) -> Array:
    """`a < b`."""
    return predicate("sb_less", a, b)


def less_equal(a: Operand, b: Operand) -> Array:
    """`a <= b`."""
    return predicate("sb_less_equal", a, b)


def greater(a: Operand, b: Operand) -> Array:
    """`a > b`."""
    return predicate("sb_greater", a, b)


def greater_equal(a: Operand, b: Operand) -> Array:
    """`a >= b`."""
    return predicate("sb_greater_equal", a, b)


def logical_and(a: Operand, b: Operand) -> Array:
    """Whether neither is zero."""
    return predicate("sb_logical_and", a, b)


def logical_or(a: Operand, b: Operand) -> Array:
    """Whether at most one is zero."""
    return predicate("sb_logical_or", a, b)


def logical_xor(a: Operand, b: Operand) -> Array:
    """Whether exactly one is zero."""
    return predicate("sb_logical_xor", a, b)


def logical_not(x: Operand) -> Array:
    """Whether `x` is zero."""
    return predicate("sb_logical_not", x)


def where(condition: Operand, a: Operand, b: Operand) -> Array:
    """`a` where the condition holds, and else `b`."""
    return choice("sb_where", condition, a, b)
