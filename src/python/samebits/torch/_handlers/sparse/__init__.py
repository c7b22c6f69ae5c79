"""Handles sparse tensors. Those of integers are left to PyTorch, once their indices are checked."""

from . import arithmetic, conversions, layouts, products, segments

__all__ = ["arithmetic", "conversions", "layouts", "products", "segments"]
