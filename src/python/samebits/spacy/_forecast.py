"""Scores the entity recogniser's coming steps ahead, so that a GPU is not waited for at each.

Each of its moves takes one token, so all that is unknown of a later state is where its open entity
starts. A forecast scores the likely starts. A state gets a forecast's scores only if its tokens and
its row are the same, so a wrong guess costs another forecast, and changes no result.
"""

from typing import Any

import numpy as np

from ._scoring import Network
from ._values import HostArray

# A state's slots have the next token, and the first and last of the open entity. With
# extra_state_tokens they have the next token, and the first five of the open entity.
SLOT_COUNTS = 3, 6
NEXT, FIRST = 0, 1
LONGEST_ENTITY = 5  # of those that open after a forecast, in tokens before the next one
MOST_STEPS, MOST_ROWS = 64, 8192  # in a forecast


def _slots(following: HostArray, starts: HostArray, count: int) -> HostArray:
    """Returns tokens [alternatives, rows, count] as spaCy fills them in, for the next tokens [rows]
    and the starts [alternatives, rows] of the open entities, which are negative for none."""
    if count == SLOT_COUNTS[0]:
        entity = [starts, following - 1]
    else:
        entity = [np.where(starts + i < following, starts + i, -1) for i in range(count - 1)]
    filled = [np.where(starts < 0, -1, tokens) for tokens in entity]
    return np.stack([np.broadcast_to(following, starts.shape), *filled], -1)


class Forecaster:
    def __init__(self, network: Network) -> None:
        self.network, self.first_row = network, 0
        self.tokens = np.empty((1, 0, network.slots), np.int32)
        self.scores = np.empty((1, 0, network.moves), np.float32)

    def _forecast(self, states: Any, tokens: HostArray, first_row: int) -> None:
        left = np.array([state.buffer_length() for state in states if not state.is_final()])
        is_running = left.clip(1) > np.arange(MOST_STEPS)[:, None]  # [steps, states]
        steps = max(1, np.count_nonzero(is_running.sum(1).cumsum() <= MOST_ROWS))
        step, state = np.nonzero(is_running[:steps])
        following = tokens[state, NEXT] + step
        new_starts = following - np.arange(1, LONGEST_ENTITY + 1)[:, None]
        starts = np.vstack([tokens[state, FIRST], np.full(len(step), -1), new_starts])
        guesses = _slots(following, starts, self.network.slots)
        guesses[0, : len(tokens)] = tokens
        self.scores = self.network.score_alternatives(guesses, first_row)
        self.tokens, self.first_row = guesses, first_row

    def _look_up(self, tokens: HostArray, first_row: int) -> HostArray | None:
        rows = first_row - self.first_row + np.arange(len(tokens))
        if rows[-1] >= self.tokens.shape[1]:
            return None
        matches = (self.tokens[:, rows] == tokens).all(-1)  # [alternatives, states]
        return self.scores[matches.argmax(0), rows] if matches.any(0).all() else None

    def score(self, states: Any, tokens: HostArray, first_row: int) -> HostArray:
        """Returns what Network.score does."""
        while (scores := self._look_up(tokens, first_row)) is None:
            self._forecast(states, tokens, first_row)
        return scores
