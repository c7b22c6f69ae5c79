"""Tells attention where the keys from a sliding cache of transformers lie in their sequences.

Such a cache drops its oldest keys, which moves the others within the sums. The function that makes
the mask knows by how much, and the mask carries that to the function that calls attention.
"""

import sys
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any, cast

from torch import Tensor

from ..._imports import when_imported
from ..._patching import wrap
from .._handlers.key_positions import WINDOW, Window, as_in_a_full_pass


def _make_mask(stock: Callable[..., object], *args: object, **kwargs: Any) -> object:
    mask, dropped = stock(*args, **kwargs), kwargs.get("kv_offset")
    is_sliding = isinstance(mask, Tensor) and kwargs.get("local_size") and type(dropped) is int
    # Under a tracer the sizes are symbols, and the graph keeps the keys where they are.
    sizes = kwargs.get("q_length"), kwargs.get("kv_length")
    if is_sliding and all(type(size) is int for size in sizes) and sizes[0] != sizes[1]:
        # A later copy to make it contiguous would lose the attribute.
        mask = cast(Tensor, mask).contiguous()
        vars(mask)["samebits_window"] = Window(kwargs["kv_offset"], kwargs.get("attention_mask"))
    return mask


def _attend(stock: Callable[..., Any], *args: Any, **kwargs: object) -> object:
    """The arguments begin with the module, the query, the key, the value and the mask."""
    mask = args[4] if len(args) > 4 else kwargs.get("attention_mask")
    if (window := getattr(mask, "samebits_window", None)) is None:
        return stock(*args, **kwargs)
    before = WINDOW.set(window)
    try:
        if kwargs.get("softcap") is None or len(args) != 5:
            return stock(*args, **kwargs)
        # A model that caps its scores, as Gemma 2 does, writes its attention out.
        module, q, k, v, _ = args
        y, weights = stock(module, q, *as_in_a_full_pass(k, v, args[4], False), **kwargs)
        return y, weights[..., -k.shape[-2] :]
    finally:
        WINDOW.reset(before)


def _around(around: Callable[..., object], stock: Callable[..., object]) -> Callable[..., object]:
    return update_wrapper(partial(around, stock), stock)


def _find_attention(stock: Callable[..., Any], *args: object, **kwargs: object) -> object:
    function = stock(*args, **kwargs)
    return partial(_attend, function) if args[1:2] == ("eager",) else function


def _patch_masks() -> None:
    masks = sys.modules["transformers.masking_utils"].ALL_MASK_ATTENTION_FUNCTIONS
    for name in ("sdpa", "eager"):
        masks.register(name, _around(_make_mask, masks[name]))


def _patch_attention() -> None:
    """Older versions of transformers lack these, and are left alone."""
    interface = getattr(sys.modules["transformers.modeling_utils"], "AttentionInterface", None)
    if interface:
        interface.register("sdpa", _around(_attend, interface()["sdpa"]))
    if hasattr(interface, "get_interface"):
        wrap(interface, "get_interface", _find_attention)


def install() -> None:
    when_imported("transformers.masking_utils", _patch_masks)
    when_imported("transformers.modeling_utils", _patch_attention)
