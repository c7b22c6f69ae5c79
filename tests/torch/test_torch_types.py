"""16-bit floats, autocast and float64; the rarer draws; and what the catalogue leaves open."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import distributions, nn

import samebits.torch

pytestmark = pytest.mark.filterwarnings("ignore")
samebits.torch.enable(cuda=True)
PLACES = pytest.mark.parametrize("place", ["cpu", "cuda"])


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(60)


OF_TWO = {
    "add": lambda a, b: torch.add(a, b, alpha=0.3),
    "scale": lambda a, b: a * 0.3,
    "clamp": lambda a, b: a.clamp(b, b + 1),
    "product": lambda a, b: a @ b.mT,
    "addmm": lambda a, b: torch.addmm(a[:, :9], a, b.mT, beta=0.3),
    "variance": lambda a, b: a.var(1),
    "logsumexp": lambda a, b: a.logsumexp(1),
    "softmax": lambda a, b: a.softmax(1),
    "layer norm": lambda a, b: F.layer_norm(a, (300,), b[0], b[1]),
    "group norm": lambda a, b: F.group_norm(a.view(9, 4, 75), 2),
    "attention": lambda a, b: F.scaled_dot_product_attention(a[None], b[None], b[None]),
    "index_add": lambda a, b: a.index_add(0, torch.zeros(9, dtype=torch.int64, device=a.device), b),
    "transposed": lambda a, b: F.conv_transpose1d(a[None], b[:, None, :3], b[0, :1]),
}


@PLACES
@pytest.mark.parametrize("name", OF_TWO)
def test_a_16_bit_op_is_the_float32_one_rounded_once(name, place):
    dtype = torch.bfloat16 if place == "cpu" else torch.float16
    a, b = torch.randn(2, 9, 300, device=place).to(dtype)
    b = b.round() if name == "clamp" else b
    assert torch.equal(OF_TWO[name](a, b), OF_TWO[name](a.float(), b.float()).to(dtype))


def test_products_of_two_types_are_refused_as_in_stock():
    with pytest.raises(RuntimeError, match="needs one type"):
        torch.ones(2, 2) @ torch.ones(2, 2).bfloat16()


@PLACES
def test_autocast_has_one_policy(place):
    x, labels = torch.randn(4, 4, device=place), torch.arange(4, device=place)
    with torch.autocast(place, torch.bfloat16):
        y = x @ x
        narrow = y, F.linear(x, x), y.relu(), F.avg_pool3d(y.view(1, 1, 4, 4), 1)
        wide = y.softmax(1), y.sum(), y.exp(), F.cross_entropy(y, labels), y + x, y.addcmul(x, y)
        kept = x.double() @ x.double()
        with torch.autocast(place, enabled=False):
            plain = x @ x
    assert {t.dtype for t in narrow} == {torch.bfloat16} and kept.dtype is torch.float64
    assert {t.dtype for t in (*wide, plain)} == {torch.float32}
    assert torch.equal(y, x.bfloat16() @ x.bfloat16())


def test_the_scaler_skips_a_step_that_overflows():
    weight = nn.Parameter(torch.ones(3, device="cuda"))
    optimizer, scaler = torch.optim.SGD([weight], 0.5), torch.amp.GradScaler("cuda", 2.0**16)
    for wanted_weight, wanted_scale in [(1, 2**15), (0.5, 2**15)]:
        optimizer.zero_grad()
        scaler.scale(weight.half().float().sum()).backward()
        scaler.step(optimizer)
        scaler.update()
        assert (weight.tolist(), scaler.get_scale()) == ([wanted_weight] * 3, wanted_scale)


@PLACES
def test_float64_keeps_its_precision(place):
    x = torch.tensor([0.1, 0.7], dtype=torch.float64, device=place)
    assert (x * 0.3 + 0.2).tolist() == [0.1 * 0.3 + 0.2, 0.7 * 0.3 + 0.2]
    assert (x / torch.tensor([3, 2**40 + 1], device=place)).tolist() == [0.1 / 3, 0.7 / (2**40 + 1)]
    assert torch.linspace(0, 0.1, 3, dtype=x.dtype, device=place).tolist() == [0, 0.05, 0.1]
    assert (10 ** torch.arange(23, device=place).double()).tolist() == [10.0**n for n in range(23)]
    draws = torch.rand(99, dtype=x.dtype, device=place)
    assert (draws != draws.float()).all()


def test_a_16_bit_uniform_draw_stays_below_its_end():
    assert 0.99 < torch.rand(9999, dtype=torch.bfloat16).max() < 1


def with_parameters(kind, *parameters):
    return kind(*(torch.tensor(x, dtype=torch.float64) for x in parameters))


@pytest.mark.parametrize(
    "distribution",
    [
        *(with_parameters(distributions.Gamma, shape, 1) for shape in (0.2, 1, 40)),
        with_parameters(distributions.Normal, 1, 2),
        with_parameters(distributions.LogNormal, 1, 2),
        with_parameters(distributions.Cauchy, 1, 2),
        with_parameters(distributions.Exponential, 3),
    ],
    ids=repr,
)
def test_continuous_draws_pass_kolmogorovs_test(distribution):
    count = 40000
    shares = distribution.cdf(distribution.sample((count,))).sort().values
    assert (shares - torch.arange(count) / count).abs().max() < 2 / math.sqrt(count)


@pytest.mark.parametrize(
    "distribution",
    [
        *(with_parameters(distributions.Poisson, rate) for rate in (0.3, 9.9, 10, 300)),
        *(with_parameters(distributions.Binomial, *x) for x in [(5, 0.3), (21, 0.5), (400, 0.9)]),
        with_parameters(distributions.Geometric, 0.2),
    ],
    ids=repr,
)
def test_counts_pass_the_same_test(distribution):
    count = 100000
    found = distribution.sample((count,)).long().bincount()
    wanted = distribution.log_prob(torch.arange(len(found)).double()).exp()
    assert (found / count - wanted).cumsum(0).abs().max() < 2 / math.sqrt(count)


@pytest.mark.parametrize("shape", [0.3, 2.5, 70, 30000])
def test_reparameterised_gradients_give_those_of_the_means(shape):
    shapes = torch.full((20000,), shape, dtype=torch.float64, requires_grad=True)
    gamma, beta = distributions.Gamma(shapes, 1), distributions.Beta(shapes, 1.5)
    for distribution, slope in (gamma, 1), (beta, 1.5 / (shape + 1.5) ** 2):
        (found,) = torch.autograd.grad(distribution.rsample().sum(), shapes)
        assert abs(found.mean() - slope) < 4 * found.std() / math.sqrt(len(found)) + 1e-6 * slope


@pytest.mark.parametrize("shape", [(40, 40), (9, 30), (30, 9)])
@pytest.mark.parametrize("rank", [0, 3, 40])
def test_factorisations_give_the_matrix_back_with_orthonormal_vectors(shape, rank):
    a = torch.randn(shape[0], rank, dtype=torch.float64) @ torch.randn(rank, shape[1]).double()
    (u, s, vt), (values, vectors) = torch.linalg.svd(a), torch.linalg.eigh(a.T @ a)
    for basis in (u, vt, vectors):
        torch.testing.assert_close(
            basis @ basis.T, torch.eye(len(basis)).double(), atol=1e-13, rtol=0
        )
    torch.testing.assert_close(u[:, : len(s)] * s @ vt[: len(s)], a, atol=1e-11, rtol=0)
    torch.testing.assert_close(vectors * values @ vectors.T, a.T @ a, atol=1e-9, rtol=0)
    assert torch.linalg.matrix_rank(a) == min(rank, *shape)


def test_inverses_and_tails_keep_the_precision_of_float64():
    p = torch.logspace(-300, -0.31, 999, dtype=torch.float64)
    back = torch.special.log_ndtr(torch.special.ndtri(p))
    torch.testing.assert_close(back, p.log(), rtol=1e-13, atol=0)
    # Either side of the shape from which another formula takes over.
    a = torch.tensor([[9999.5], [10000.5]], dtype=torch.float64)
    x = a[0] + 50 * torch.arange(-9, 10)
    step = (a[0] * x.log() - x - a[1].lgamma()).exp()
    torch.testing.assert_close(-torch.igamma(a, x).diff(dim=0)[0], step, rtol=0, atol=2e-9)


@PLACES
@pytest.mark.parametrize("kind", [torch.optim.SGD, torch.optim.Adagrad])
def test_sparse_gradients_train_as_dense_ones(kind, place):
    def trained(sparse):
        torch.manual_seed(1)
        model = nn.EmbeddingBag(30, 4, sparse=sparse).to(place)
        optimizer = kind(model.parameters(), 0.1)
        for words in torch.randint(20, (3, 5, 6), device=place):
            optimizer.zero_grad()
            model(words).square().sum().backward()
            optimizer.step()
        assert model.weight.grad.is_sparse == sparse
        return model.weight

    torch.testing.assert_close(trained(True), trained(False))
