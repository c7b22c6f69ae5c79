"""Handles torchvision's ops for detection. Their gradients are ops too, which torchvision calls."""

import torch
from torch import Tensor

from ..._call import Out, Ref
from .._calls import compute, new_gradients, new_tensor, require, run


def nms(dets: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    indices = new_tensor(scores, *scores.shape, dtype=torch.int64)
    count = new_tensor(scores, dtype=torch.int64)
    run("sb_nms", Out(indices), Out(count), dets, scores, iou_threshold)
    return indices[: int(count)]


def _new_bins(x: Tensor, rois: Tensor, pooled_height: int, pooled_width: int) -> Tensor:
    require(x.dim() == 4 and rois.dim() == 2, "the input must have 4 axes, and the regions 2")
    return new_tensor(x, len(rois), x.shape[1], pooled_height, pooled_width)


def _alignment(spatial_scale: float, sampling_ratio: int, aligned: bool) -> Ref:
    return Ref("sb_roi_align_options", spatial_scale, max(sampling_ratio, 0), aligned)


def roi_align(
    x: Tensor,
    rois: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sampling_ratio: int,
    aligned: bool,
) -> Tensor:
    y = _new_bins(x, rois, pooled_height, pooled_width)
    return compute("sb_roi_align", y, x, rois, _alignment(spatial_scale, sampling_ratio, aligned))


def roi_align_backward(
    dy: Tensor,
    rois: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    batch_size: int,
    channels: int,
    height: int,
    width: int,
    sampling_ratio: int,
    aligned: bool,
) -> Tensor:
    dx = new_tensor(dy, batch_size, channels, height, width)
    options = _alignment(spatial_scale, sampling_ratio, aligned)
    return compute("sb_roi_align_backward", dx, dy, rois, options)


def roi_pool(
    x: Tensor, rois: Tensor, spatial_scale: float, pooled_height: int, pooled_width: int
) -> tuple[Tensor, Tensor]:
    y = _new_bins(x, rois, pooled_height, pooled_width)
    argmax = torch.empty_like(y, dtype=torch.int32)
    run("sb_roi_pool", Out(y), Out(argmax), x, rois, spatial_scale)
    return y, argmax


def roi_pool_backward(
    dy: Tensor,
    rois: Tensor,
    argmax: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    batch_size: int,
    channels: int,
    height: int,
    width: int,
) -> Tensor:
    dx = new_tensor(dy, batch_size, channels, height, width)
    return compute("sb_roi_pool_backward", dx, dy, argmax, rois)


def _convolution_options(
    stride: tuple[int, int], padding: tuple[int, int], dilation: tuple[int, int], groups: int
) -> Ref:
    require(min(*stride, *dilation, groups) > 0, "the stride, dilation and groups must be positive")
    return Ref("sb_convolution_options", stride, padding, dilation, groups)


def deform_conv2d(
    x: Tensor,
    weight: Tensor,
    offset: Tensor,
    mask: Tensor,
    bias: Tensor,
    stride_h: int,
    stride_w: int,
    pad_h: int,
    pad_w: int,
    dilation_h: int,
    dilation_w: int,
    groups: int,
    offset_groups: int,
    use_mask: bool,
) -> Tensor:
    """The library takes the number of offset groups from the shape of the offsets."""
    steps = (stride_h, stride_w), (pad_h, pad_w), (dilation_h, dilation_w)
    y = new_tensor(x, *x.shape[:1], *weight.shape[:1], *offset.shape[2:])
    operands = x, weight, bias, offset, mask if use_mask else None
    return compute("sb_deformable_convolution", y, *operands, _convolution_options(*steps, groups))


def deform_conv2d_backward(
    dy: Tensor,
    x: Tensor,
    weight: Tensor,
    offset: Tensor,
    mask: Tensor,
    bias: Tensor,
    stride_h: int,
    stride_w: int,
    pad_h: int,
    pad_w: int,
    dilation_h: int,
    dilation_w: int,
    groups: int,
    offset_groups: int,
    use_mask: bool,
) -> tuple[Tensor | None, ...]:
    steps = (stride_h, stride_w), (pad_h, pad_w), (dilation_h, dilation_w)
    gradients = new_gradients([True, True, True, True, use_mask], x, weight, bias, offset, mask)
    outputs = Ref("sb_deformable_gradients", *map(Out, gradients))
    operands = dy, x, weight, offset, mask if use_mask else None
    options = _convolution_options(*steps, groups)
    run("sb_deformable_convolution_backward", outputs, *operands, options)
    dx, d_weight, d_bias, d_offset, d_mask = gradients
    return dx, d_weight, d_offset, d_mask if use_mask else torch.zeros_like(mask), d_bias
