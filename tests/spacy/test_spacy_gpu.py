"""What an update asks of a GPU, and the ways in which a transition system avoids waiting for it."""

import json

import numpy as np
import pytest
import spacy
from processes import ROOT, printed
from spacy.training import Example
from thinc.api import fix_random_seed

import samebits.spacy
from samebits._context import Context
from samebits._devices import open_device
from samebits._library import lib
from samebits.spacy import _forecast, _transitions
from samebits.spacy._scoring import Network

samebits.spacy.enable()
# These are the most waits and megabytes of an update.
LIMITS = {
    "morphologizer": (3, 0.2),
    "ner": (5, 1),
    "parser": (3, 5),
    "spancat": (3, 0.5),
    "textcat": (3, 0.2),
    "tagger+parser+ner": (16, 16),
}


def test_an_update_seldom_waits_and_moves_little(on_emulated_gpu):
    idle = on_emulated_gpu | {"EMULATED_GPU_IDLE": "1", "SAMEBITS_DEVICE": "idle"}
    rows = list(map(json.loads, printed(ROOT / "bench" / "spacy_updates.py", *LIMITS, **idle)))
    assert [row["pipeline"] for row in rows] == list(LIMITS)
    for row, (waits, megabytes) in zip(rows, LIMITS.values(), strict=True):
        assert row["waits"] <= waits and row["megabytes"] <= megabytes, row


def scores_of_training(monkeypatch, scorer, component, **settings):
    """Returns the scores of all steps, in updates on texts with a short and a long entity."""
    history = []

    class Recorder:
        def __init__(self, network):
            self.inner = scorer(network)

        def score(self, *arguments):
            history.append(self.inner.score(*arguments))
            return history[-1].copy()

    monkeypatch.setattr(_transitions, "_scorer", Recorder)
    fix_random_seed(0)
    nlp = spacy.blank("en")
    model = nlp.get_factory_meta(component).default_config["model"] | settings
    nlp.add_pipe(
        component,
        config={"model": model, "min_action_freq": 1}
        if component == "parser"
        else {"model": model},
    )
    examples = []
    for words, last in ("a b c d e f g h i j k l m n", 21), ("o p q", 3), ("r s t u v w x", 5):
        count = len(words.split())
        notes = {"entities": [(2, last, "A")], "heads": [0] * count}
        notes["deps"] = ["ROOT"] + ["dep"] * (count - 1)
        examples.append(Example.from_dict(nlp.make_doc(words), notes))
    optimizer = nlp.initialize(lambda: examples)
    for _ in range(4):
        nlp.update(examples, sgd=optimizer)
    list(nlp.pipe(example.text for example in examples))
    assert np.ptp(history[-1]) > 0
    return [scores.tobytes() for scores in history]


@pytest.mark.parametrize("extra_state_tokens", [False, True])
def test_a_forecast_has_the_scores_of_single_steps(monkeypatch, extra_state_tokens):
    def run(scorer):
        return scores_of_training(monkeypatch, scorer, "ner", extra_state_tokens=extra_state_tokens)

    expected, forecasts, original = run(lambda network: network), [], Network.score_alternatives
    monkeypatch.setattr(
        Network, "score_alternatives", lambda *a: forecasts.append(a) or original(*a)
    )
    assert run(_forecast.Forecaster) == expected
    # There are five batches, and the long entity makes some forecasts miss.
    assert 5 < len(forecasts) <= len(expected) / 5
    monkeypatch.setattr(_forecast, "MOST_ROWS", 7)
    assert run(_forecast.Forecaster) == expected


def test_a_second_context_gives_the_parser_the_same_scores(monkeypatch):
    context = Context(open_device(None))
    expected = scores_of_training(monkeypatch, lambda network: network, "parser")
    assert scores_of_training(monkeypatch, lambda n: n.copy_for(context), "parser") == expected


def test_a_trace_of_the_librarys_ops_does_not_depend_on_the_schedule(monkeypatch, tmp_path):
    with monkeypatch.context() as patches:
        patches.setattr(_transitions, "function", lambda name: lambda handle: lib.SB_SCHEDULE_GPU)
        network = Network([np.zeros((3, 2, 4), "f"), np.zeros((2, 4), "f"), [], [0]], 3, None)
        assert isinstance(_transitions._scorer(network), _forecast.Forecaster)
        with samebits.Trace(tmp_path / "trace", ops=True):
            assert _transitions._scorer(network) is network
