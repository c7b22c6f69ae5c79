"""The recorded digests of PyTorch's ops and of spaCy's optimisers, and the whole Python API."""

import os

from pinned.torch_case import NEWEST_ONLY
from processes import OLD_CPU, ROOT, printed

# The oldest version that must give the same digests.
OLD_TORCH = {"PYTHONPATH": f"{os.environ['OLD_TORCH']}:{os.environ['PYTHONPATH']}"}


def record(name):
    return (ROOT / "tests" / "data" / name).read_text().splitlines()


def assert_recorded(lines, name, but_for="\n"):
    found, recorded = ({x for x in given if but_for not in x} for given in (lines, record(name)))
    differences = [f"recorded: {line}" for line in sorted(recorded - found)]
    differences += [f"found:    {line}" for line in sorted(found - recorded)]
    assert not differences, "\n".join(differences)


def test_pytorch_gives_the_recorded_digests_and_every_handler_is_reached():
    lines = printed("-m", "pinned.reach")
    assert_recorded(lines, "torch_digests.txt", but_for="joins ")
    assert_recorded([line for line in lines if line.startswith("joins ")], "torch_joins.txt")


def test_an_old_pytorch_gives_them_on_another_implementation_and_cpu(on_intel):
    assert printed("-c", "import torch; print(torch.__version__)", **OLD_TORCH)[0].startswith(
        "2.11"
    )
    lines = printed("-m", "pinned.torch_digests", **on_intel, **OLD_CPU, **OLD_TORCH)
    assert_recorded(lines, "torch_digests.txt", NEWEST_ONLY)


def test_an_old_pytorch_gives_them_on_the_device():
    lines = printed("-m", "pinned.torch_digests", "--device", "cuda", **OLD_TORCH)
    assert_recorded(lines, "torch_digests.txt", NEWEST_ONLY)


def test_pytorch_gives_them_with_its_tensors_on_the_device(on_intel):
    lines = printed("-m", "pinned.torch_digests", "--device", "cuda", **on_intel)
    assert_recorded(lines, "torch_digests.txt")


def test_a_second_rounding_and_an_unreached_handler_show():
    lines = printed("-m", "pinned.reach", "--plant", "--only", "^add(/alpha)?$")
    plain, with_alpha, joins, *unreached = lines
    assert joins.startswith("joins add sb_affine")
    recorded = {line.split()[0]: line for line in record("torch_digests.txt")}
    assert plain == recorded["add"]
    assert with_alpha != recorded["add/alpha"] and "raises" not in with_alpha
    assert "unreached Python add" not in unreached
    for name in ("C sum", "Python upsample_bicubic2d"):
        assert f"unreached {name}" in unreached


def test_spacy_gives_the_recorded_digests(on_intel):
    assert_recorded(printed("-m", "pinned.spacy_digests"), "spacy_digests.txt")
    assert_recorded(printed("-m", "pinned.spacy_digests", **on_intel), "spacy_digests.txt")


def test_the_python_api_is_the_recorded_one():
    assert_recorded(printed(ROOT / "scripts" / "list_python_api.py"), "python_api.txt")
