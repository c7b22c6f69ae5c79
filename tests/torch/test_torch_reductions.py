"""Reductions, counts and losses, against PyTorch's own kernels."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.func import grad, jvp, vmap

import samebits
import samebits.torch
from samebits.torch._gate import pytorchs_kernels, requests

pytestmark = pytest.mark.filterwarnings("ignore")
samebits.torch.enable(cuda=True)
PLACES = pytest.mark.parametrize("place", ["cpu", "cuda"])
aten = torch.ops.aten


def assert_as_pytorch(function, inputs, place, tolerance=0):
    with pytorchs_kernels():
        expected = function(*inputs)
    found = function(*(x.to(place) for x in inputs))
    torch.testing.assert_close(
        found, expected, rtol=tolerance, atol=tolerance, check_device=False, equal_nan=True
    )


OF_INTEGERS = {
    "sum": lambda x: (x.sum(), x.sum((0, 2), True), x.sum(1, dtype=torch.int8), x[0, 0, 0].sum(0)),
    "sum to bool": lambda x: x.sum(1, dtype=torch.bool),
    "prod": lambda x: (x.prod(), x.prod(1), x.prod(2, dtype=torch.int16)),
    "extremes": lambda x: (x.max(), *x.max(1), *x.min(-1, True), x.amax((0, 2)), *x.aminmax()),
    "indices": lambda x: (x.byte().argmax(), x.byte().argmin(1), x.byte().argmax(keepdim=True)),
    "truth": lambda x: (x.any(), x.all(1), x.any((0, 2), True), x.all(()), x[:0].all(0)),
    "checks": lambda x: (x.bool()._is_all_true(), x.bool()._is_any_true()),
    "equal": lambda x: [x.equal(y) for y in (x.float(), x.flip(0), x[0], x.mT.contiguous().mT)],
    "scans": lambda x: (x.cumsum(1), x.cumsum(0, dtype=torch.int32), x.cumprod(2), *x.cummax(1)),
    "sort": lambda x: (*x.sort(dim=1, stable=True), x.argsort(descending=True, stable=True)),
    "into bool": lambda x: [f(x, 1, out=x.new_empty(0).bool()) for f in (torch.any, torch.sum)],
    "topk": lambda x: x.byte().topk(2, 1).values,
}


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int32, torch.int64], ids=str)
@pytest.mark.parametrize("name", OF_INTEGERS)
def test_integers_are_reduced_on_the_device(name, dtype, monkeypatch):
    torch.manual_seed(60)
    x = torch.randint(-1, 3, (3, 4, 5)).to(dtype)
    monkeypatch.setattr(requests, "run_leftover", lambda op, *_, **__: pytest.fail(f"{op} on host"))
    assert_as_pytorch(OF_INTEGERS[name], [x], "cuda")


@PLACES
@pytest.mark.parametrize("dtype", [torch.int32, torch.int64, torch.float32], ids=str)
@pytest.mark.parametrize("bins, low, high", [(8, 0, 7), (8, 0, 8), (3, -2, 5), (5, 0, 0)])
def test_tokens_are_counted_for_each_expert(bins, low, high, dtype, place):
    experts = torch.arange(100) * 7 % 13 - 2
    with pytorchs_kernels():
        expected = experts.double().histc(bins, low, high).to(dtype)
        ends = expected.cumsum(0, dtype=torch.int32)
    counts = experts.to(place, dtype).histc(bins, low, high)
    torch.testing.assert_close(counts.cpu(), expected, rtol=0, atol=0)
    torch.testing.assert_close(counts.cumsum(0, dtype=torch.int32).cpu(), ends)


@PLACES
def test_large_integers_get_their_exact_bins(place):
    x = torch.tensor([2**40 - 1, 2**40, 2**41, 2**41 + 1], device=place)
    assert x.histc(2, 0, 2**41).tolist() == [1, 2]
    with pytest.raises(samebits.NotCoveredError):
        x.histc(2, 0, 2**60)


@PLACES
@pytest.mark.parametrize("op", [torch.sum, torch.nansum, torch.prod, torch.cumsum, torch.cumprod])
def test_integers_do_not_wrap_on_their_way_into_floats(op, place):
    x = torch.full((2,), 2**62)
    assert_as_pytorch(lambda x: op(x, 0, out=x.new_empty(0).float()), [x], place)


@PLACES
def test_bincount_and_one_hot(place):
    def counts(x):
        weighted = x.bincount(x / 2), x.byte().bincount(x), x[:0].bincount(minlength=2)
        return x.bincount(), x.int().bincount(minlength=9), *weighted, F.one_hot(x), F.one_hot(x, 9)

    assert_as_pytorch(counts, [torch.tensor([3, 0, 3, 5, 1])], place)


@PLACES
@pytest.mark.parametrize("dtype", [None, torch.float32], ids=str)
def test_safe_softmax_gives_zeros_in_the_type_asked_for(dtype, place):
    x = torch.tensor([[0, -torch.inf, 0], [-torch.inf] * 3, [torch.nan, 0, 0]]).bfloat16()
    assert_as_pytorch(lambda x: aten._safe_softmax(x, 1, dtype), [x], place)


MISTAKES = {
    "an axis twice": lambda x: x.sum((0, -2)),
    "no such axis": lambda x: x.softmax(2),
    "an empty axis": lambda x: x[:0].max(0),
    "a large k": lambda x: x.topk(4),
    "a negative k": lambda x: x.topk(-1),
    "inner sizes": lambda x: x.mm(x),
    "a batch in mm": lambda x: x[None].mm(x.t()),
    "two batch sizes": lambda x: x.expand(2, 2, 3).bmm(x.t()[None]),
    "matrices in dot": lambda x: x.dot(x),
    "a wide summand": lambda x: x.addmm(x, x.t()),
    "a mean in integers": lambda x: x.mean(dtype=torch.int64),
    "a negative bin": lambda x: (-x[0]).long().bincount(),
    "few weights": lambda x: x[0].long().bincount(x[:, 0]),
    "no bins": lambda x: x.histc(0),
    "a range of NaN": lambda x: (x * torch.nan).histc(),
    "a probability above 1": lambda x: F.binary_cross_entropy(x * 2, x),
    "a negative delta": lambda x: F.huber_loss(x, x, delta=-1),
    "a label out of range": lambda x: F.nll_loss(x.double(), x[:, 0].long() * 3).item(),
}


@PLACES
@pytest.mark.parametrize("name", MISTAKES)
def test_what_pytorch_rejects_is_an_error(name, place):
    with pytorchs_kernels(), pytest.raises((RuntimeError, IndexError)):
        MISTAKES[name](torch.ones(2, 3))
    with pytest.raises(samebits.Error if place == "cuda" else RuntimeError):
        MISTAKES[name](torch.ones(2, 3, device=place))


def labels(x):
    return torch.tensor([2, 0, 3], device=x.device)


def signs(t):
    return (t - 0.5).sign()


def ctc(x, t):
    log_probs = x.log_softmax(1)[:, None]
    return nn.CTCLoss()(log_probs, labels(x)[None, ::2], [3], [2])


def nll_of_maps(x, t):
    return nn.NLLLoss(reduction="none")(x.t()[None, :, None], labels(x)[None, None])


def label_lists(x):
    return torch.tensor([[1, 3, -1, 0]] * 3, device=x.device)


# Each takes x[3, 4], and t[3, 4] between 0 and 1.
LOSSES = {
    "L1": nn.L1Loss(),
    "MSE": nn.MSELoss(),
    "MSE/none": nn.MSELoss(reduction="none"),
    "Huber": nn.HuberLoss(delta=0.7),
    "SmoothL1": nn.SmoothL1Loss(beta=0.7, reduction="sum"),
    "SoftMargin": lambda x, t: nn.SoftMarginLoss()(x, signs(t)),
    "BCE": lambda x, t: nn.BCELoss(t[0])(x.sigmoid(), t),
    "BCEWithLogits": nn.BCEWithLogitsLoss(),
    "BCEWithLogits/weights": lambda x, t: nn.BCEWithLogitsLoss(t[0], pos_weight=t[1])(x, t),
    "NLL": lambda x, t: nn.NLLLoss(t[0], ignore_index=0)(x, labels(x)),
    "NLL/maps": lambda x, t: nn.NLLLoss(reduction="none")(
        x.t()[None, :, None], labels(x)[None, None]
    ),
    "CrossEntropy": lambda x, t: nn.CrossEntropyLoss(label_smoothing=0.1)(x, labels(x)),
    "CrossEntropy/probabilities": nn.CrossEntropyLoss(),
    "KLDiv": nn.KLDivLoss(reduction="batchmean"),
    "PoissonNLL": lambda x, t: nn.PoissonNLLLoss(full=True)(x, 3 * t),
    "GaussianNLL": lambda x, t: nn.GaussianNLLLoss()(x, t, x * x + 1),
    "HingeEmbedding": lambda x, t: nn.HingeEmbeddingLoss()(x, signs(t)),
    "MarginRanking": lambda x, t: nn.MarginRankingLoss(0.3)(x, t, signs(t)),
    "CosineEmbedding": lambda x, t: nn.CosineEmbeddingLoss()(x, t, signs(t[:, 0])),
    "TripletMargin": lambda x, t: nn.TripletMarginLoss(swap=True)(x, t, 1 - t),
    "TripletMarginWithDistance": lambda x, t: nn.TripletMarginWithDistanceLoss()(x, t, 1 - t),
    "MultiMargin": lambda x, t: nn.MultiMarginLoss(2, weight=t[0])(x, labels(x)),
    "MultiLabelMargin": lambda x, t: nn.MultiLabelMarginLoss()(x, label_lists(x)),
    "MultiLabelSoftMargin": nn.MultiLabelSoftMarginLoss(),
    "CTC": ctc,
}


def first_derivative(loss, x):
    x = x.clone().requires_grad_()
    return torch.autograd.grad(loss(x).square().sum(), x)


def second_derivative(loss, x):
    x = x.clone().requires_grad_()
    (dx,) = torch.autograd.grad(loss(x).square().sum(), x, create_graph=True)
    return torch.autograd.grad(dx.square().sum(), x)


DERIVATIVES = [
    lambda loss, x: loss(x),
    lambda loss, x: grad(lambda x: loss(x).sum())(x),
    first_derivative,
    second_derivative,
    lambda loss, x: jvp(loss, (x,), (x.flip(0),)),
    lambda loss, x: vmap(grad(lambda x: loss(x).sum()))(torch.stack([x, -x])),
    lambda loss, x: torch.func.hessian(lambda x: loss(x).sum())(x),
]


@PLACES
@pytest.mark.parametrize("name", LOSSES)
def test_losses_have_pytorchs_derivatives_in_float64(name, place):
    torch.manual_seed(60)
    x, t = torch.randn(3, 4).double(), torch.rand(3, 4).double()
    compared = 0
    for derivative in DERIVATIVES:

        def function(x, t, derivative=derivative):
            return derivative(lambda x: LOSSES[name](x, t), x)

        try:
            with pytorchs_kernels():
                function(x, t)
        except RuntimeError:  # PyTorch lacks this derivative.
            continue
        assert_as_pytorch(function, [x, t], place, 1e-12)
        compared += 1
    assert compared >= 2
