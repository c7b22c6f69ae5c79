"""Makes torchaudio's recursive filters run the loops that it has in Python, op by op.

The gate would refuse its compiled loops, whose rounding depends on the compiler.
"""

import sys

from torch import Tensor

from ..._imports import when_imported
from ..._patching import patch

_FILTERS = "torchaudio.functional.filtering"


def _filter(x: Tensor, coefficients: Tensor, padded_output: Tensor) -> None:
    """The loop overwrites x, which the backward pass needs."""
    sys.modules[_FILTERS]._lfilter_core_generic_loop(x.clone(), coefficients, padded_output)


def _patch_filters() -> None:
    module = sys.modules[_FILTERS]
    if hasattr(module, "_lfilter_core_generic_loop"):
        patch(module, _lfilter_core_loop=_filter)
    if hasattr(module, "_overdrive_core_loop_generic"):
        patch(module, _overdrive_core_loop_cpu=module._overdrive_core_loop_generic)


def install() -> None:
    when_imported(_FILTERS, _patch_filters)
