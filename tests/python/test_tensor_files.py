"""Tests the command on files that NumPy and the safetensors package write or read."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

SAMPLE = Path(__file__).parent.parent / "data" / "sample.csv"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def samebits(*arguments):
    done = subprocess.run([os.environ["SAMEBITS"], *arguments], capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_the_safetensors_package_reads_the_model():
    assert samebits("train", SAMPLE, "--max-steps", "2", "--hidden", "7", "--out", "run")[0] == 0
    weights = load_file("run/model.safetensors")
    with safe_open("run/model.safetensors", "np") as model:
        metadata = model.metadata()
    vocabulary = json.loads(metadata["vocabulary"])
    assert vocabulary[:3] == ["<pad>", "<unk>", "the"] and "café" in vocabulary
    assert json.loads(metadata["labels"]) == ["billing", "defect", "delivery", "return"]
    assert weights["embedding.weight"].shape == (len(vocabulary), 50)
    assert weights["lstm.weight_hh_l0"].shape == (28, 7)
    assert not weights["embedding.weight"][0].any() and weights["embedding.weight"][1].all()
    save_file(weights, "again")
    status, output = samebits("diff", "run/model.safetensors", "again")
    assert status == 0 and "equal: 7 tensors" in output


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_diff_gives_count_first_index_and_largest_distance(dtype):
    a = np.arange(-6, 6, dtype=dtype).reshape(3, 4)
    b = a.copy()
    b.view(f"u{a.itemsize}")[1, 1] += 1
    b.view(f"u{a.itemsize}")[2, 3] -= 3
    np.save("a", a)
    np.save("b", b)
    save_file({"same": a, "w": a}, "a.safetensors")
    save_file({"same": a, "w": b}, "b.safetensors")
    for suffix in ("npy", "safetensors"):
        status, output = samebits("diff", f"a.{suffix}", f"b.{suffix}")
        assert status == 1
        assert "2 of 12 elements differ; first at index 5 = [1, 1]" in output
        assert "largest distance 3 ULP" in output


@pytest.mark.parametrize("dtype", ["f4", "i8", "u1", "?", "c8"])
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3, 4)])
@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_storage_order_does_not_matter(dtype, shape, version):
    a = np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)
    np.save("a", a)
    with open("b.npy", "wb") as file:
        np.lib.format.write_array(file, a.astype(a.dtype.newbyteorder(">"), order="F"), version)
    assert samebits("diff", "a.npy", "b.npy") == (0, "equal: 1 tensors\n")


def test_zeros_shapes_and_names_differ():
    save_file({"zero": np.float32([0]), "form": np.zeros((2, 3), "i4"), "old": np.ones(1)}, "a")
    save_file({"zero": np.float32([-0.0]), "form": np.zeros((3, 2), "i4")}, "b")
    status, output = samebits("diff", "a", "b")
    assert status == 1
    for part in ("distance 1 ULP", "I32 [2, 3] against I32 [3, 2]", "old: only in a", "3 of 3"):
        assert part in output


@pytest.mark.parametrize("name", ["whole.npy", "whole.safetensors"])
def test_every_truncation_is_refused(name):
    np.save("whole", np.ones(3, "f4"))
    save_file({"w": np.ones(3, "f4")}, "whole.safetensors")
    whole = Path(name).read_bytes()
    for length in range(len(whole)):
        Path("cut").write_bytes(whole[:length])
        status, output = samebits("diff", name, "cut")
        assert status == 2 and "cut" in output


def test_huge_claims_and_foreign_contents_are_refused():
    header = b'{"w":{"dtype":"F32","shape":[4611686018427387904,4],"data_offsets":[0,0]}}'
    Path("shape").write_bytes(len(header).to_bytes(8, "little") + header)
    Path("length").write_bytes((2**50).to_bytes(8, "little") + header)
    np.save("text", np.array(["a", "b"]))
    for name, cause in (
        ("shape", "does not fit"),
        ("length", "claims"),
        ("text.npy", "other than"),
    ):
        status, output = samebits("diff", name, name)
        assert status == 2 and cause in output


def write_raw(name, header, data):
    Path(name).write_bytes(len(header).to_bytes(8, "little") + header.encode() + data)


@pytest.mark.parametrize(
    ("dtype", "count", "first"),
    [
        ("F4", 6, 4),
        ("F6_E2M3", 4, 2),
        ("F6_E3M2", 4, 2),
        ("F8_E4M3FNUZ", 3, 2),
        ("F8_E5M2FNUZ", 3, 2),
    ],
)
def test_narrow_types_white_space_and_zeros_in_metadata(dtype, count, first):
    entry = {"dtype": dtype, "shape": [count], "data_offsets": [0, 3]}
    header = " \n" + json.dumps({"w": entry, "__metadata__": {"a\0": "b\0", "c": "\\u0000"}})
    write_raw("a", header, b"\0\0\0")
    write_raw("b", header, b"\0\0\1")
    with safe_open("a", "np") as valid:
        assert valid.metadata()["a\0"] == "b\0"
    assert samebits("diff", "a", "a") == (0, "equal: 1 tensors\n")
    status, output = samebits("diff", "a", "b")
    assert status == 1 and f"1 of {count} elements differ; first at index {first}" in output


def save_shards(folder, *shards):
    Path(folder).mkdir()
    names = [f"model-{i + 1:05}-of-{len(shards):05}.safetensors" for i in range(len(shards))]
    for name, shard in zip(names, shards, strict=True):
        save_file(shard, f"{folder}/{name}")
    weight_map = {key: name for name, shard in zip(names, shards, strict=True) for key in shard}
    Path(folder, "model.safetensors.index.json").write_text(json.dumps({"weight_map": weight_map}))
    Path(folder, "config.json").write_text(folder)


def test_folders_are_equal_however_their_models_are_split():
    u, v = np.ones(2), np.zeros(3)
    save_shards("a", {"u": u}, {"v": v})
    save_shards("b", {"v": v, "u": u})
    save_shards("c", {"v": v + 1}, {"u": u})
    status, output = samebits("diff", "a", "b/")
    assert status == 0 and "note, config.json" in output and "equal: 1 files" in output
    assert (
        samebits("diff", "a/model.safetensors.index.json", "b/model-00001-of-00001.safetensors")[0]
        == 0
    )
    status, output = samebits("diff", "a", "c")
    assert status == 1 and "v: 3 of 3 elements" in output and "1 of its 2 tensors" in output
    for folder in "ab":
        Path(folder, "ner").mkdir()
        Path(folder, "ner", "model").write_text(folder)
    status, output = samebits("diff", "a", "b")
    assert status == 1 and "ner/model: its bytes differ" in output
    Path("c/model-00002-of-00002.safetensors").unlink()
    for paths in (("a", "c"), ("a/model.safetensors.index.json", "c/model.safetensors.index.json")):
        status, output = samebits("diff", *paths)
        assert status == 2 and ("2 shards" in output or "00002-of-00002" in output)


def test_npz_files_compare_with_each_other_and_with_safetensors():
    arrays = {"w": np.arange(6, dtype="f4").reshape(2, 3), "n": np.array(3)}
    np.savez("a", **arrays)
    np.savez_compressed("b", w=np.asfortranarray(arrays["w"]).astype(">f4"), n=4)
    np.savez("objects", w=np.array([{}]))
    save_file(arrays, "c")
    Path("cut.npz").write_bytes(Path("a.npz").read_bytes()[:-30])
    assert samebits("diff", "a.npz", "c") == (0, "equal: 2 tensors\n")
    status, output = samebits("diff", "a.npz", "b.npz")
    assert status == 1 and output.startswith("n: 1 of 1") and "1 of 2 tensors" in output
    for name in ("objects.npz", "cut.npz"):
        status, output = samebits("diff", "a.npz", name)
        assert status == 2 and name in output and "Traceback" not in output
