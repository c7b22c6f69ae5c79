"""torchrun on this machine's loopback."""

import hashlib
import json
import os

import pytest
from processes import ROOT, printed

from samebits._run.traces.records import Reader

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}


def launcher(ranks):
    rendezvous = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
    return "-m", "torch.distributed.run", *rendezvous, f"--nproc-per-node={ranks}"


def torchrun(ranks, *arguments, **variables):
    lines = printed(*launcher(ranks), *map(str, arguments), **LOOPBACK, **variables)
    assert len(lines) == ranks
    return [json.loads(line) for line in lines]


@pytest.fixture
def mixed_python(on_intel, tmp_path):
    """Returns the arguments by which torchrun starts Python, with another device for rank 1."""
    exports = " ".join(f"{name}={value}" for name, value in on_intel.items())
    (script := tmp_path / "rank").write_text(
        f'#!/bin/sh\n[ "$RANK" != 1 ] || export {exports}\nexec python3 "$@"\n'
    )
    script.chmod(0o755)
    return "--no-python", str(script)


def test_three_ranks_give_one_digest_whatever_their_buckets_and_devices(mixed_python, recorded):
    forms = "plain", "small buckets", "on the cpu"
    checks = "functional", "messages", "corners", "overlap", "unawaited", "times_out"
    tasks = *forms, *checks, "in_parts", "collectives", "traffic"
    for found in torchrun(3, *mixed_python, "ranks.py", *tasks):
        assert all(found[check] for check in checks)
        assert [found[form] for form in forms] == [recorded["three-ranks"]] * 3
        assert found["in_parts"] == recorded["micro-batches"] and all(found["collectives"])
        assert found["traffic"] == pytest.approx(2 * 2 / 3, rel=0.01)


def test_a_gradient_crosses_the_bus_once_each_way(on_emulated_gpu, tmp_path):
    """Rank 1 has only the GPU, which then adds too."""
    (script := tmp_path / "rank").write_text(
        '#!/bin/sh\n[ "$RANK" != 1 ] || OCL_ICD_VENDORS=$OCL_ICD_VENDORS/driver.icd\n'
        'exec python3 "$@"\n'
    )
    script.chmod(0o755)
    job = "--no-python", script, "ranks.py", "bus", "unawaited"
    ranks = torchrun(3, *job, **on_emulated_gpu)
    assert all(found["unawaited"] for found in ranks)
    ratios = sorted(found["bus"] for found in ranks)
    assert ratios == [pytest.approx([1, up] * 2, abs=0.01) for up in (1, 1, 2 * 2 / 3)]


@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_micro_batches_give_one_digest_for_any_number_of_ranks(ranks, recorded):
    assert (
        torchrun(ranks, "ranks.py", "in_parts") == [{"in_parts": recorded["micro-batches"]}] * ranks
    )


def numbers_in(folder, rank):
    return json.loads((folder / f"{rank}.json").read_text())


@pytest.fixture(scope="module")
def unsharded(tmp_path_factory):
    """Returns what one process of unmodified PyTorch computes."""
    printed("sharding.py", folder := tmp_path_factory.mktemp("unsharded"))
    return {task: numbers for task, (numbers,) in numbers_in(folder, 0).items()}


def check_sharding(ranks, folder, unsharded, options=(), python=()):
    """Returns a digest of all the job's numbers."""
    job = *launcher(ranks), *python, "sharding.py", folder
    printed("-m", "samebits", "run", *options, *job, **LOOPBACK)
    found = numbers_in(folder, 0)
    assert all(numbers_in(folder, rank) == found for rank in range(1, ranks))
    for task, (on_device, on_cpu) in found.items():
        assert on_device == on_cpu, task
        if task.startswith("fsdp") and task != "fsdp_in_bfloat16":
            assert on_device == found["fsdp"][0], task
        if task != "random_numbers":
            tolerance = 0.01 if task == "fsdp_in_bfloat16" else 1e-5
            assert on_device == pytest.approx(unsharded[task], abs=tolerance), task
    assert found.keys() == unsharded.keys() and found["fsdp_in_bfloat16"] != found["fsdp"]
    return hashlib.sha256(json.dumps(found).encode()).hexdigest()


def test_three_traced_ranks_shard_models_as_one_process_computes(unsharded, recorded, tmp_path):
    tracing = f"--trace={tmp_path / 'trace'}", "--trace-level=ops"
    assert check_sharding(3, tmp_path, unsharded, tracing) == recorded["sharded-three-ranks"]
    lengths = Reader(tmp_path / "trace").lengths
    assert lengths[0] == lengths[1] == lengths[2] > 0


def test_two_ranks_shard_models_alike_on_any_devices(unsharded, mixed_python, recorded, tmp_path):
    digest = check_sharding(2, tmp_path, unsharded, python=mixed_python)
    assert digest == recorded["sharded-two-ranks"]


def test_a_rank_that_dies_ends_the_job_with_an_error():
    with pytest.raises(AssertionError, match="ChildFailedError"):
        torchrun(2, "ranks.py", "dies")


def test_the_trainer_runs_on_two_ranks(sample, on_intel, recorded):
    # So short a run learns the task with about half of the seeds, in stock PyTorch too.
    options = "--model=tiny", "--steps=60", "--rate=0.003", "--seed=1"
    script = os.fspath(ROOT / "bench" / "torch_trainers.py")
    for run in torchrun(2, script, "trainer", sample, *options, **on_intel):
        assert (run["device"], run["digest"]) == ("samebits:0", recorded["trainer-two-ranks"])
        assert run["score"] > 0.9
