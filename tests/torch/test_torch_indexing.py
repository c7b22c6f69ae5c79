"""Indexing, embeddings, multinomial and dropout, against unmodified PyTorch and under its tools."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.fx.experimental.proxy_tensor import make_fx
from torch.utils._pytree import tree_map
from torch.utils.checkpoint import checkpoint

import samebits.torch
from samebits.torch._gate import host, pytorchs_kernels

pytestmark = pytest.mark.filterwarnings("ignore")
samebits.torch.enable(cuda=True)
PLACES = pytest.mark.parametrize("place", ["cpu", "cuda"])
TYPES = [torch.float32, torch.bfloat16, torch.float64, torch.int64, torch.int8, torch.uint8]


def operands(place, dtype=torch.float32):
    """Returns x[4, 3, 5] of small whole numbers, whose sums are exact, and indices that repeat."""
    x = (torch.arange(60) * 7 % 11 - 4).view(5, 3, 4).permute(2, 1, 0)
    return x.to(place, dtype, copy=True), torch.tensor([2, 0, 2, 1], device=place)


def spread(i, x):
    return i.view(4, 1, 1).expand(x.shape)


def assigned(x, index, values):
    x[index] = values
    return x


EXPRESSIONS = {
    "neighbouring indices": lambda x, i: x[:, i[:, None], i - 3],
    "separate indices": lambda x, i: x[i[:, None], :, i.int()],
    "masks": lambda x, i: [x[x > 0], x[:, x[0] > 0], x[i > 0, :, 1], x[x != x], x[(x > 0).cpu()]],
    "nonzero": lambda x, i: [x.nonzero(), x[0, 0].nonzero(), x[0, 0, 0].nonzero(), x[:0].nonzero()],
    "masked_select": lambda x, i: x[:, :1].masked_select(x[0] > 0),
    "reads": lambda x, i: [x.index_select(-1, i), x.gather(0, spread(i, x)), F.embedding(i, x[0])],
    "flip": lambda x, i: [x.flip(1), x.flip(0, -1), x[0, 0, 0].flip(0)],
    "fill by a mask": lambda x, i: assigned(x, (slice(None), x[0, :, 0] > 0), 3),
    "values by a mask": lambda x, i: assigned(x, x > 0, x[x > 0].flip(0)),
    "accumulate": lambda x, i: x.index_put((i, i - 3), x[:, 0], accumulate=True),
    "index_add": lambda x, i: x.index_add(2, i, x[..., :4], alpha=2),
    "index_copy": lambda x, i: x.index_copy(1, i[:2], x[:, :2]),
    "scatter": lambda x, i: [x.scatter(0, spread(i, x), 3), x.scatter_add(0, spread(i, x), x)],
    "scatter_reduce": lambda x, i: [
        x.scatter_reduce(0, spread(i, x), x, reduce, include_self=include_self)
        for reduce in ("sum", "prod", "mean", "amax", "amin")
        for include_self in (True, False)
    ],
    "index_reduce": lambda x, i: [
        x.index_reduce(0, i, x, reduce, include_self=include_self)
        for reduce in ("prod", "mean", "amax", "amin")
        for include_self in (True, False)
    ],
}


@PLACES
@pytest.mark.parametrize("name", EXPRESSIONS)
def test_values_are_pytorchs(name, place):
    for dtype in TYPES:
        with pytorchs_kernels():
            expected = EXPRESSIONS[name](*operands("cpu", dtype))
        found = EXPRESSIONS[name](*operands(place, dtype))
        torch.testing.assert_close(found, expected, rtol=0, atol=0, check_device=False)


def with_special_values(x):
    """Floats get both zeros, both infinities, a NaN and a subnormal."""
    if x.is_floating_point():
        subnormal = torch.finfo(x.dtype).smallest_normal / 4
        specials = [[-0.0, torch.inf, torch.nan], [subnormal, -torch.inf, 0.0]]
        x[1:3, :, 2] = torch.tensor(specials, dtype=x.dtype, device="cpu")
    return x


def into_outputs(x):
    outputs = [x.new_empty(0) for _ in range(5)]
    torch.split_with_sizes_copy(x, [1, 0, 2, 1, 1], -1, out=outputs)
    return outputs


def copied_lists(x):
    targets = [x.new_zeros(3, 5) for _ in range(8)]
    torch._foreach_copy_(targets[:4], [x[0], x[1, 0], x[2].flip(0), x[3, 0, 0]])
    torch._foreach_copy_(targets[4:], [targets[0], targets[4], x[0].int(), targets[5]])
    return targets


def search_all(x):
    rows, order = x.sort(stable=True)
    return [
        torch.searchsorted(rows, x, right=True, out_int32=True),
        torch.searchsorted(x, x.flip(0), sorter=order),
        torch.bucketize(x, rows[1, 1]),
        torch.bucketize(1.5, rows[1, 1]),
    ]


def sparse_parts(x):
    coo, csr, csc = x.to_sparse(), x.to_sparse_csr(), x.to_sparse_csc()
    return [
        coo,
        csr,
        csc,
        coo.to_sparse_csc(),
        csc.to_sparse_csr(),
        csr.to_sparse(),
        x.to_sparse(1),
    ]


# The device composes these of other ops.
COMPOSED = {
    "many parts": lambda x: [torch.stack([x[i % 4] for i in range(300)], 1), torch.cat([x] * 5, 1)],
    "many buffers": lambda x: torch.cat([x[: i % 3].clone() for i in range(200)]),
    "pieces": lambda x: [*torch.unbind_copy(x, 2), *into_outputs(x)],
    "mixed parts": lambda x: torch.cat([x[0].half(), x[0].int(), x[0] > 0, x[3].char()]),
    "lists": copied_lists,
    "search": search_all,
    "many candidates": lambda x: torch.isin(x, torch.cat([x[1].flatten()] * 5)),
    "unique": lambda x: x[..., 3:].clamp(0, 1).unique(dim=1, return_inverse=True),
    "unique rows": lambda x: x[0].repeat(3, 1).unique(dim=0, return_inverse=True),
    "runs": lambda x: x.clamp(0, 1).unique_consecutive(True, True),
    "signs": lambda x: [x.signbit(), x.nan_to_num(), x.nan_to_num(1, 1e39), x.heaviside(x[0])],
    "bits": lambda x: [*x.frexp(), x.nextafter(x[1]), x.nextafter(-x)],
    "median": lambda x: [*x.repeat(1, 1, 19).median(-1), *x.flatten().nanmedian(0)],
    "sparse": lambda x: sparse_parts(x[1].clamp(min=0)),
    "complex": lambda x: [(z := x.cfloat()).roll(1), z[:, [2, 0]], z.masked_fill(z == 2, 1j)],
    "unsigned": lambda x: torch.cat([y := (x > 0).int().view(torch.uint32), y]),
}


@pytest.mark.parametrize("name", COMPOSED)
def test_composed_ops_give_pytorchs_values_without_the_host(name, monkeypatch):
    monkeypatch.setattr(host, "run_on_copies", lambda op, *_, **__: pytest.fail(f"{op} on host"))
    for dtype in TYPES[:3] if name == "bits" else TYPES:
        with pytorchs_kernels():
            expected = COMPOSED[name](with_special_values(operands("cpu", dtype)[0]))
        found = COMPOSED[name](with_special_values(operands("cuda", dtype)[0]))
        with pytorchs_kernels():
            found = tree_map(torch.Tensor.cpu, found)
            torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)


@PLACES
def test_a_write_may_read_from_its_target(place):
    x, i = operands(place)
    expected = x.index_add(0, i, x), i.scatter(0, i, i.flip(0)), i.scatter_reduce(0, i, i, "mean")
    assert torch.equal(x.index_add_(0, i, x), expected[0])
    if place == "cuda":
        j = i.clone()
        assert torch.equal(j.scatter_(0, j, j.flip(0)), expected[1])
        assert torch.equal(i.scatter_reduce_(0, i, i, "mean"), expected[2])


WRITES = {
    "index_put": lambda x, i: x.index_put_((i,), torch.ones_like(x)),
    "accumulate": lambda x, i: x.index_put_((i,), torch.ones_like(x), accumulate=True),
    "index_add": lambda x, i: x.index_add_(0, i, torch.ones_like(x)),
    "index_copy": lambda x, i: x.index_copy_(0, i, torch.ones_like(x)),
    "index_reduce": lambda x, i: x.index_reduce_(0, i, torch.ones_like(x), "mean"),
    "scatter": lambda x, i: x.scatter_(0, i, 1),
    "scatter_add": lambda x, i: x.scatter_add_(0, i, torch.ones_like(x)),
    "scatter_reduce": lambda x, i: x.scatter_reduce_(0, i, torch.ones_like(x), "amax"),
}


@pytest.mark.parametrize(
    ("place", "dtype"), [("cpu", torch.float32), ("cuda", torch.float32), ("cuda", torch.int64)]
)
@pytest.mark.parametrize("name", WRITES)
def test_a_write_out_of_range_is_an_error_and_touches_nothing(name, place, dtype):
    memory = torch.zeros(12, dtype=dtype, device=place)
    with pytest.raises(IndexError):
        WRITES[name](memory[4:8], torch.tensor([4, -5, 7, 1 << 32], device=place)).cpu()
    assert not memory.any()


@PLACES
@pytest.mark.parametrize(
    "mistake",
    [
        lambda x, i: x[i + 2],
        lambda x, i: x[i, i[:3]],
        lambda x, i: x[:, i > 0],
        lambda x, i: x.index_select(3, i),
        lambda x, i: F.embedding(i - 1, x[0]),
        lambda x, i: x.index_put((i, i, i, i), x[0, 0, 0]),
        lambda x, i: x.index_put((i[:3] > 0,), x[0, 0, 0]),
        lambda x, i: x.index_put((i.float(),), x),
        lambda x, i: x.index_copy(0, i, x[:1]),
    ],
)
def test_bad_indices_are_an_index_error(mistake, place):
    with pytest.raises(IndexError):
        mistake(*operands(place)).cpu()


@PLACES
@pytest.mark.parametrize(
    "mistake",
    [
        lambda x, i: x.index_put((i,), x[:2]),
        lambda x, i: x.scatter(0, spread(i, x), x[:1]),
        lambda x, i: x.scatter_reduce(0, spread(i, x), x, "median"),
        lambda x, i: x.long().scatter(0, spread(i, x), x),
        lambda x, i: x.flip(0, -3),
        lambda x, i: torch.multinomial(x[0], 1),
        lambda x, i: torch.multinomial(x[0] * 0, 1, True),
        lambda x, i: torch.multinomial(x[0].abs() / 0, 1, True),
        lambda x, i: torch.bernoulli(x),
        lambda x, i: torch.normal(x, x),
    ],
)
def test_what_pytorch_rejects_is_an_error(mistake, place):
    with pytorchs_kernels(), pytest.raises(RuntimeError):
        mistake(*operands("cpu"))
    with pytest.raises(RuntimeError):
        mistake(*operands(place))


def test_a_mask_makes_no_wait_if_it_is_on_the_cpu_or_only_fills():
    x, i = operands("cuda")
    on_cpu = (x > 0).cpu()
    x[i + 9]  # The next wait reports this.
    x[on_cpu] = x[on_cpu] + 1
    x[x < 0] = 0
    with pytest.raises(IndexError):
        x.cpu()


def bag(mode, **options):
    def run(table, i):
        return F.embedding_bag(i, table, i.new_tensor([0, 3, 3]), mode=mode, **options)

    return run


DIFFERENTIABLE = {
    "embedding": lambda x, i: F.embedding(i.view(2, 2), x, padding_idx=3),
    "sum of a bag": lambda x, i: bag("sum", per_sample_weights=x[:, 0])(x, i),
    "mean of a bag": bag("mean", padding_idx=0),
    "maximum of a bag": bag("max"),
    "index": lambda x, i: x[i, i % 2] + x.index_select(0, i)[:, 0],
    "index_add": lambda x, i: x.index_add(0, i, x * x, alpha=0.3),
    "scatter_reduce": lambda x, i: x.scatter_reduce(0, i[:, None].expand(4, 2), x * x, "mean"),
    "dropout": lambda x, i: seeded(F.dropout, x, 0.3),
}


@PLACES
@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_two_derivatives_in_float64_are_the_numerical_ones(name, place):
    x = torch.linspace(-1, 2, 8, dtype=torch.float64, device=place).view(4, 2).requires_grad_()
    inputs = x, operands(place)[1]
    assert gradcheck(DIFFERENTIABLE[name], inputs, check_forward_ad=True)
    assert gradgradcheck(DIFFERENTIABLE[name], inputs)


@PLACES
def test_an_embeddings_gradient_in_float64_is_pytorchs(place):
    def gradient(place):
        x, i = operands(place, torch.float64)
        table = x[0].requires_grad_()
        y = F.embedding(i, table, padding_idx=1, scale_grad_by_freq=True)
        return torch.autograd.grad(y, table, x[:, 1].detach())[0].cpu()

    with pytorchs_kernels():
        expected = gradient("cpu")
    assert torch.equal(gradient(place), expected)


def seeded(function, *arguments, **options):
    torch.manual_seed(5)
    return function(*arguments, **options)


@PLACES
@pytest.mark.parametrize(("classes", "samples"), [(1, 3), (5, 1), (33, 700), (1025, 700)])
def test_multinomial_finds_the_class_of_each_integer_of_the_generator(classes, samples, place):
    """With weights of 0 and 1, each class that can occur has the same share of the integers."""
    weights = (torch.arange(classes) % 3 != 1).float()
    possible, share = weights.nonzero()[:, 0], int(torch.tensor(float(2**52 // classes)))
    integers = seeded(torch.empty(2, samples, dtype=torch.int64).random_)
    expected, following = possible[integers % (share * len(possible)) // share], torch.rand(3)
    found = seeded(torch.multinomial, weights.expand(2, -1).to(place), samples, True)
    assert torch.equal(found.cpu(), expected) and torch.equal(torch.rand(3), following)


def dropout(x):
    """For this p, 1 / (1 - p) in float32 is not the rounded one of float64."""
    return F.dropout(x, 0.15)


def by_dual_numbers(x):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(dropout(forward_ad.make_dual(x, x))).tangent


def by_gradient(function, **options):
    def run(x):
        leaf = torch.ones_like(x, requires_grad=True)
        return torch.autograd.grad(function(leaf), leaf, x, **options)[0]

    return run


def under_inference_mode(x):
    with torch.inference_mode():
        return dropout(x)


# Each makes, from an example, a function that multiplies by the factors of dropout.
TOOLS = {
    "backward": lambda x: by_gradient(dropout),
    "backward with a graph": lambda x: by_gradient(dropout, create_graph=True),
    "checkpoint": lambda x: by_gradient(lambda x: checkpoint(dropout, x, use_reentrant=False)),
    "forward AD": lambda x: by_dual_numbers,
    "jvp": lambda x: lambda x: torch.func.jvp(dropout, (x,), (x,))[1],
    "vjp": lambda x: lambda x: torch.func.vjp(dropout, x)[1](x)[0],
    "vmap": lambda x: torch.vmap(dropout, randomness="different"),
    "make_fx": lambda x: make_fx(lambda x: dropout(x), tracing_mode="fake")(x),
    "export": lambda x: torch.export.export(nn.Dropout(0.15), (x,)).module(),
    "inference_mode": lambda x: under_inference_mode,
    "in place": lambda x: lambda x: F.dropout(x.clone(), 0.15, inplace=True),
    "ten axes": lambda x: lambda x: dropout(x.view(*[1] * 8, 6, 50)).view(6, 50),
}


@PLACES
@pytest.mark.parametrize("tool", TOOLS)
def test_dropout_has_the_same_bits_under_every_tool(tool, place):
    for dtype in (torch.float32, torch.bfloat16):
        x = torch.linspace(-3, 3, 300).view(6, 50).to(dtype)
        expected = seeded(dropout, x)
        assert 25 < (expected == 0).sum() < 65
        assert torch.equal(seeded(TOOLS[tool](x.to(place)), x.to(place)).cpu(), expected)


def test_vmap_can_share_one_mask_of_dropout():
    same = torch.vmap(dropout, randomness="same")
    on_cpu, on_device = (seeded(same, torch.ones(3, 300, device=d)).cpu() for d in ("cpu", "cuda"))
    assert torch.equal(on_cpu, on_device) and (on_cpu == on_cpu[0]).all()
    assert on_cpu.unique().tolist() == pytest.approx([0, 1 / 0.85])
    with pytest.raises(RuntimeError, match="randomness"):
        torch.vmap(dropout)(torch.ones(3, 4))
