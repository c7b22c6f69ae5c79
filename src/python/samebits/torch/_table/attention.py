"""The rows of attention."""

from .._handlers import attention
from .._patches import tracing
from .._rows import AS_GIVEN, CPU_INTEGERS, C, Composite, Op

ROWS = [
    Op("scaled_dot_product_attention", Composite(attention.scaled_dot_product_attention)),
    Op("_scaled_dot_product_efficient_attention", C, AS_GIVEN),
    Op("_scaled_dot_product_efficient_attention_backward", C, AS_GIVEN),
    Op("samebits::attention_dropout_factors", C, AS_GIVEN | CPU_INTEGERS),
    Op("_convolution", Composite(tracing.as_convolution)),
]
