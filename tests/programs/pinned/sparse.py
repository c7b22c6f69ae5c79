"""Grouped products, sparse tensors and segment reductions."""

import torch

from .inputs import real
from .torch_case import case

# The shapes of both operands, and the groups' ends. One group is empty, and one is over a block.
GROUPS = {
    "rows": ((20, 264), (3, 264, 8), [7, 7, 20]),
    "columns": ((3, 8, 264), (264, 24), [8, 8, 24]),
    "inner": ((8, 304), (304, 16), [24, 24, 304]),
    "batch": ((3, 8, 264), (3, 264, 16), None),
}


def grouped(a, b, ends, dtype):
    offs = ends and torch.tensor(ends, dtype=torch.int32, device=a.device)
    return torch._grouped_mm(a.to(dtype), b.to(dtype), offs)


for form, (left, right, ends) in GROUPS.items():
    for dtype in (torch.float32, torch.bfloat16, torch.float16):
        name = f"grouped_mm/{form}/{str(dtype).removeprefix('torch.')}"
        case(name, grouped, real(*left), real(*right), ends=ends, dtype=dtype)
