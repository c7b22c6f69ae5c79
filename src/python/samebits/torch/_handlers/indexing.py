"""The rarer writes at indices. Where indices repeat, sums go in source order."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ...errors import BadIndexError


def put(x: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    if index.numel() != source.numel():
        raise BadIndexError(f"there are {index.numel()} indices, and {source.numel()} values")
    return x.flatten().index_put((index.flatten(),), source.flatten(), accumulate).view(x.shape)


def unfold_backward(
    dy: Tensor, input_sizes: Sequence[int], dim: int, size: int, step: int
) -> Tensor:
    dx = dy.new_zeros(input_sizes)
    positions = torch.arange(dx.numel(), device=dx.device).view(dx.shape).unfold(dim, size, step)
    dx.view(-1).index_put_((positions.reshape(-1),), dy.reshape(-1), accumulate=True)
    return dx


def col2im(
    x: Tensor,
    output_size: Sequence[int],
    kernel_size: Sequence[int],
    dilation: Sequence[int],
    padding: Sequence[int],
    stride: Sequence[int],
) -> Tensor:
    """Adds the columns x[..., channels * window, windows] into an image with its padding."""
    geometry = output_size, kernel_size, dilation, padding, stride
    leading = torch.ops.aten.col2im(torch.empty_like(x, device="meta"), *geometry).shape[:-2]
    positions, inside = [], []
    for size, window, spacing, margin, step in zip(*geometry, strict=True):
        starts = torch.arange(0, size + 2 * margin - spacing * (window - 1), step, device=x.device)
        positions.append(torch.arange(window, device=x.device)[:, None] * spacing + starts)
        inside.append(slice(margin, margin + size))
    down, across = positions
    padded = x.new_zeros(*leading, *(axis.stop + axis.start for axis in inside))
    terms = x.reshape(*leading, len(down), len(across), down.shape[1], across.shape[1])
    indices = [*[None] * len(leading), down[:, :, None, None], across]
    torch.ops.aten.index_put_(padded, indices, terms.transpose(-3, -2), True)
    image: Tensor = padded[..., inside[0], inside[1]]
    return image.contiguous()


def masked_index_put_accumulate(
    x: Tensor, mask: Tensor, indices: Sequence[Tensor | None], values: Tensor
) -> Tensor:
    """Indices may be out of range where the mask is false."""
    if not x.numel():
        return x.clone()
    pairs = zip(indices, x.shape, strict=False)
    inside = [index if index is None else index.clamp(-size, size - 1) for index, size in pairs]
    y: Tensor = torch.ops.aten.index_put(x, inside, torch.where(mask, values, False), True)
    return y
