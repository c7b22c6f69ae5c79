"""Reads and writes of places that repeat, and resampling, whose gradients are such writes."""

import torch
import torch.nn.functional as F

from .inputs import constant, flags, integers, real
from .torch_case import case

TABLE, ROWS, PLACES = real(7, 19), real(90, 19), integers(7, 90)
GRID = integers(7, 90, 19)


def put(x, rows, columns, values, accumulate):
    return x.index_put((rows, columns), values, accumulate)


def assign(x, places, values):
    y = x.clone()
    y[places] = values
    return y


for name, accumulate in {"last-wins": False, "accumulate": True}.items():
    # Where a later value overwrites an earlier one, PyTorch's gradient of the earlier is wrong.
    kind = (lambda value: value) if accumulate else constant
    operands = TABLE, integers(7, 300), integers(3, 300)
    case(f"index_put/{name}", put, *operands, kind(real(300)), accumulate=accumulate)
    case(f"index_put/{name}/broadcast", put, *operands, kind(real()), accumulate=accumulate)
    for op in ("_index_put_impl_", "_unsafe_index_put"):
        case(
            f"{op}/{name}",
            lambda x, i, v, op=op, a=accumulate: getattr(torch.ops.aten, op)(x.clone(), [i], v, a),
            TABLE,
            PLACES,
            kind(ROWS),
        )
case("assign/rows", assign, TABLE, PLACES, constant(ROWS))
case("assign/mask", assign, TABLE, flags(7, 19), real())
case("assign/number", assign, TABLE, integers(7, 3), values=0.3)
case("index_copy", lambda x, i, v: x.index_copy(0, i, v), TABLE, PLACES, constant(ROWS))
case(
    "index_copy/in-place",
    lambda x, i, v: x.clone().index_copy_(0, i, v),
    TABLE,
    PLACES,
    constant(ROWS),
)
case("index_add", lambda x, i, v: x.index_add(0, i, v), TABLE, PLACES, ROWS)
case("index_add/alpha", lambda x, i, v: x.index_add(0, i, v, alpha=0.3), TABLE, PLACES, ROWS)
case(
    "index_add/in-place",
    lambda x, i, v: x.clone().index_add_(1, i, v.t()),
    ROWS,
    PLACES,
    real(90, 90),
)
case("scatter", lambda x, i, v: x.scatter(0, i, v), TABLE, GRID, constant(ROWS))
case("scatter/in-place", lambda x, i, v: x.clone().scatter_(0, i, v), TABLE, GRID, constant(ROWS))
case("scatter/number", lambda x, i: x.scatter(1, i, 0.3), TABLE, integers(19, 7, 5))
case("scatter/add", lambda x, i: x.scatter(0, i, 0.3, reduce="add"), constant(TABLE), GRID)
case("scatter_add", lambda x, i, v: x.scatter_add(0, i, v), TABLE, GRID, ROWS)
case(
    "scatter_add/larger-source",
    lambda x, i, v: x.clone().scatter_add_(1, i, v),
    TABLE,
    integers(4, 5, 17),
    constant(ROWS),
)

case("index", lambda x, i: x[i], TABLE, PLACES)
case("index/negative", lambda x, i: x[:, i - 7], TABLE, PLACES)
case("index_select", lambda x, i: x.index_select(1, i), TABLE, PLACES)
case("gather", lambda x, i: x.gather(0, i), TABLE, GRID)
case("nonzero", torch.nonzero, flags(7, 5, 19))
case("masked_select", torch.masked_select, TABLE, flags(7, 19))
case("expand", lambda x: x.expand(37, 7, 19), TABLE)
case("repeat", lambda x: x.repeat(5, 7), TABLE)
case("repeat_interleave", lambda x: x.repeat_interleave(9, 0), TABLE)
case("where", torch.where, flags(90, 19), ROWS, real(19))
case("unfold", lambda x: x.unfold(0, 9, 2), ROWS)
case("embedding", F.embedding, integers(7, 9, 37), TABLE)
case("embedding/padding", F.embedding, integers(7, 9, 37), TABLE, padding_idx=2)
case(
    "embedding/float64",
    lambda i, x: F.embedding(i, x.double(), 2, scale_grad_by_freq=True),
    PLACES,
    TABLE,
)


def bags(places, table, factors=None, **options):
    offsets = torch.tensor([0, 31, 31, 40, 90])
    return F.embedding_bag(places, table, offsets, per_sample_weights=factors, **options)


for mode in ("sum", "mean"):
    case(f"embedding_bag/{mode}", bags, PLACES, TABLE, mode=mode)
    case(f"embedding_bag/{mode}/padding", bags, PLACES, TABLE, mode=mode, padding_idx=2)
    case(f"embedding_bag/{mode}/end", bags, PLACES, TABLE, mode=mode, include_last_offset=True)
    case(f"embedding_bag/{mode}/rows", F.embedding_bag, GRID, TABLE, mode=mode)
case("embedding_bag/factors", bags, PLACES, TABLE, real(90), mode="sum")
case(
    "embedding_bag/forward-only",
    lambda x, i: torch.ops.aten._embedding_bag_forward_only(x, i, i.new_tensor([0, 31, 40]))[0],
    constant(TABLE),
    PLACES,
)

case("im2col", F.unfold, real(2, 3, 9, 11), kernel_size=3, padding=1)
case("col2im", F.fold, real(2, 27, 99), output_size=(9, 11), kernel_size=3, padding=1)
case(
    "col2im/steps",
    F.fold,
    real(2, 27, 15),
    output_size=(9, 9),
    kernel_size=3,
    stride=(2, 1),
    dilation=2,
)

for axes, image, smooth_modes in [
    (1, real(2, 3, 19), ["linear"]),
    (2, real(2, 3, 7, 9), ["bilinear", "bicubic"]),
    (3, real(1, 2, 5, 6, 7), ["trilinear"]),
]:
    for mode in ("reflect", "replicate", "circular"):
        case(f"pad/{mode}/{axes}d", F.pad, image, pad=(4, 3) * axes, mode=mode)
    for mode in ("nearest", "nearest-exact", *smooth_modes):
        name = f"interpolate/{mode}/{axes}d"
        case(f"{name}/size", F.interpolate, image, size=(47, 5, 11)[:axes], mode=mode)
        case(f"{name}/factor", F.interpolate, image, scale_factor=2.3, mode=mode)
        if mode in smooth_modes:
            case(f"{name}/corners", F.interpolate, image, size=13, mode=mode, align_corners=True)
case("interpolate/area", F.interpolate, real(2, 3, 19, 17), size=(5, 7), mode="area")
