"""The rows of grouped and sparse products, segments, signals, linear algebra and distances."""

from .._rows import AS_GIVEN, C, Op

ROWS = [
    Op("_grouped_mm", C, AS_GIVEN),
]
