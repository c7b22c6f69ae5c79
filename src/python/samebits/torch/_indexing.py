"""Writes to places that may repeat. Sums go in source order, and else the last one wins."""

from typing import Any

import numpy as np
import torch

import samebits as sb

from .._call import Out, run
from ..array import indices as as_indices
from ._dispatch import Unsupported, fresh, handles, host, tensor


def _positions(x: Any) -> Any:
    return torch.arange(x.numel()).view(x.shape)


def _put(x: Any, positions: Any, values: Any, accumulate: bool) -> Any:
    result = host(x).copy()
    terms = np.broadcast_to(
        host(values), (1,) * (host(values).ndim - positions.dim()) + positions.shape
    )
    if accumulate:
        sb.scatter_add(result.reshape(-1), positions.numpy().ravel(), terms.ravel())
    else:
        result.reshape(-1)[positions.numpy().ravel()] = terms.ravel()
    return tensor(result)


@handles("index_put", "_index_put_impl")
def _index_put(
    x: Any, indices: Any, values: Any, accumulate: bool = False, unsafe: bool = False
) -> Any:
    return _put(x, torch.ops.aten.index(_positions(x), indices), values, accumulate)


@handles("index_add")
def _index_add(x: Any, dim: int, index: Any, source: Any, *, alpha: float = 1) -> Any:
    result = host(x).copy()
    rows = host(source) if alpha == 1 else sb.multiply(host(source), host(alpha))
    sb.scatter_add(
        np.moveaxis(result, dim, 0), index.numpy(), np.moveaxis(np.asarray(rows), dim, 0)
    )
    return tensor(result)


@handles("scatter")
def _scatter(x: Any, dim: int, index: Any, source: Any, *, reduce: str | None = None) -> Any:
    if reduce not in (None, "add"):
        raise Unsupported(f"with reduce={reduce}")
    if torch.is_tensor(source):
        source = source[tuple(slice(n) for n in index.shape)]
    return _put(x, _positions(x).gather(dim, index), source, reduce == "add")


@handles("scatter_add")
def _scatter_add(x: Any, dim: int, index: Any, source: Any) -> Any:
    return _scatter(x, dim, index, source, reduce="add")


@handles("embedding_dense_backward")
def _embedding_backward(dy: Any, indices: Any, rows: int, padding: int, by_frequency: bool) -> Any:
    if by_frequency:
        raise Unsupported("with scale_grad_by_freq")
    d_table = fresh(rows, dy.shape[-1])
    run("sb_embedding_backward", Out(d_table), host(dy), as_indices(indices.numpy()), padding)
    return tensor(d_table)
