"""The table of ops, and the gate that follows it."""

import inspect
import json
import multiprocessing
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
import torch.utils.flop_counter
import torchvision
from processes import ROOT, printed

import samebits.torch
from samebits._library import NATIVE
from samebits._run.traces.records import DEVICE, Reader
from samebits.torch._gate import pytorchs_kernels
from samebits.torch._rows import (
    COMPLEX,
    EVERYTHING,
    OTHER_TYPES,
    PARTS,
    SPARSE,
    C,
    Composite,
    Leftover,
)
from samebits.torch._table import ROWS

samebits.torch.enable(cuda=True)
DEVICES = pytest.mark.parametrize("device", ["cpu", "cuda"])
KINDS = COMPLEX, OTHER_TYPES, SPARSE


def overloads_of(name):
    namespace, _, rest = name.partition("::")
    stem, _, form = rest.partition(".")
    packet = getattr(getattr(torch.ops, namespace), stem)
    return [getattr(packet, form) for form in ([form] if form else packet.overloads())]


def test_an_op_has_one_runner_for_each_kind_of_operand():
    kinds = Counter(
        (row.name, kind, isinstance(row.runner, Leftover))
        for row in ROWS
        if row.runner is not PARTS  # An op on lists may have a handler and also run in parts.
        for kind in [kind for kind in KINDS if kind in row.takes] or [None]
    )
    assert not [key for key, count in kinds.items() if count > 1]


def test_the_rows_name_exactly_the_handlers_in_c():
    symbols = subprocess.check_output(["nm", "-D", NATIVE._name], text=True)
    in_table = {row.full_name.partition("::")[2] for row in ROWS if row.runner is C}
    assert set(re.findall(r" sb_handler_(\w+)", symbols)) == in_table and len(in_table) > 70


