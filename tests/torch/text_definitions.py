"""The layers of text models in Thinc."""

import numpy as np
import torch
from thinc.api import HashEmbed, NumpyOps, ParametricAttention, Ragged, SparseLinear_v2

OPS = NumpyOps()


def host(x, dtype=np.float32):
    return np.ascontiguousarray(x.detach().numpy().astype(dtype))


def results(**arrays):
    return {name: torch.tensor(np.array(x)) for name, x in arrays.items() if x is not None}


def some_rows(c):
    """Thinc's maximum, mean and softmax need a row in each segment."""
    lengths = host(c.lengths, np.int32)
    return lengths[lengths > 0], lengths > 0


def pooling(kind):
    def define(c):
        lengths, kept = some_rows(c)
        x, dy = host(c.x), host(c.dy)
        y, places = np.zeros_like(dy), np.full(dy.shape, -1)
        if kind == "max":
            y[kept], which = OPS.reduce_max(x, lengths)
            places[kept] = which
            return results(y=y, places=places, dx=OPS.backprop_reduce_max(dy[kept], which, lengths))
        y[kept] = getattr(OPS, f"reduce_{kind}")(x, lengths)
        return results(y=y, dx=getattr(OPS, f"backprop_reduce_{kind}")(dy[kept], lengths))

    return define


def segment_softmax(c):
    """Thinc clips the inputs to 20 in place of taking off their maximum, so this is PyTorch's."""
    y = torch.cat([part.softmax(0) for part in c.x.split(c.lengths.long().tolist())])
    return c.through({"y": (y, c.dy)}, dx=c.x)


def seq2col(c):
    lengths = host(c.lengths, np.int32)
    return results(
        y=OPS.seq2col(host(c.x), c.option, lengths=lengths),
        dx=OPS.backprop_seq2col(host(c.dy), c.option, lengths=lengths),
    )


def parametric_attention(c):
    lengths, _ = some_rows(c)
    model = ParametricAttention(c.x.shape[1]).initialize()
    model.set_param("Q", host(c.query))
    y, backprop = model(Ragged(host(c.x), lengths), is_train=True)
    dx = backprop(Ragged(host(c.dy), lengths))
    return results(y=y.data, dx=dx.data, d_query=model.get_grad("Q"))


def gather_add(c):
    table, indices = host(c.table), host(c.indices, np.uint32)
    d_table = np.zeros_like(table)
    OPS.scatter_add(d_table, indices.ravel(), host(c.dy).repeat(indices.shape[1], axis=0))
    return results(rows=OPS.gather_add(table, indices), d_table=d_table)


def ids_of(c):
    return host(c.ids, np.int32).view(np.uint64).ravel()


def hash_embed(c):
    model = HashEmbed(c.table.shape[1], c.table.shape[0], seed=c.option).initialize()
    model.set_param("E", host(c.table))
    y, backprop = model(ids_of(c), is_train=True)
    backprop(host(c.dy))
    return results(y=y, d_table=model.get_grad("E"))


def sparse_linear(c):
    buckets, classes = c.table.shape
    model = SparseLinear_v2(classes, buckets).initialize()
    model.set_param("W", host(c.table.T).ravel())
    if c.bias is not None:
        model.set_param("b", host(c.bias))
    values = np.ones(len(c.ids), np.float32) if c.values is None else host(c.values)
    y, backprop = model((ids_of(c), values, host(c.lengths, np.int32)), is_train=True)
    backprop(host(c.dy))
    d_bias = None if c.bias is None else model.get_grad("b")
    return results(y=y, d_table=model.get_grad("W").reshape(classes, buckets).T, d_bias=d_bias)


DEFINITIONS = {f"segment_{kind}": pooling(kind) for kind in ("sum", "mean", "max")} | {
    define.__name__: define
    for define in (
        segment_softmax,
        seq2col,
        parametric_attention,
        gather_add,
        hash_embed,
        sparse_linear,
    )
}
