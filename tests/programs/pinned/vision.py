"""Images in float64, Lanczos resizing, and torchvision's ops."""

from functools import partial

import torch
import torch.nn.functional as F

from .inputs import constant, integers, positive, probabilities, real, small
from .torch_case import NEWEST_ONLY, case

IMAGES = real(2, 4, 5, 7)


def in_float64(name, function, *inputs):
    case(f"{name}/float64", lambda *tensors: function(*(x.double() for x in tensors)), *inputs)


for mode in ("nearest", "bilinear", "bicubic"):
    in_float64(f"interpolate/{mode}", partial(F.interpolate, scale_factor=1.7, mode=mode), IMAGES)
    sample = partial(F.grid_sample, mode=mode, padding_mode="reflection", align_corners=False)
    in_float64(f"grid_sample/{mode}", sample, IMAGES, small(2, 3, 4, 2))
shrink = partial(F.interpolate, size=(3, 4), antialias=True)
in_float64("antialias/bicubic", partial(shrink, mode="bicubic"), IMAGES)
in_float64("pad/reflect", partial(F.pad, pad=(3, 2, 1, 4), mode="reflect"), IMAGES)
in_float64("conv_transpose2d", partial(F.conv_transpose2d, stride=2), IMAGES, real(4, 2, 3, 2))
in_float64("avg_pool2d", partial(F.avg_pool2d, kernel_size=3, stride=2), IMAGES)
case(f"antialias/lanczos{NEWEST_ONLY}", shrink, IMAGES, mode="lanczos")
for axes, mode in enumerate(("linear", "bilinear", "trilinear"), 1):
    # The op that is the gradient gives the sum of the shares that autograd adds one by one.
    backward = getattr(torch.ops.aten, f"upsample_{mode}{axes}d_backward")
    sizes = {"output_size": [5] * axes, "input_size": [1, 2, *[3] * axes], "align_corners": False}
    case(f"interpolate/{mode}/backward-op", backward, real(1, 2, *[5] * axes), **sizes)


def detection(name, function, *inputs):
    """torchvision is imported only if the case runs."""

    def run(*tensors):
        import torchvision

        return function(torchvision.ops, *tensors)

    case(f"torchvision.{name}{NEWEST_ONLY}", run, *inputs)


def boxes(corners, sizes):
    return torch.cat([4 * corners, 4 * (corners + sizes)], 1)


def regions(corners, sizes):
    return list(boxes(corners, sizes).chunk(2))


BOXES = [constant(probabilities(20, 2))] * 2
detection(
    "nms",
    lambda ops, a, b, scores, classes: ops.batched_nms(boxes(a, b), scores, classes, 0.1),
    *BOXES,
    constant(positive(20)),
    integers(2, 20),
)
detection("roi_align", lambda ops, x, *b: ops.roi_align(x, regions(*b), 2, 0.9), IMAGES, *BOXES)
detection("roi_pool", lambda ops, x, *b: ops.roi_pool(x, regions(*b), 2, 0.9), IMAGES, *BOXES)
detection(
    "deform_conv2d",
    lambda ops, *tensors: ops.deform_conv2d(*tensors[:4], mask=tensors[4]),
    *(IMAGES, small(2, 8, 4, 6), real(2, 2, 2, 2), real(2), probabilities(2, 4, 4, 6)),
)
