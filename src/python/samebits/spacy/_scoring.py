"""Scores the moves of a transition system's states, from the tokens in their slots."""

from typing import Any

import numpy as np

from .._call import IGNORE_NOTHING, Batch, Out, random_source
from .._context import CONTEXT, Context
from ..array import Array, DeviceArray
from ._values import HostArray, concatenate, empty, upload

# spaCy uses this rate, whatever the config says.
HIDDEN_DROPOUT = 0.1


class Network:
    """Holds one batch's table [(tokens + 1) * slots, pieces, width], the bias [pieces, width], and
    the weight and bias of the last layer.

    The states of all steps count as consecutive rows, and a row's number decides its dropout mask.
    In any context but the program's, the arrays are NumPy's.
    """

    def __init__(
        self, arrays: list[Any], slots: int, seed: int | None, context: Context = CONTEXT
    ) -> None:
        self.table, self.bias, *self.upper = arrays
        self.slots, self.seed, self.context = slots, seed, context
        self.pieces, self.width = self.bias.shape
        self.moves = len(self.upper[1])
        self._buffers: tuple[Array, Array, Array] | None = None

    def copy_for(self, context: Context) -> "Network":
        arrays = [self.table, self.bias, *self.upper]
        joined = concatenate([x.reshape(-1) for x in arrays]).numpy()
        parts = np.split(joined, np.cumsum([x.size for x in arrays[:-1]]))
        copies = [part.reshape(x.shape) for part, x in zip(parts, arrays, strict=True)]
        return Network(copies, self.slots, self.seed, context)

    def keys(self, tokens: HostArray) -> HostArray:
        """Returns the table's rows for tokens [..., slots], among which -1 is an empty slot."""
        keys: HostArray = (tokens.clip(-1) + 1) * self.slots + np.arange(self.slots)
        return keys.astype(np.int32)

    def hidden(self, batch: Batch, keys: Array) -> tuple[Array, Array]:
        """Returns the hidden layer before dropout and its pieces' indices, until the next call."""
        if self._buffers is None or len(self._buffers[0]) != len(keys):
            allocate: Any = DeviceArray.empty if self.context is CONTEXT else np.empty
            self._buffers = (
                allocate((len(keys), self.pieces, self.width), np.float32),
                allocate((len(keys), self.width), np.float32),
                allocate((len(keys), self.width), np.int32),
            )
        wide, hidden, indices = self._buffers
        batch.run("sb_gather_add", Out(wide), self.table, keys, IGNORE_NOTHING)
        batch.run("sb_add", Out(wide), wide, self.bias)
        batch.run("sb_maxout", Out(hidden), Out(indices), wide, 1)
        return hidden, indices

    def drop(self, batch: Batch, x: Array, first_row: int) -> None:
        if self.seed is not None:
            source = random_source(self.seed, 0, first_row * self.width)
            batch.run("sb_dropout", Out(x), x, HIDDEN_DROPOUT, source)

    def score(self, states: Any, tokens: HostArray, first_row: int) -> HostArray:
        """Returns one step's scores [states, moves]."""
        scores = np.empty((len(tokens), self.moves), np.float32)
        with CONTEXT.lock, Batch(self.context) as batch:
            hidden, _ = self.hidden(batch, self.keys(tokens))
            self.drop(batch, hidden, first_row)
            batch.run("sb_linear", Out(scores), hidden, *self.upper)
        return scores

    def score_alternatives(self, tokens: HostArray, first_row: int) -> HostArray:
        """Returns scores [alternatives, rows, moves], for tokens [alternatives, rows, slots]."""
        alternatives, rows, _ = tokens.shape
        keys = upload(self.keys(tokens).reshape(-1, self.slots))
        scores = empty(len(keys), self.moves)
        with CONTEXT.lock, Batch() as batch:
            hidden, _ = self.hidden(batch, keys)
            for start in range(0, len(keys), rows):
                self.drop(batch, hidden[start : start + rows], first_row)
            batch.run("sb_linear", scores, hidden, *self.upper)
        return scores.numpy().reshape(alternatives, rows, self.moves)
