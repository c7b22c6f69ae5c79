"""Ranks on this machine's loopback."""

import re
from pathlib import Path

import pytest
from processes import shell

LOOPBACK = "--mca btl self,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo"
MPIRUN = f"mpirun --oversubscribe --bind-to none {LOOPBACK}"
# A step has seven parts, and an epoch's last one has fewer than there are ranks.
OPTIONS = (
    "--embedding 8 --hidden 9 --max-tokens 12 --dropout 0.1 --patience 2 --batch 47 --micro-batch 7"
)


@pytest.fixture(autouse=True)
def variables(prefix, monkeypatch):
    for name in ("OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM"):
        monkeypatch.setenv(name, "1")
    monkeypatch.setenv("train", f"{prefix}/bin/samebits train texts.csv {OPTIONS}")
    shell('cp "$source/tests/data/sample.csv" texts.csv')


@pytest.mark.parametrize("ranks", [1, 3, 8])
def test_the_library_call_gives_the_bits_of_one_sum(ranks, outside):
    assert shell(f"{MPIRUN} -n {ranks} {outside}/mpi_user") == "equal\n" * ranks


def test_a_failed_call_on_one_rank_fails_the_sum_on_all():
    assert "failed in turn" in shell(f'{MPIRUN} -n 2 "$SAMEBITS_BUILD/fail_each_mpi_call"')


def test_any_number_of_ranks_prints_what_one_process_prints(prefix):
    wanted = shell("$train --epochs 2 --trace alone")
    for ranks in (1, 2, 3, 4, 8):
        assert shell(f"{MPIRUN} -n {ranks} $train --epochs 2 --trace many 2>log{ranks}") == wanted
    assert shell(f"{prefix}/bin/samebits diff alone many").startswith("equal")
    weights = int(re.search(r"(\d+) weights", Path("log8").read_text())[1])
    assert int(re.search(r"sent (\d+) bytes", Path("log8").read_text())[1]) <= 2 * 4 * weights


def test_ranks_of_a_plain_pmix_launcher_join_the_job():
    shell(f"{MPIRUN} -n 2 env -u OMPI_COMM_WORLD_SIZE $train --epochs 1 >out 2>log")
    assert Path("out").read_text() == shell("$train --epochs 1 2>/dev/null")


@pytest.mark.parametrize("variable", ["PMI_SIZE", "SLURM_STEP_NUM_TASKS", "MV2_COMM_WORLD_SIZE"])
def test_a_rank_of_another_launcher_does_not_train_alone(variable):
    loopback = "OMPI_MCA_btl=self OMPI_MCA_oob_tcp_if_include=lo"
    assert f"{variable} says that this is one of several" in shell(
        f"{loopback} {variable}=2 $train", 1
    )


def test_ranks_on_different_devices():
    other = 'env OCL_ICD_VENDORS="$INTEL_ICD" SAMEBITS_DEVICE=intel SAMEBITS_SCHEDULE=gpu'
    mixed = shell(f"{MPIRUN} -n 2 $train --epochs 1 : -n 1 {other} $train --epochs 1")
    assert mixed == shell("$train --epochs 1")


def test_a_checkpoint_of_four_ranks_resumes_on_three():
    shell(f"{MPIRUN} -n 4 $train --max-steps 7 --out run")
    resumed = shell(f"{MPIRUN} -n 3 $train --epochs 3 --out run --resume")
    assert resumed.split()[-1] == shell("$train --epochs 3").split()[-1]


def test_ranks_that_differ_end_the_job_and_say_why():
    shell("mkdir other && sed 's/lamp/bulb/' texts.csv >other/texts.csv")
    shell("$train --max-steps 2 --out run")
    before = Path("run/checkpoint.safetensors").read_bytes()
    run = "$train --out run --resume"
    assert "rank 1 has other training data" in shell(
        f"{MPIRUN} -n 1 {run} : -n 1 -wdir $PWD/other {run}", 1
    )
    assert "rank 1 has other settings" in shell(f"{MPIRUN} -n 1 {run} : -n 1 {run} --epochs 3", 1)
    assert "need --micro-batch" in shell(f"{MPIRUN} -n 2 $train --micro-batch 0", 1)
    assert Path("run/checkpoint.safetensors").read_bytes() == before


def test_a_rank_that_dies_ends_the_job_and_leaves_the_checkpoint_whole():
    run = "$train --patience 0 --epochs 100000 --checkpoint-every 1 --out run"
    victim = f"""bash -c 'echo $$ >victim; exec {run}'"""
    killer = (
        "(until [ -e run/checkpoint.safetensors ]; do sleep 0.05; done; kill -9 $(cat victim)) &"
    )
    assert "signal 9" in shell(f"{killer} {MPIRUN} -n 2 {run} : -n 1 {victim}", 1)
    step = int(
        re.search(rb'"setting.steps":"(\d+)', Path("run/checkpoint.safetensors").read_bytes())[1]
    )
    ending = f"$train --patience 0 --epochs 100000 --max-steps {step + 3}"
    assert shell(f"{ending} --out run --resume").split()[-1] == shell(ending).split()[-1]
