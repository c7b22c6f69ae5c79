"""Runs the network of the parser and the entity recogniser. spaCy keeps the states, and says which
moves are right."""

import ctypes
import gc
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from spacy.ml.parser_model import ParserStepModel
from spacy.pipeline.transition_parser import Parser
from thinc.api import set_dropout_rate

import samebits as sb

from .._call import IGNORE_NOTHING, Batch, Out, random_source, run
from .._context import CONTEXT
from ..array import DeviceArray
from ..errors import NotCoveredError
from ._layers import (
    HostArray,
    Layer,
    Result,
    add_gradients,
    empty,
    like,
    next_seed,
    parameter,
    replaces,
)

# spaCy uses this rate, whatever the config says.
HIDDEN_DROPOUT = 0.1


class RightMoves(NamedTuple):
    """Stands in for a step's gradient, so that all steps can go backward together."""

    mask: Any
    losses: dict[str, float] | None
    name: str


@replaces("spacy.ml._precomputable_affine")
def _features(model: Layer, tokens: HostArray, is_train: bool) -> Result:
    """Returns what each token adds in each of a state's slots. Row 0 is for an empty slot."""
    weight = parameter(model, "W")
    rows = weight.reshape(-1, weight.shape[-1])
    table = empty(len(tokens) + 1, *weight.shape[:-1])
    table[0] = parameter(model, "pad")[0]
    run("sb_linear", Out(table[1:].reshape(len(tokens), len(rows))), tokens, rows, None)

    def backward(d_table: HostArray) -> HostArray:
        # As in spaCy, where an empty slot is token -1, the weights take it for the last token.
        x, dy = np.concatenate([tokens[-1:], tokens]), d_table.reshape(len(table), len(rows))
        dx, d_weight = like(x), like(rows)
        run("sb_linear_backward", Out(dx), Out(d_weight), None, dy, x, rows)
        add_gradients(model, W=d_weight.reshape(weight.shape), pad=d_table[:1])
        return dx[1:]

    return table, backward