def test_handlers_in_python_have_pytorchs_names_for_their_arguments():
    """Only the operand is called x, and the gradient from above dy."""
    strangers = {}
    for row in ROWS:
        handler = row.runner.function if isinstance(row.runner, Composite) else row.runner
        if not callable(handler) or EVERYTHING in row.takes:
            continue
        # A handler may serve several ops.
        peers = [other for other in ROWS if other.runner == row.runner]
        schemas = [op._schema for other in peers for op in overloads_of(other.full_name)]
        known = {"x", "dy"} | {p.name for schema in schemas for p in schema.arguments}
        parameters = inspect.signature(handler).parameters.values()
        named = {p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
        named -= {p.name for p in parameters if inspect.isfunction(p.default)}
        if unknown := {name for name in named if name.rstrip("_") not in known} - known:
            strangers[row.name] = unknown
    assert not strangers


def test_every_op_of_the_core_set_has_a_row():
    names = (n.partition(".") for n in torch._C._dispatch_get_all_op_names() if n[:6] == "aten::")
    ops = [overloads_of(f"{name}.{form or 'default'}")[0] for name, _, form in names]
    core = {op._schema.name for op in ops if torch.Tag.core in op.tags and not op.is_view}
    registered = torch._C._dispatch_get_registrations_for_dispatch_key
    composite = {name.partition(".")[0] for name in registered("CompositeImplicitAutograd")}
    in_table = {row.full_name.partition(".")[0] for row in ROWS}
    assert len(core) > 130 and not core - in_table - composite


def results(device="cpu"):
    torch.manual_seed(0)
    x = torch.randn(5, 7, device=device, requires_grad=True)
    y = F.layer_norm(x @ x.t(), (5,)).softmax(0) + torch.special.erfcx(x[:, :5].t().abs())
    parts = torch.cat([y, y[1:3]]).add_(1)
    return samebits.torch.digest([parts, *parts.max(1), *torch.autograd.grad(parts.var(), x)])


def refusal():
    with pytest.raises(samebits.ArgumentError) as caught:
        torch.ones(2, 3) @ torch.ones(2, 3)
    return str(caught.value)


def test_a_forked_process_gets_the_same_results_and_errors():
    expected = results(), refusal()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert (pool.apply(results), pool.apply(refusal)) == expected


@pytest.fixture(scope="module")
def on_one_cpu():
    """Returns the digest of each task of placement.py on a machine without a GPU."""
    with pytest.MonkeyPatch.context() as patches:
        patches.syspath_prepend(ROOT / "bench")
        import placement
    tasks = "cpu", "fork", "traced", "step"
    digests = {task: placement.outcome(task)["digest"] for task in tasks}
    return digests | {"spawn": digests["fork"]}


def check_users_of_gpu(users, digests, launcher=(), **variables):
    """`users` has the tasks in their order, and for each the processes that may reach the GPU."""
    found = json.loads(*printed(*launcher, "placement.py", *users, **variables))
    assert {task: found[task]["users"] for task in users} == users
    assert all(found[task]["digest"] == digests.get(task, digests["cpu"]) for task in users)


def test_beside_a_gpu_the_cpu_computes_its_own_tensors(on_emulated_gpu, on_one_cpu):
    users = {"cpu": [], "fork": [], "traced": ["main"], "bad_index": [], "cuda": ["main"]}
    check_users_of_gpu(users | {"cpu again": []}, on_one_cpu, **on_emulated_gpu)


def test_a_named_gpu_computes_a_script_until_it_says_cuda(on_emulated_gpu, on_one_cpu):
    users = {"cpu": ["main"], "fork": [], "spawn": [], "cuda": ["main"], "cpu again": []}
    check_users_of_gpu(users, on_one_cpu, **on_emulated_gpu | {"SAMEBITS_DEVICE": "gpu"})


def test_a_gpu_alone_computes_everything(on_emulated_gpu, on_one_cpu):
    Path(on_emulated_gpu["OCL_ICD_VENDORS"], "pocl.icd").unlink()
    users = {"cpu": ["main"], "fork": ["other"]}
    check_users_of_gpu(users, on_one_cpu, **on_emulated_gpu, SAMEBITS_CPU_DRIVER="")


def test_a_trace_does_not_name_a_gpu_that_was_not_used(on_emulated_gpu, on_one_cpu, tmp_path):
    launcher = "-m", "samebits", "run", f"--trace={tmp_path / 'trace'}"
    check_users_of_gpu({"step": []}, on_one_cpu, launcher, **on_emulated_gpu)
    name = next(Reader(tmp_path / "trace").steps(0)).about[DEVICE]
    assert "(CPU)" in name and "(GPU)" not in name


def test_a_gpu_takes_many_dependent_steps_in_a_launch(on_emulated_gpu):
    found = json.loads(*printed("dependent_steps.py", **on_emulated_gpu, EMULATED_GPU_IDLE="1"))
    most_launches = {"svd": 200, "solve": 30, "fft": 4, "ctc": 30}
    assert all(0 < found[op]["launches"] <= most for op, most in most_launches.items()), found
    assert not any(counts["waits"] for counts in found.values()), found


def test_a_thread_meets_the_gate():
    with ThreadPoolExecutor(1) as pool, pytest.raises(samebits.NotCoveredError, match="airy_ai"):
        pool.submit(torch.special.airy_ai, torch.ones(2)).result()


def test_a_dispatch_mode_changes_no_bits():
    with torch.utils.flop_counter.FlopCounterMode(display=False):
        watched = results()
    assert watched == results() == results("cuda")


@DEVICES
def test_an_op_that_is_defined_later_is_run_through_the_gate(device):
    @torch.library.custom_op(f"later::on_{device}", mutates_args=())
    def op(x: torch.Tensor, is_covered: bool) -> torch.Tensor:
        return x.exp() if is_covered else torch.special.airy_ai(x)

    x = torch.linspace(-9, 9, 999, device=device)
    assert torch.equal(op(x, True), x.exp())
    with pytest.raises(samebits.NotCoveredError, match="airy_ai"):
        op(x, False)


@DEVICES
def test_a_kernel_of_another_library_is_refused(device):
    x = torch.ones(1, 4, 4, 4, device=device)
    with pytest.raises(samebits.NotCoveredError, match="ps_roi_pool"):
        torchvision.ops.ps_roi_pool(x, x.new_tensor([[0, 0, 0, 3, 3]]), 2)


MANY_AXES = {
    "arithmetic": lambda x: x * x.transpose(0, 9).sin() + 1,
    "in place": lambda x: x.clone().transpose(2, 5).mul_(x),
    "copy": lambda x: x.permute(*range(9, -1, -1)).contiguous(),
    "cast": lambda x: x.transpose(1, 8).double(),
    "sum": lambda x: x.sum((1, 4, 9), keepdim=True),
    "mean": lambda x: x.mean(),
    "max": lambda x: x.max(3).values,
    "softmax": lambda x: x.softmax(4),
    "cumsum": lambda x: x.cumsum(-2),
    "where": lambda x: torch.where(x > 0, x, 0.5),
    "cat": lambda x: torch.cat([x, x], 3),
    "stack": lambda x: torch.stack([x[0, 0], x[1, 1]], 3),
    "index": lambda x: x[:, torch.tensor([1, 1, 0], device=x.device)],
    "matmul": lambda x: x @ x.transpose(0, 3),
    "einsum": lambda x: torch.einsum("abcdefghij,jk->abcdefghik", x, x[(0,) * 8]),
    "tensordot": lambda x: torch.tensordot(x, x[(1,) * 6], ([2, 5], [0, 1])),
    "dropout": lambda x: F.dropout(x, 1e-9),
    "layer norm": lambda x: F.layer_norm(x, (2, 2, 2)),
    "linear": lambda x: F.linear(x, x[(0,) * 8], x[(1,) * 9]),
    "roll": lambda x: x.roll(1, 4).flip(2),
}


@pytest.mark.parametrize("name", MANY_AXES)
def test_tensors_of_ten_axes(name):
    def outcome(device):
        x = values.to(device, copy=True).requires_grad_()
        y = MANY_AXES[name](x)
        return [t.cpu() for t in (y, *torch.autograd.grad(y, x, y.detach() + 1))]

    values = torch.randn([2] * 10, generator=torch.Generator().manual_seed(0))
    ours, on_device = outcome("cpu"), outcome("cuda")
    with pytorchs_kernels():
        torch.testing.assert_close(ours, outcome("cpu"), rtol=1e-3, atol=1e-3)
    assert samebits.torch.digest(ours) == samebits.torch.digest(on_device)
