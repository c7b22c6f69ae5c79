"""Convolution, pooling and batch norm in PyTorch. A case's option picks a row of these tables."""

import torch.nn.functional as F
from exported import layer

CONVOLUTIONS = [
    dict(padding=1),
    dict(stride=(2, 3), padding=(1, 0), groups=2),
    dict(stride=(2, 1), padding=(3, 1), dilation=(3, 2)),
    dict(stride=2, groups=3),
    dict(),
    dict(stride=4, padding=2, dilation=2, groups=2),
    dict(padding=1, groups=19),
    dict(stride=2, padding=(1, 0), dilation=(1, 2), groups=5),
    dict(stride=2, padding=3),
]
# None is adaptive.
POOLS = [(2,), ((3, 2), (2, 1), 1), (3, (1, 4), 1), (4, 3, 2), None, None]
POOLS += [((3, 2), 3, (1, 0)), (3, 3, 1)]


def convolution(c):
    function = F.conv2d if c.x.dim() == 4 else F.conv1d
    return function(c.x, c.weight, c.bias, **CONVOLUTIONS[c.option])


def pool(c, kind, **settings):
    name = f"{kind}_pool{c.x.dim() - 2}d"
    if POOLS[c.option]:
        return getattr(F, name)(c.x, *POOLS[c.option], **settings)
    return getattr(F, f"adaptive_{name}")(c.x, c.dy.shape[2:], **settings)


def max_pool(c):
    y, places = pool(c, "max", return_indices=True)
    return c.through({"y": (y, c.dy)}, dx=c.x) | {"places": places}


def average_pool(c):
    return pool(c, "avg", **({"count_include_pad": False} if c.option in (2, 6) else {}))


def batch_norm(c):
    training = not c.option & 1
    mean, variance = (x if x is None else x.detach().clone() for x in (c.mean, c.variance))
    results = layer(lambda c: F.batch_norm(c.x, mean, variance, c.weight, c.bias, training))(c)
    return results | ({"mean": mean, "variance": variance} if c.option == 0 else {})


DEFINITIONS = {
    "convolution": layer(convolution),
    "max_pool": max_pool,
    "average_pool": layer(average_pool),
    "batch_norm": batch_norm,
}
