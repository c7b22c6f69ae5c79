"""Attention has all its derivatives, and one result however it is reached."""

import itertools
import warnings
import weakref
from functools import partial

import pytest
import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import func
from torch.autograd import forward_ad, functional, grad
from torch.distributed.tensor import DeviceMesh, Replicate, Shard, distribute_tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

import samebits.torch

pytestmark = pytest.mark.filterwarnings("ignore")
on_both = pytest.mark.parametrize("device", ["cpu", "cuda"])
attention = F.scaled_dot_product_attention

torch.manual_seed(0)
X, V = torch.randn(2, 1, 4, 3, 3)
SHOWN = torch.tensor([[1, 0, 1], [0, 0, 0], [0, 1, 1]], dtype=torch.bool)
# Each takes x[1, 4, 3, 3] in all roles, and returns that shape.
FORMS = {
    "plain": lambda x: attention(x, x.flip(2), x * 2),
    "causal": lambda x: attention(x[0], x[0].flip(1), x[0], is_causal=True, scale=0.3)[None],
    "bools": lambda x: attention(x, x.flip(2), x, SHOWN.to(x.device)),
    "bias": lambda x: attention(x, x.flip(2), x, x[0, :, :1]),
    "grouped": lambda x: attention(x, x[:, :2], x[:, 2:], enable_gqa=True),
    "broadcast": lambda x: attention(x[None], x[0, 0], x[0, :1])[0],
}


def loss_of(f):
    return lambda x: f(x).sin().sum()


def second_derivative(f, x, v):
    (first,) = grad(loss_of(f)(x.requires_grad_()), x, create_graph=True)
    return grad(first, x, v)[0]


def third_derivative(f, x, v):
    y = loss_of(f)(x.requires_grad_())
    for _ in range(2):
        y = (grad(y, x, create_graph=True)[0] * v).sum()
    return grad(y, x)[0]


def with_dual_input(f, x, v):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(f(forward_ad.make_dual(x, v))).tangent


def with_dual_upstream(f, x, v):
    y = f(x.requires_grad_())
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(grad(y, x, forward_ad.make_dual(v, 2 * v))[0]).tangent


def with_mapped_upstream(f, x, v):
    y = f(x.requires_grad_())
    return func.vmap(lambda dy: grad(y, x, dy, retain_graph=True)[0])(torch.stack([v, 2 * v]))


def checkpointed(f):
    return partial(checkpoint, f, use_reentrant=False)


ROUTES = {
    "second": second_derivative,
    "third": third_derivative,
    "checkpointed": lambda f, x, v: second_derivative(checkpointed(f), x, v),
    "dual_input": with_dual_input,
    "dual_upstream": with_dual_upstream,
    "mapped_upstream": with_mapped_upstream,
    "vectorized_hessian": lambda f, x, v: functional.hessian(loss_of(f), x, vectorize=True),
    "func.vmap": lambda f, x, v: func.vmap(f)(torch.stack([x, v])),
    "func.jvp": lambda f, x, v: func.jvp(f, (x,), (v,))[1],
    "func.jacrev": lambda f, x, v: func.jacrev(f)(x),
    "func.jacfwd": lambda f, x, v: func.jacfwd(f)(x),
    "func.hessian": lambda f, x, v: func.hessian(loss_of(f))(x),
    "func.vmap(grad)": lambda f, x, v: func.vmap(func.grad(loss_of(f)))(torch.stack([x, v])),
}


def derivative(route, f, device):
    return ROUTES[route](f, X.clone().to(device), V.to(device)).detach().cpu()


with warnings.catch_warnings(action="ignore"), sdpa_kernel(SDPBackend.MATH):
    STOCK = {(r, n): derivative(r, FORMS[n], "cpu") for r, n in itertools.product(ROUTES, FORMS)}
    samebits.torch.enable(cuda=True)


def result_and_gradient(f, x, **options):
    torch.manual_seed(1)
    y = f(x := x.clone().requires_grad_())
    return torch.stack([y, grad(y, x, V.to(y), **options)[0]])


def with_dropout(x):
    return attention(x, x.flip(2), x * 2, dropout_p=0.4)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("route", ROUTES)
def test_a_derivative_is_pytorchs_and_has_one_result(route, form):
    found = derivative(route, FORMS[form], "cpu")
    torch.testing.assert_close(found, STOCK[route, form], rtol=1e-4, atol=1e-4)
    assert torch.equal(derivative(route, FORMS[form], "cuda"), found)