class Steps:
    """Scores the moves of one batch's states, in place of spaCy's ParserStepModel."""

    def __init__(self, model: Layer, docs: Any, is_train: bool) -> None:
        tok2vec, self.lower, self.upper = model.layers
        if not model.attrs["has_upper"] or self.lower.get_dim("nP") < 2:
            raise NotCoveredError("samebits needs use_upper = true, and maxout_pieces of 2 or more")
        tokens, self.tokens_backward = tok2vec(docs, is_train)
        table, self.table_backward = self.lower(tokens, is_train)
        self.table_shape = _, self.slots, self.width, self.pieces = table.shape
        self.table = sb.to_device(table.swapaxes(2, 3)).reshape(-1, self.pieces, self.width)
        self.bias = sb.to_device(parameter(self.lower, "b").T)
        self.weights = [sb.to_device(parameter(self.upper, name)) for name in ("W", "b")]
        self.unseen_moves = sorted(model.attrs["unseen_classes"])
        self.seed = next_seed() if is_train else None
        self.rows = 0
        self.buffers: tuple[DeviceArray, DeviceArray, DeviceArray] | None = None  # of the last step
        self.history: list[tuple[Any, Any, RightMoves]] = []

    def _hidden(
        self, batch: Batch, keys: HostArray, first_row: int
    ) -> tuple[DeviceArray, DeviceArray]:
        if self.buffers is None or len(self.buffers[0]) != len(keys):
            self.buffers = (
                DeviceArray.empty((len(keys), self.pieces, self.width)),
                DeviceArray.empty((len(keys), self.width)),
                DeviceArray.empty((len(keys), self.width), np.int32),
            )
        wide, hidden, indices = self.buffers
        batch.run("sb_gather_add", wide, self.table, keys, IGNORE_NOTHING)
        batch.run("sb_add", wide, wide, self.bias)
        batch.run("sb_maxout", hidden, indices, wide, 1)
        self._drop(batch, hidden, first_row)
        return hidden, indices

    def _drop(self, batch: Batch, x: DeviceArray, first_row: int) -> None:
        if self.seed is not None:
            source = random_source(self.seed, 0, first_row * self.width)
            batch.run("sb_dropout", x, x, HIDDEN_DROPOUT, source)

    def begin_update(self, states: Any) -> Result:
        tokens = ParserStepModel.get_token_ids(
            SimpleNamespace(state2vec=SimpleNamespace(nF=self.slots)), states
        )
        keys = (tokens.clip(-1) + 1) * self.slots + np.arange(self.slots, dtype=np.int32)
        scores = empty(len(keys), *self.weights[1].shape)
        with CONTEXT.lock, Batch() as batch:
            hidden, _ = self._hidden(batch, keys, self.rows)
            batch.run("sb_linear", Out(scores), hidden, *self.weights)
        self.rows += len(keys)
        if self.unseen_moves:
            scores[:, self.unseen_moves] = sb.min(scores)
        return scores, lambda moves: self.history.append((keys, scores, moves))

    def _score_gradient(self) -> HostArray:
        """Returns the softmax over all moves, less the softmax over the right ones."""
        scores = np.concatenate([scores for _, scores, _ in self.history])
        right = np.concatenate([moves.mask for _, _, moves in self.history])
        gradient = np.asarray(
            sb.subtract(sb.softmax(scores), sb.softmax(np.where(right, scores, -np.inf)))
        )
        _, losses, name = self.history[0][2]
        if losses is not None:
            losses[name] = losses.get(name, 0.0) + float(sb.dot(gradient.ravel(), gradient.ravel()))
        gradient[:, self.unseen_moves] = 0
        return gradient

    def finish_steps(self, golds: Any) -> None:
        if not all(isinstance(moves, RightMoves) for _, _, moves in self.history):
            raise NotCoveredError("samebits does not cover beam search or rehearsal")
        keys = np.concatenate([keys for keys, _, _ in self.history])
        d_scores = self._score_gradient()
        d_weight, d_upper_bias = map(like, self.weights)
        d_table, d_bias = like(self.table), like(self.bias)
        with CONTEXT.lock, Batch() as batch:
            hidden, indices = self._hidden(batch, keys, 0)
            d_hidden = DeviceArray.empty(hidden.shape)
            d_wide = DeviceArray.empty((len(keys), self.pieces, self.width))
            outputs = d_hidden, Out(d_weight), Out(d_upper_bias)
            batch.run("sb_linear_backward", *outputs, d_scores, hidden, self.weights[0])
            self._drop(batch, d_hidden, 0)
            batch.run("sb_maxout_backward", d_wide, d_hidden, indices, 1)
            batch.run("sb_sum", Out(d_bias), d_wide, 0)
            batch.run("sb_gather_add_backward", Out(d_table), d_wide, keys, IGNORE_NOTHING)
        add_gradients(self.upper, W=d_weight, b=d_upper_bias)
        add_gradients(self.lower, b=d_bias.T)
        self.tokens_backward(self.table_backward(d_table.swapaxes(1, 2).reshape(self.table_shape)))

    def clear_memory(self) -> None:
        self.history.clear()


@replaces("spacy.ml.tb_framework")
def _start_steps(model: Layer, docs: Any, is_train: bool) -> Result:
    steps = Steps(model, docs, is_train)
    return steps, steps.finish_steps


def _greedy_parse(parser: Any, docs: Any, drop: float = 0.0) -> Any:
    parser._ensure_labels_are_added(docs)
    set_dropout_rate(parser.model, drop)
    batch, steps = parser.moves.init_batch(docs), parser.model.predict(docs)
    states = [state for state in batch if not state.is_final()]
    while states:
        states = parser.transition_states(states, steps.begin_update(states)[0])
    return batch


def _refuse_beams(*args: Any, **kwargs: Any) -> None:
    raise NotCoveredError("samebits does not cover beam search")


def install() -> None:
    original_loss = Parser.get_batch_loss

    def right_moves(
        parser: Any, states: Any, golds: Any, scores: HostArray, losses: Any
    ) -> RightMoves:
        # At equal scores spaCy's gradient is above zero for exactly the wrong moves.
        gradient = original_loss(parser, states, golds, np.zeros_like(scores), None)
        return RightMoves(gradient <= 0, losses, parser.name)

    # Parser is a compiled class, whose attributes can be set only through its dictionary.
    methods = gc.get_referents(vars(Parser))[0]
    methods.update(
        get_batch_loss=right_moves,
        greedy_parse=_greedy_parse,
        beam_parse=_refuse_beams,
        update_beam=_refuse_beams,
    )
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(Parser))
