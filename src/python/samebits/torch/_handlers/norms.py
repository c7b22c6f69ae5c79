"""Replaces the two norms for which PyTorch chooses a formula by the device, layout or type."""

import torch
from torch import Tensor


def rms_norm(
    x: Tensor,
    normalized_shape: list[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    """PyTorch would spell this out for channels-last inputs, and for a weight of another type."""
    if torch.compiler.is_exporting():  # ONNX and the other formats lack the fused op.
        parts = torch.ops.aten._fused_rms_norm.default.decompose(x, normalized_shape, weight, eps)
        y: Tensor = parts[0]
        return y
    return torch._fused_rms_norm(x, normalized_shape, weight, eps)[0]


def weight_norm(v: Tensor, g: Tensor, dim: int = 0) -> Tensor:
    direction_norm: Tensor = torch.norm_except_dim(v, 2, dim)
    return v * (g / direction_norm)