@on_both
@pytest.mark.parametrize("route", ["second", "dual_input", "dual_upstream", "mapped_upstream"])
def test_a_derivative_drops_the_weights_that_the_result_did(route, device):
    def by_hand(x):
        return F.dropout((x @ x.flip(2).mT / 3**0.5).softmax(-1), 0.4) @ (x * 2)

    def seeded(f):
        torch.manual_seed(1)
        return derivative(route, f, device)

    torch.testing.assert_close(seeded(with_dropout), seeded(by_hand), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("form", ["bias", "bools", "grouped"])
def test_gradcheck_in_float64(form):
    x = X.to("cuda", torch.float64).requires_grad_()
    options = {"fast_mode": True, "check_batched_grad": True}
    assert torch.autograd.gradcheck(FORMS[form], x, check_forward_ad=True, **options)
    assert torch.autograd.gradgradcheck(FORMS[form], x, check_fwd_over_rev=True, **options)


@on_both
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("f", [*FORMS.values(), with_dropout], ids=[*FORMS, "dropout"])
def test_the_bits_do_not_depend_on_the_way(f, dtype, device):
    x = X.to(device, dtype)
    expected = result_and_gradient(f, x)
    assert torch.equal(result_and_gradient(f, x, create_graph=True), expected)
    assert torch.equal(result_and_gradient(checkpointed(f), x), expected)
    for backend in (SDPBackend.MATH, SDPBackend.FLASH_ATTENTION, SDPBackend.CUDNN_ATTENTION):
        with sdpa_kernel(backend):
            assert torch.equal(result_and_gradient(f, x), expected)
    with torch.autograd.graph.saved_tensors_hooks(lambda x: x.to(device), lambda x: x):
        assert torch.equal(result_and_gradient(f, x), expected)
    for way in (torch.inference_mode()(f), lambda x: func.jvp(f, (x,), (x,))[0]):
        torch.manual_seed(1)
        assert torch.equal(way(x), expected[0])


@on_both
def test_vmap_gives_the_bits_of_a_batch_also_under_autocast(device):
    x = torch.randn(2, 2, 270, 5, device=device)
    for is_narrow in (False, True):
        with torch.autocast(device, torch.bfloat16, is_narrow):
            mapped, whole = func.vmap(attention)(x, x, x), attention(x, x, x)
        assert mapped.dtype is whole.dtype and torch.equal(mapped, whole)


@on_both
def test_dropout_follows_the_randomness_of_vmap(device):
    twice = X.to(device).expand(2, *X.shape)
    for f in (with_dropout, func.grad(loss_of(with_dropout))):
        assert torch.equal(*func.vmap(f, randomness="same")(twice))
        assert not torch.equal(*func.vmap(f, randomness="different")(twice))
        with pytest.raises(RuntimeError, match="randomness"):
            func.vmap(f)(twice)


@on_both
def test_the_result_is_not_kept_and_may_be_changed_as_may_a_mask_of_bools(device):
    x, shown = X.to(device, copy=True).requires_grad_(), SHOWN.to(device, copy=True)
    expected = grad(attention(x, x, x, shown).sum() * 2, x)[0]
    y = attention(x, x, x, shown)
    total, memory = y.mul_(2).sum(), weakref.ref(y.untyped_storage())
    del y
    shown.fill_(False)
    assert memory() is None
    assert torch.equal(grad(total, x)[0], expected)


def test_the_flops_are_counted():
    x = X[0].clone().requires_grad_()
    with FlopCounterMode(display=False) as counter:
        attention(x, x, x).sum().backward()
    assert counter.get_total_flops() == (2 + 5) * 2 * 4 * 3**3


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize(
    "call",
    [
        lambda x: attention(x[0, 0, 0], x, x),
        lambda x: attention(x, x[..., :2], x),
        lambda x: attention(x, x, x[:, :, :2]),
        lambda x: attention(x, x[:, :3], x[:, :3], enable_gqa=True),
        lambda x: attention(x, x, x, x.expand(2, -1, -1, -1)),
        lambda x: attention(x, x, x, x.long()),
        lambda x: attention(x.long(), x.long(), x.long()),
        lambda x: attention(x, x, x, dropout_p=1.5),
    ],
)
def test_bad_operands_raise(call, dtype):
    with pytest.raises((samebits.Error, RuntimeError)):
        call(X.to("cuda", dtype))


@pytest.fixture(scope="module")
def one_rank():
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    yield
    dist.destroy_process_group()


@on_both
@pytest.mark.usefixtures("one_rank")
@pytest.mark.parametrize("has_mask", [False, True])
def test_heads_may_be_sharded(has_mask, device):
    def run(place):
        q, k, v = (place(x.to(device, copy=True), Shard(1)) for x in (X, V, X + V))
        mask = place(SHOWN.to(device), Replicate()) if has_mask else None
        y = attention(q.requires_grad_(), k, v.requires_grad_(), mask)
        y = y.transpose(1, 2).contiguous().view(1, 3, 12)
        return y, *grad(y.square().sum(), (q, v))

    mesh = DeviceMesh(X.to(device).device.type, [0])
    sharded = run(lambda x, placement: distribute_tensor(x, mesh, [placement]))
    for found, expected in zip(sharded, run(lambda x, _: x), strict=True):
        assert torch.equal(found.full_tensor(), expected)
