"""Tests which values the class Trace takes."""

import numpy as np
import pytest

import samebits as sb


def records(path, value):
    with sb.Trace(path / "trace") as trace:
        trace.input("x", value)
    lines = (line.split("\t") for line in (path / "trace").read_text().splitlines())
    return {name: text for kind, name, text in lines if kind == "input"}


@pytest.mark.parametrize(
    "values",
    [
        (0.5, 0.25),
        (2**70, 2**71),
        ("a", "b"),
        (None, False),
        (1j, 2j),
        (np.uint64([2**63]), np.uint64([2**63 + 1])),
        ([[1], [2, 3]], [[1, 2], [3]]),
    ],
    ids=str,
)
def test_any_value_is_told_from_another(values, tmp_path):
    first, second = values
    assert records(tmp_path, first) == records(tmp_path, first) != records(tmp_path, second)


def test_nested_batches_get_a_record_for_each_part(tmp_path):
    ids, mask = np.int64([[1, 2]]), np.float32([[1, 0]])
    found = records(tmp_path, {"text": (ids, mask), "label": [3, 4]})
    assert list(found) == ["x.label", "x.text.0", "x.text.1"]
    assert found["x.text.0"] == records(tmp_path, ids)["x"]
    assert records(tmp_path, [mask, mask]) == records(tmp_path, np.stack([mask, mask]))


def test_an_object_or_a_cycle_is_refused(tmp_path):
    cycle = {}
    cycle["a"] = [cycle]
    for value, cause in (({"a": object()}, r"x\.a is a object"), (cycle, "nested more than 64")):
        with pytest.raises(sb.Error, match=cause):
            records(tmp_path, value)
