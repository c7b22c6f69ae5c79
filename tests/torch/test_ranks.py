"""torchrun on this machine's loopback."""

import json
import os

import pytest
from processes import ROOT, printed

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}


def torchrun(ranks, *arguments, **variables):
    rendezvous = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
    launcher = "-m", "torch.distributed.run", *rendezvous, f"--nproc-per-node={ranks}"
    lines = printed(*launcher, *map(str, arguments), **LOOPBACK, **variables)
    assert len(lines) == ranks
    return [json.loads(line) for line in lines]


def test_three_ranks_give_one_digest_whatever_their_buckets_and_devices(
    on_intel, recorded, tmp_path
):
    exports = " ".join(f"{name}={value}" for name, value in on_intel.items())
    (script := tmp_path / "rank").write_text(
        f'#!/bin/sh\n[ "$RANK" != 1 ] || export {exports}\nexec python3 ranks.py "$@"\n'
    )
    script.chmod(0o755)
    forms = "plain", "small buckets", "on the cpu"
    for found in torchrun(3, "--no-python", script, *forms, "in_parts", "collectives", "traffic"):
        assert [found[form] for form in forms] == [recorded["three-ranks"]] * 3
        assert found["in_parts"] == recorded["micro-batches"] and all(found["collectives"])
        assert found["traffic"] == pytest.approx(2 * 2 / 3, rel=0.01)


@pytest.mark.parametrize("ranks", [1, 2, 4])
def test_micro_batches_give_one_digest_for_any_number_of_ranks(ranks, recorded):
    assert (
        torchrun(ranks, "ranks.py", "in_parts") == [{"in_parts": recorded["micro-batches"]}] * ranks
    )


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
