"""Weights, gradients and the optimiser's state stay on the device, and a program cannot tell."""

import copy
import gc
import os
import pickle
import weakref

import numpy as np
import pytest
import spacy
from spacy.cli.init_config import init_config
from spacy.pipeline import Tok2Vec
from spacy.training import Example
from thinc.api import SGD, Adam, Linear, Model, chain, fix_random_seed, residual

import samebits.spacy
from samebits.spacy._parameters import parameter

samebits.spacy.enable()
# All sums of these are exact, so NumPy gives the expected values.
X, START = np.array([[1, 2], [3, -1]], "f"), np.array([[1, 0], [2, -1]], "f")
ONES, RATE = np.ones((2, 2), "f"), 0.5
GRADIENT = ONES.T @ X


def descent(**options):
    return SGD(RATE, **{"L2": 0.0, "grad_clip": 0.0} | options)


def layer_with(weights):
    layer = Linear(2, 2).initialize()
    layer.set_param("W", weights)
    return layer


def step(model, optimizer):
    model.begin_update(X)[1](ONES)
    model.finish_update(optimizer)


def weights_after(steps):
    return START - steps * RATE * GRADIENT


def weights_in_use(layer):
    """Returns the weights with which the layer computes, without asking it for them."""
    return (layer.predict(np.eye(2, dtype="f")) - layer.predict(0 * ONES)).T


def is_on_device(layer):
    return isinstance(parameter(layer, "W").operand(), samebits.DeviceArray)


@pytest.fixture
def trained():
    layer = layer_with(START.copy())
    step(layer, descent())
    assert is_on_device(layer)
    return layer


def test_an_edit_in_place_takes_effect(trained):
    trained.get_param("W")[0, 0] += 8
    step(trained, descent())
    assert is_on_device(trained)
    assert (weights_in_use(trained) == weights_after(2) + np.diag([8, 0])).all()


@pytest.mark.parametrize(
    ("hold", "read"),
    [
        (lambda w: w, lambda w: w),
        (lambda w: w.T[::-1], lambda view: view[::-1].T),
        (memoryview, np.asarray),
        (weakref.ref, lambda reference: reference()),
    ],
)
def test_weights_that_the_program_keeps_follow_the_training_and_lead_it(trained, hold, read):
    held = hold(trained.get_param("W"))
    step(trained, descent())
    assert (read(held) == weights_after(2)).all()
    read(held)[...] = START
    assert (weights_in_use(trained) == START).all()
    del held
    step(trained, descent())
    assert is_on_device(trained) and (trained.get_param("W") == weights_after(1)).all()


def test_weights_in_a_buffer_of_the_program_stay_there():
    flat, raw = np.tile(START, (2, 1)), bytearray(START.tobytes())
    for layer in layer_with(flat[2:]), layer_with(np.frombuffer(raw, "f").reshape(2, 2)):
        step(layer, descent())
    assert (flat[2:] == weights_after(1)).all() and raw == weights_after(1).tobytes()


def test_tied_weights_stay_tied(trained):
    other = layer_with(trained.get_param("W"))
    step(other, descent())
    step(trained, descent())
    assert (weights_in_use(other) == weights_after(3)).all()
    assert (weights_in_use(trained) == weights_after(3)).all()


def test_a_backward_pass_sees_an_edit_and_not_a_replacement(trained):
    backward = trained.begin_update(X)[1]
    trained.get_param("W")[...] = START
    trained.set_param("W", 5 * START)
    assert (backward(ONES) == ONES @ START).all()
    assert (weights_in_use(trained) == 5 * START).all()


def test_gradients_add_up_can_be_edited_and_are_cleared(trained):
    assert not trained.get_grad("W").any()
    for _ in range(2):
        trained.begin_update(X)[1](ONES)
    assert (trained.get_grad("W") == 2 * GRADIENT).all()
    trained.get_grad("W")[...] *= 2
    trained.inc_grad("W", GRADIENT)
    trained.finish_update(descent())
    assert (weights_in_use(trained) == weights_after(6)).all()
    held = trained.get_grad("W")
    trained.begin_update(X)[1](ONES)
    assert (held == GRADIENT).all()
    trained.finish_update(descent())
    assert not held.any()


@pytest.mark.parametrize(
    "duplicate",
    [
        Model.copy,
        copy.deepcopy,
        lambda layer: pickle.loads(pickle.dumps(layer)),
        lambda layer: Linear().from_bytes(layer.to_bytes()),
    ],
)
def test_a_copy_has_the_present_weights_and_is_independent(trained, duplicate):
    other = duplicate(trained)
    step(trained, descent())
    assert (weights_in_use(other) == weights_after(1)).all()
    step(other, descent())
    assert (weights_in_use(trained) == weights_after(2)).all()


def test_pickles_load_without_samebits(trained):
    step(trained, optimizer := Adam())
    assert b"samebits" not in pickle.dumps([trained, optimizer])


