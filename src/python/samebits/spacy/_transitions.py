"""Runs the network of the parser and the entity recogniser. spaCy keeps the states, and says which
moves are right."""

import ctypes
import gc
import math
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

import numpy as np
from spacy.ml.parser_model import ParserStepModel
from spacy.pipeline.transition_parser import Parser
from thinc.api import set_dropout_rate

import samebits as sb

from .._call import IGNORE_NOTHING, Batch, run
from .._context import CONTEXT
from .._library import function, lib
from .._placement import PLACEMENT
from ..array import DeviceArray, choice
from ..errors import NotCoveredError
from ._dispatch import call
from ._forecast import SLOT_COUNTS, Forecaster
from ._layers import Result, replaces
from ._ops import next_seed
from ._parameters import Layer, add_gradients, parameter
from ._scoring import Network
from ._values import HostArray, concatenate, empty, like, on_device, upload, zeros

# A larger table, as of a large batch in prediction, takes longer to copy than its steps to wait.
LARGEST_COPIED_TABLE = 8 << 20  # elements


class RightMoves(NamedTuple):
    """Stands in for a step's gradient, so that all steps can go backward together."""

    mask: Any
    losses: dict[str, float] | None
    name: str


@replaces("spacy.ml._precomputable_affine")
def _features(model: Layer, tokens: DeviceArray, is_train: bool) -> Result:
    """Returns what each token adds in each of a state's slots. Row 0 is for an empty slot."""
    weight = parameter(model, "W")
    inputs, outputs = weight.shape[-1], math.prod(weight.shape[:-1])
    table = empty(len(tokens) + 1, *weight.shape[:-1])
    run("sb_copy", table[:1], parameter(model, "pad").operand())
    y = table[1:].reshape(len(tokens), outputs)
    run("sb_linear", y, tokens, weight.operand().reshape(outputs, inputs), None)

    def backward(d_table: DeviceArray) -> DeviceArray:
        # As in spaCy, where an empty slot is token -1, the weights take it for the last token.
        x, dy = concatenate([tokens[-1:], tokens]), d_table.reshape(len(d_table), outputs)
        rows = weight.operand().reshape(outputs, inputs)
        dx, d_weight = like(x), like(rows)
        run("sb_linear_backward", dx, d_weight, None, dy, x, rows)
        add_gradients(model, W=d_weight.reshape(weight.shape), pad=d_table[:1])
        return dx[1:]

    return table, backward


def _scorer(network: Network) -> Network | Forecaster:
    """spaCy needs each step's scores for the next step, and waiting for a GPU so often is slow.
    The parser's states cannot be foreseen, so a CPU's device scores them, if there is one."""
    with CONTEXT.lock:
        is_gpu = function("sb_context_schedule")(CONTEXT.handle) == lib.SB_SCHEDULE_GPU
        # A trace of the library's ops must list the same ones on every device.
        if not is_gpu or PLACEMENT.op_traces:
            return network
        if network.slots in SLOT_COUNTS:
            return Forecaster(network)
        if network.table.size > LARGEST_COPIED_TABLE:
            return network
        PLACEMENT.context_for(is_on_device=True)
        context = PLACEMENT.context_for(is_on_device=False)
    return network if context is CONTEXT else network.copy_for(context)


class Steps:
    """Scores the moves of one batch's states, in place of spaCy's ParserStepModel."""

    def __init__(self, model: Layer, docs: Any, is_train: bool) -> None:
        tok2vec, self.lower, self.upper = model.layers
        if not model.attrs["has_upper"] or self.lower.get_dim("nP") < 2:
            raise NotCoveredError("samebits needs use_upper = true, and maxout_pieces of 2 or more")
        tokens, self.tokens_backward = call(tok2vec, docs, is_train)
        table, self.table_backward = call(self.lower, tokens, is_train)
        self.table_shape = _, slots, width, pieces = table.shape
        arrays = [
            table.swapaxes(2, 3).reshape(-1, pieces, width),
            on_device(parameter(self.lower, "b").operand()).T.copy(),
            *(on_device(parameter(self.upper, name).operand()).copy() for name in ("W", "b")),
        ]
        self.network = Network(arrays, slots, next_seed() if is_train else None)
        self.scorer = _scorer(self.network)
        self.unseen_moves = sorted(model.attrs["unseen_classes"])
        self.rows = 0
        self.history: list[tuple[HostArray, HostArray, RightMoves]] = []

    def begin_update(self, states: Any) -> Result:
        tokens = ParserStepModel.get_token_ids(
            SimpleNamespace(state2vec=SimpleNamespace(nF=self.network.slots)), states
        )
        scores = self.scorer.score(states, tokens, self.rows)
        self.rows += len(tokens)
        if self.unseen_moves:
            # NumPy may choose either zero, which neither the best move nor a softmax can tell.
            scores[:, self.unseen_moves] = scores.min()
        return scores, lambda moves: self.history.append((tokens, scores, moves))

    def _score_gradient(self) -> DeviceArray:
        """Returns the softmax over all moves, less the softmax over the right ones."""
        scores = upload(np.concatenate([scores for _, scores, _ in self.history]))
        right = upload(np.concatenate([moves.mask for _, _, moves in self.history]))
        right_scores = choice("sb_where", right, scores, upload(np.array(-np.inf, np.float32)))
        gradient: Any = sb.softmax(scores) - sb.softmax(right_scores)
        _, losses, name = self.history[0][2]
        if losses is not None:
            flat = gradient.reshape(-1)
            losses[name] = losses.get(name, 0.0) + float(sb.dot(flat, flat))
        if self.unseen_moves:
            is_unseen = upload(np.isin(np.arange(self.network.moves), self.unseen_moves))
            run("sb_where", gradient, is_unseen, zeros(), gradient)
        return cast(DeviceArray, gradient)

    def finish_steps(self, golds: Any) -> None:
        if not all(isinstance(moves, RightMoves) for _, _, moves in self.history):
            raise NotCoveredError("samebits does not cover beam search or rehearsal")
        network, d_scores = self.network, self._score_gradient()
        keys = upload(network.keys(np.concatenate([tokens for tokens, _, _ in self.history])))
        d_weight, d_upper_bias = map(like, network.upper)
        d_table, d_bias = like(network.table), like(network.bias)
        d_hidden, d_wide = empty(len(keys), network.width), empty(len(keys), *d_bias.shape)
        with CONTEXT.lock, Batch() as batch:
            hidden, indices = network.hidden(batch, keys)
            network.drop(batch, hidden, 0)
            outputs = d_hidden, d_weight, d_upper_bias
            batch.run("sb_linear_backward", *outputs, d_scores, hidden, network.upper[0])
            network.drop(batch, d_hidden, 0)
            batch.run("sb_maxout_backward", d_wide, d_hidden, indices, 1)
            batch.run("sb_sum", d_bias, d_wide, 0)
            batch.run("sb_gather_add_backward", d_table, d_wide, keys, IGNORE_NOTHING)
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
