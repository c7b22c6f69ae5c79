"""Programs that call nlp.update, without samebits and then with it."""

from unittest.mock import patch

import numpy as np
import pytest
import spacy
from spacy.cli.init_config import init_config
from spacy.training import Example
from thinc.api import Adam, Ops, fix_random_seed

import samebits.spacy

TEXTS = ["Once hot, form ping-pong-ball-sized balls of the mixture.", "Serve them in Lisbon"]
NOTES = {"cats": {"a": 1.0, "b": 0.0, "c": 0.0}}


def pipeline(component, config=None):
    fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe(component, config=config or {})
    examples = [Example.from_dict(nlp.make_doc(TEXTS[0]), NOTES)]
    examples.append(
        Example.from_dict(nlp.make_doc(TEXTS[1]), NOTES | {"entities": [(14, 20, "CITY")]})
    )
    nlp.initialize(lambda: examples)
    return nlp, examples


def weights(nlp):
    nodes = [node for _, component in nlp.pipeline for node in component.model.walk()]
    return [node.get_param(name).copy() for node in nodes for name in node.param_names]


def two_more_steps(nlp, examples):
    """A large epsilon keeps an update in proportion to its gradient."""
    before, optimizer = weights(nlp), Adam(0.01, L2=0.01, eps=1.0, grad_clip=0.5)
    # The entity recogniser always has dropout, which the two sides would draw differently.
    with (
        patch.object(Ops, "get_dropout_mask", lambda ops, shape, drop: np.ones(shape, "f")),
        patch("samebits.spacy._transitions.HIDDEN_DROPOUT", 0),
    ):
        for _ in range(2):
            nlp.update(examples, sgd=optimizer)
    return [after - start for after, start in zip(weights(nlp), before, strict=True)]


def warmed_up(component):
    nlp, examples = pipeline(component)
    for _ in range(6 if component == "ner" else 2):
        nlp.update(examples, sgd=Adam(0.003))
    return nlp, examples


STOCK = {}
for name in ("textcat", "textcat_multilabel", "ner"):
    stock, stock_examples = warmed_up(name)
    saved, docs = stock.to_bytes(), list(stock.pipe(TEXTS))
    STOCK[name] = saved, docs, two_more_steps(stock, stock_examples)
samebits.spacy.enable()


@pytest.mark.parametrize("component", STOCK)
def test_predictions_and_updates_agree_with_stock(component):
    saved, docs, changes = STOCK[component]
    nlp, examples = pipeline(component)
    nlp.from_bytes(saved)
    for ours, theirs in zip(nlp.pipe(TEXTS), docs, strict=True):
        assert ours.cats == pytest.approx(theirs.cats, abs=1e-5)
        assert [(e.start, e.end) for e in ours.ents] == [(e.start, e.end) for e in theirs.ents]
    ours = np.concatenate([x.ravel() for x in two_more_steps(nlp, examples)])
    theirs = np.concatenate([x.ravel() for x in changes])
    assert np.linalg.norm(ours - theirs) < 0.005 * np.linalg.norm(theirs)


def test_five_seeded_runs_in_one_process_give_one_result():
    outcomes = set()
    for _ in range(5):
        nlp, examples = pipeline("textcat")
        optimizer = nlp.create_optimizer()
        for _ in range(30):
            nlp.update(examples[:1], sgd=optimizer, drop=0.1)
        outcomes.add((samebits.spacy.digest(nlp), *nlp(TEXTS[0]).cats.values()))
    assert len(outcomes) == 1 and outcomes.pop()[1] > 0.9


@pytest.mark.parametrize("goal", ["efficiency", "accuracy"])
def test_the_configs_that_spacy_writes_train(goal):
    config = init_config(lang="en", pipeline=["ner", "textcat"], optimize=goal, silent=True)
    config["paths"]["vectors"] = None
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    nlp.vocab.set_vector("Lisbon", np.ones(4, "f"))
    notes = NOTES | {"entities": [(14, 20, "CITY")]}
    examples = [Example.from_dict(nlp.make_doc(TEXTS[1]), notes)]
    optimizer = nlp.initialize(lambda: examples)
    losses = [nlp.update(examples, sgd=optimizer) for _ in range(6)]
    assert all(losses[-1][name] < losses[0][name] for name in ("ner", "textcat"))


def test_what_is_not_covered_is_named(monkeypatch):
    mish = {
        "@architectures": "spacy.MishWindowEncoder.v2",
        "width": 64,
        "window_size": 1,
        "depth": 1,
    }
    config = spacy.blank("en").get_factory_meta("textcat").default_config["model"].copy()
    config["tok2vec"] = config["tok2vec"] | {"encode": mish}
    with pytest.raises(samebits.NotCoveredError, match="the layer 'mish'"):
        pipeline("textcat", {"model": config})
    nlp = spacy.blank("en")
    nlp.add_pipe("tagger")
    with pytest.raises(samebits.NotCoveredError, match="cannot train 'tagger'"):
        nlp.update([])
    monkeypatch.setattr(spacy, "__version__", "4.0.0")
    with pytest.raises(samebits.NotCoveredError, match=r"this is 4\.0\.0"):
        samebits.spacy.enable.__wrapped__()