def test_the_state_of_an_optimiser_is_the_same_wherever_it_is():
    def run(meddle):
        layer, optimizer = layer_with(START.copy()), Adam(0.1)
        kept = [meddle(optimizer)]
        for _ in range(3):
            step(layer, optimizer)
            kept.append(meddle(optimizer))
        tables = optimizer.mom1, optimizer.mom2, optimizer.averages
        return [x.tobytes() for table in tables for x in {**table}.values()], kept

    expected, _ = run(lambda optimizer: None)
    assert run(copy.deepcopy)[0] == run(lambda o: list(o.mom1.values()))[0] == expected
    state, (earliest, *_) = run(lambda optimizer: optimizer.averages)
    assert state == expected and [x.tobytes() for x in earliest.values()] == expected[-2:]


def test_averages_are_used_on_the_device_and_put_back(trained):
    step(trained, optimizer := descent(use_averages=True))
    with trained.use_params(optimizer.averages):
        used = trained.predict(X)
        assert is_on_device(trained)
        trained.get_param("W")[0, 0] = 7
    assert (weights_in_use(trained) == weights_after(2)).all()
    assert optimizer.averages[trained.id, "W"][0, 0] == 7
    weights, bias = weights_after(2) * 9 / 11, -2 * 9 / 11
    assert used == pytest.approx(X @ weights.T + bias)
    with trained.use_params({(trained.id, "W"): START}):
        assert (weights_in_use(trained) == START).all()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_can_read_the_weights(trained):
    if not (child := os.fork()):
        try:
            os._exit(int((trained.get_param("W") != weights_after(1)).any()))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0


def test_a_finaliser_can_read_the_weights_and_then_they_are_freed():
    class Saver:
        def __del__(self):
            saved.append(self.layer.get_param("W"))

    gc.collect()
    saved, layer = [], layer_with(START.copy())
    before = samebits.memory_info()["in_use"]
    step(layer, descent())
    # The collector finalises older objects first.
    saver = Saver()
    saver.layer, saver.cycle = layer, saver
    del layer, saver
    gc.collect()
    assert (saved[0] == weights_after(1)).all()
    gc.collect()
    assert samebits.memory_info()["in_use"] == before


def test_a_subclass_in_a_chain_sees_numpy_arrays(trained):
    class Watched(Model):
        def __call__(self, x, is_train):
            y, backward = super().__call__(np.negative(x), is_train)
            return y, lambda dy: np.negative(backward(np.positive(dy)))

    inner = chain(trained, layer_with(np.eye(2, dtype="f")))
    model = residual(Watched("watched", inner._func, layers=inner.layers))
    y, backward = model.begin_update(X)
    assert (y == X - X @ weights_after(1).T - 1).all()
    assert (backward(ONES) == ONES - ONES @ weights_after(1)).all()


def listening_pipeline():
    fix_random_seed(0)
    config = init_config(pipeline=["tagger", "ner"], silent=True)
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    notes = {"tags": ["VB", "PRP", "IN", "NNP"], "entities": [(14, 20, "CITY")]}
    examples = [Example.from_dict(nlp.make_doc("Serve them in Lisbon"), notes)]
    examples.append(Example.from_dict(nlp.make_doc("Wait"), {"tags": ["VB"]}))
    return nlp, examples, nlp.initialize(lambda: examples)


def test_reading_a_pipeline_between_updates_changes_nothing():
    def run(meddle):
        nlp, examples, optimizer = listening_pipeline()
        losses, kept = [], []
        for _ in range(3):
            losses.append(nlp.update(examples, sgd=optimizer, drop=0.2))
            kept.append(meddle(nlp))
        return losses, samebits.spacy.digest(nlp), nlp.to_bytes()

    expected = run(lambda nlp: None)
    assert expected[0][-1]["tok2vec"] > 0
    assert run(lambda nlp: nlp.to_bytes()) == expected
    assert run(lambda nlp: [pipe.model.get_gradients() for _, pipe in nlp.pipeline]) == expected


def test_a_frozen_component_keeps_its_weights_and_a_copy_of_the_pipeline_has_the_new():
    nlp, examples, optimizer = listening_pipeline()
    nlp.update(examples, sgd=optimizer)
    before = {name: pipe.model.to_bytes() for name, pipe in nlp.pipeline}
    nlp.update(examples, sgd=optimizer, exclude=["tagger"])
    other = copy.deepcopy(nlp)
    assert samebits.spacy.digest(other) == samebits.spacy.digest(nlp)
    unchanged = [name for name, pipe in other.pipeline if pipe.model.to_bytes() == before[name]]
    assert unchanged == ["tagger"]


def test_a_tok2vec_with_its_own_update_gets_numpy_arrays():
    nlp, examples, _ = listening_pipeline()
    docs, seen = [example.predicted for example in examples], []
    tok2vec: Tok2Vec = nlp.get_pipe("tok2vec")
    outputs, listener = tok2vec.model.predict(docs), tok2vec.listeners[0]
    listener.receive(listener.get_batch_id(docs), outputs, seen.extend)
    nlp.get_pipe("tagger").update(examples)
    assert [(type(x), x.shape) for x in seen] == [(np.ndarray, x.shape) for x in outputs]
