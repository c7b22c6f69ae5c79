"""Idioms that public libraries rely on, without those libraries."""

import copy
import importlib
import operator
import pickle
import sys

import pytest
import torch

import samebits.torch
from samebits.torch._gate import pytorchs_kernels

samebits.torch.enable(cuda=True)
PLACES = pytest.mark.parametrize("place", ["cpu", "cuda"])


@pytest.mark.parametrize("move", [lambda m: m.to("cuda"), lambda m: m.cuda()])
def test_lazy_modules_move_before_their_first_call(move):
    def results(move, place):
        torch.manual_seed(0)
        model = move(torch.nn.Sequential(torch.nn.LazyLinear(3), torch.nn.LazyBatchNorm1d()))
        return model(torch.randn(4, 5, device=place)).cpu(), model[0].weight.cpu()

    torch.testing.assert_close(results(move, "cuda"), results(lambda m: m, "cpu"), rtol=0, atol=0)


@pytest.mark.parametrize("is_made_before_enable", [False, True])
def test_a_subclass_finds_replaced_functions_in_its_table(is_made_before_enable):
    functions = torch._C._VariableFunctions if is_made_before_enable else torch
    methods = torch._C.TensorBase if is_made_before_enable else torch.Tensor
    table = {functions.zeros_like: 1, methods.to: 2, methods.new_ones: 3, methods.type: 4}

    class Custom(torch.Tensor):
        @classmethod
        def __torch_function__(cls, func, types, args=(), kwargs=None):
            return table[func]

    x = torch.ones(2).as_subclass(Custom)
    assert [torch.zeros_like(x), x.to("cuda"), x.new_ones(1), x.type()] == [1, 2, 3, 4]


def test_replaced_functions_behave_as_pytorchs():
    class Holder:
        make = torch.zeros

    assert Holder().make(2).tolist() == [0, 0]
    assert torch.zeros != torch.ones
    for function in (torch.zeros, torch.fft.fftfreq, torch.Tensor.to):
        assert pickle.loads(pickle.dumps(function)) is copy.deepcopy(function) is function
    with torch.device("cuda"):
        assert torch.zeros(1).device == torch.ones(1, device="cuda").device


def test_torchaudio_takes_its_portable_loops(tmp_path, monkeypatch):
    """The package here has only the names that matter."""
    (folder := tmp_path / "torchaudio" / "functional").mkdir(parents=True)
    (folder.parent / "__init__.py").touch()
    (folder / "filtering.py").write_text(
        "_lfilter_core_loop = _overdrive_core_loop_cpu = None\n"
        "_overdrive_core_loop_generic = print\n"
        "def _lfilter_core_generic_loop(x, a, y): y.copy_(x.mul_(a))\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    try:
        filters = importlib.import_module("torchaudio.functional.filtering")
        x, y = torch.ones(1), torch.zeros(1)
        filters._lfilter_core_loop(x, 3, y)
        assert (x.item(), y.item(), filters._overdrive_core_loop_cpu) == (1, 3, print)
    finally:
        for name in [name for name in sys.modules if name.startswith("torchaudio")]:
            del sys.modules[name]


@PLACES
def test_complex_draws_have_pytorchs_distributions(place):
    torch.manual_seed(0)
    like = torch.empty(50, 200, dtype=torch.cfloat, device=place).t()
    for draws, mean, variance in [
        ((torch.rand(10000, dtype=like.dtype, device=place), torch.rand_like(like)), 0.5, 1 / 12),
        ((torch.randn(10000, dtype=like.dtype, device=place), torch.randn_like(like)), 0, 0.5),
    ]:
        assert draws[1].stride() == like.stride()
        for z in draws:
            assert (z.dtype, z.device) == (like.dtype, like.device)
            parts = torch.view_as_real(z).reshape(-1, 2)
            assert parts.mean(0).tolist() == pytest.approx([mean] * 2, abs=0.03)
            assert parts.t().cov().flatten().tolist() == pytest.approx(
                [variance, 0, 0, variance], abs=0.05 * variance
            )
    assert torch.randn_like(like, dtype=torch.float32).var().item() == pytest.approx(1, abs=0.05)


def written(z, index):
    z = z.clone()
    z[:, index[:2]] = z[:, :2].conj() * 2
    z[z.real > 1] = 1j
    return z


COMPLEX_FUNCTIONS = {
    "index_add": lambda z, index: z.index_add(-1, index, z.index_select(-1, index), alpha=2j),
    "reading": lambda z, index: z[:, index],
    "writing": written,
    "mm": lambda z, index: z @ z.mH,
    "mv": lambda z, index: z @ z[0].conj(),
    "bmm": lambda z, index: torch.einsum("ix,jx->ijx", z, z) @ z.mT.expand(2, 4, 2),
    "bmm of batches": lambda z, index: torch.bmm(z.view(2, 2, 2), z.view(2, 2, 2).mH),
}


@PLACES
@pytest.mark.parametrize("function", COMPLEX_FUNCTIONS.values(), ids=COMPLEX_FUNCTIONS)
def test_complex_results_and_gradients_are_pytorchs(function, place):
    def results(place):
        z = start.to(place, copy=True).requires_grad_()
        y = function(z, torch.tensor([2, 0, 2], device=place))
        return y.detach().cpu(), torch.autograd.grad(y.abs().sum(), z)[0].cpu()

    torch.manual_seed(0)
    start = torch.randn(2, 4, dtype=torch.cfloat)
    found = results(place)
    with pytorchs_kernels():
        torch.testing.assert_close(found, results("cpu"))


@PLACES
@pytest.mark.parametrize(
    "function, dtype",
    [
        (operator.matmul, torch.cfloat),
        (operator.matmul, torch.long),
        (operator.iadd, torch.long),
        (operator.imul, torch.bool),
        (operator.itruediv, torch.long),
    ],
)
def test_operators_report_a_wrong_type_as_pytorchs_do(function, dtype, place):
    with pytest.raises(RuntimeError), pytorchs_kernels():
        function(torch.ones(2, 2, dtype=dtype), torch.ones(2, 2))
    with pytest.raises(samebits.Error):
        function(torch.ones(2, 2, dtype=dtype, device=place), torch.ones(2, 2, device=place))


@PLACES
@pytest.mark.parametrize("function", [torch.fft.fftfreq, torch.fft.rfftfreq])
@pytest.mark.parametrize("n", [1, 8, 11])
def test_frequencies_are_pytorchs(function, n, place):
    found = function(n, 0.3, device=place).cpu()
    with pytorchs_kernels():
        torch.testing.assert_close(found, function(n, 0.3))
