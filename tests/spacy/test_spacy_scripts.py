"""Programs that call nlp.update, without samebits and then with it."""

from unittest.mock import patch

import numpy as np
import pytest
import spacy
from spacy.cli.init_config import init_config
from spacy.training import Example
from thinc.api import Adam, Ops, fix_random_seed, prefer_gpu

import samebits.spacy

TEXTS = ["Once hot, form ping-pong-ball-sized balls of the mixture.", "Serve them in Lisbon"]
NOTES = {"cats": {"a": 1.0, "b": 0.0, "c": 0.0}}
GRAMMAR = {
    "tags": ["VB", "PRP", "IN", "NNP"],
    "pos": ["VERB", "PRON", "ADP", "PROPN"],
    "lemmas": ["serve", "they", "in", "Lisbon"],
    "heads": [0, 0, 0, 2],
    "deps": ["ROOT", "dobj", "prep", "pobj"],
    "entities": [(14, 20, "CITY")],
    "spans": {"sc": [(14, 20, "CITY"), (0, 10, "DEED")]},
}
# So that two texts are enough.
CONFIGS = {"parser": {"min_action_freq": 1}, "trainable_lemmatizer": {"min_tree_freq": 1}}
COMPONENTS = [name for name in samebits.spacy.COMPONENTS if name != "tok2vec"]


def pipeline(component, config=None):
    fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe(component, config=config or CONFIGS.get(component, {}))
    examples = [Example.from_dict(nlp.make_doc(TEXTS[0]), NOTES)]
    examples.append(Example.from_dict(nlp.make_doc(TEXTS[1]), NOTES | GRAMMAR))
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
        patch("samebits.spacy._scoring.HIDDEN_DROPOUT", 0),
    ):
        for _ in range(2):
            nlp.update(examples, sgd=optimizer)
    return [after - start for after, start in zip(weights(nlp), before, strict=True)]


def warmed_up(component):
    nlp, examples = pipeline(component)
    for _ in range(6 if component in ("ner", "parser") else 2):
        nlp.update(examples, sgd=Adam(0.003))
    return nlp, examples


STOCK = {}
for name in COMPONENTS:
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
        assert ours.to_json() | {"cats": 0} == theirs.to_json() | {"cats": 0}
    ours = np.concatenate([x.ravel() for x in two_more_steps(nlp, examples)])
    theirs = np.concatenate([x.ravel() for x in changes])
    assert np.linalg.norm(ours - theirs) < 0.005 * np.linalg.norm(theirs)


def test_a_penalty_on_the_gradient_leaves_no_gradient_behind():
    weights, gradient = np.ones(3, "f"), np.ones(3, "f")
    Adam(0.1, L2=0.5, L2_is_weight_decay=False)((0, "W"), weights, gradient)
    assert not gradient.any() and weights == pytest.approx(0.9)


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
    config = init_config(lang="en", pipeline=COMPONENTS, optimize=goal, silent=True)
    config["paths"]["vectors"] = None
    for name, settings in CONFIGS.items():
        config["components"][name].update(settings)
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    nlp.vocab.set_vector("Lisbon", np.ones(4, "f"))
    examples = [Example.from_dict(nlp.make_doc(TEXTS[1]), NOTES | GRAMMAR)]
    optimizer = nlp.initialize(lambda: examples)
    losses = [nlp.update(examples, sgd=optimizer) for _ in range(6)]
    assert all(losses[-1][name] < losses[0][name] for name in COMPONENTS)


def test_a_request_for_a_gpu_keeps_the_digest():
    before = samebits.spacy.digest(warmed_up("tagger")[0])
    assert prefer_gpu() and spacy.require_gpu()
    assert samebits.spacy.digest(warmed_up("tagger")[0]) == before


def test_equal_scores_keep_their_order():
    nlp, _ = pipeline("spancat_singlelabel", {"allow_overlap": False})
    doc, spans = nlp.make_doc("a " * 99), np.array([(0, end) for end in range(99, 0, -1)])
    scores = np.tile(np.array([0.9, 0, 0], "f"), (len(spans), 1))
    scores[::2] = 0.8, 0, 0
    (kept,) = nlp.pipeline[0][1]._make_span_group_singlelabel(doc, spans, scores, False)
    assert kept.end == 98


def test_what_is_not_covered_is_named():
    mish = {
        "@architectures": "spacy.MishWindowEncoder.v2",
        "width": 64,
        "window_size": 1,
        "depth": 1,
    }
    config = spacy.blank("en").get_factory_meta("textcat").default_config["model"].copy()
    config["tok2vec"] = config["tok2vec"] | {"encode": mish}
    with pytest.raises(
        samebits.NotCoveredError, match=r"the layer 'mish'.* the component 'textcat'"
    ):
        pipeline("textcat", {"model": config})
    nlp = spacy.blank("en")
    nlp.add_pipe("entity_linker")
    with pytest.raises(samebits.NotCoveredError, match="cannot train 'entity_linker'"):
        nlp.update([])
