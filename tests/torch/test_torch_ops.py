"""Runs small PyTorch programs stock and then on samebits, and compares the results."""

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

import samebits.torch

INDEX = torch.tensor([2, 0, 2, 1])


def trained(kind, **settings):
    def run(x):
        weight = nn.Parameter(x.detach().clone())
        optimizer = kind([weight], lr=0.1, **settings)
        for _ in range(3):
            optimizer.zero_grad()
            weight.sin().sum().backward()
            nn.utils.clip_grad_norm_([weight], 2.0)
            optimizer.step()
        return weight.detach() * x

    return run


def packed(module):
    def run(x):
        sequence = nn.utils.rnn.pack_padded_sequence(x[0], [4, 3, 3, 2, 1, 1])
        return nn.utils.rnn.pad_packed_sequence(module(sequence)[0])[0]

    return run


def on_first(module):
    return lambda x: module(x[0])[0]


torch.manual_seed(0)
ENCODER = nn.TransformerEncoderLayer(8, 2, 16, 0.0, "gelu", batch_first=True)
# Each takes x[3, 4, 6, 8].
PROGRAMS = {
    "arithmetic": lambda x: (2 - x * x[0]) / (x.exp() + 1) - x.abs().sqrt().log().add(x, alpha=0.3),
    "more arithmetic": lambda x: (x**2 + 1).rsqrt() + x.sigmoid() ** x.cos() + x.erf() * x.expm1(),
    "in place": lambda x: x.clone().mul_(2).tanh_().clone().clamp_(-0.5, 0.7),
    "activations": lambda x: (
        F.relu(x) + F.elu(x) + F.silu(x) + F.leaky_relu(x) + F.relu6(4 * x) + F.logsigmoid(x)
    ),
    "reductions": lambda x: (
        x.sum((0, 2)) + x.mean() + x.var((0, 2)) + x.std() + x.amax((0, 2)) + x.norm()
    ),
    "places": lambda x: x.max(1).values.cumsum(1).sort(-1).values.topk(3, 1).values + x.argmin(),
    "products": lambda x: (
        (x @ x.mT).sum()
        + x[0, 0] @ x[1, 1, 1]
        + x[0, 0, 0] @ x[0, 0, 1]
        + torch.einsum("abcd,abed->c", x, x)
    ),
    "indexing": lambda x: (
        x[INDEX] + x.index_select(0, INDEX) + x.gather(0, INDEX.view(4, 1, 1, 1).expand(4, 4, 6, 8))
    ),
    "assignment": lambda x: x.index_put((x > 0,), x[0, 0, 0, 0]).scatter(1, x.argmax(1, True), 2.0),
    "embedding": lambda x: F.embedding(INDEX, x[0, 0], padding_idx=0),
    "ranges": lambda x: x * torch.arange(8.0) + torch.arange(1, 3, 0.25) + torch.arange(8) / 3,
    "cross-entropy": lambda x: F.cross_entropy(
        x[0, :, 0], INDEX, torch.ones(8), ignore_index=0, label_smoothing=0.1
    ),
    "other losses": lambda x: (
        F.mse_loss(x, x.flip(0)) + F.binary_cross_entropy_with_logits(x, x.detach().softmax(1))
    ),
    "robust losses": lambda x: (
        F.huber_loss(x, x.flip(0)) + F.smooth_l1_loss(x, x.flip(1)) + F.l1_loss(x, 2 * x)
    ),
    "probabilities": lambda x: (
        F.binary_cross_entropy(x.sigmoid(), x.detach().softmax(1))
        + F.softplus(x) * torch.allclose(x, x)
    ),
    "conv2d": nn.Sequential(
        nn.Conv2d(4, 6, 3, 2, 1, groups=2, bias=False), nn.BatchNorm2d(6), nn.MaxPool2d(2, 1)
    ),
    "conv1d": lambda x, layer=nn.Conv1d(6, 3, 2, dilation=2): F.max_pool1d(layer(x[0]), 2),  # noqa: B008
    "frozen batch norm": nn.BatchNorm2d(4).eval(),
    "pooling": nn.Sequential(
        nn.AvgPool2d(3, 1, 1), nn.AdaptiveAvgPool2d((4, 3)), nn.AdaptiveAvgPool2d(1)
    ),
    "norms": nn.Sequential(nn.LayerNorm((6, 8)), nn.RMSNorm(8), nn.Linear(8, 3)),
    "weight norm": nn.utils.parametrizations.weight_norm(nn.Linear(8, 3)),
    "a float64 scalar": lambda x: x * torch.tensor(0.1, dtype=torch.float64),
    "lstm": on_first(nn.LSTM(8, 5, 2, batch_first=True, bidirectional=True)),
    "gru": on_first(nn.GRU(8, 5, bias=False)),
    "packed lstm": packed(nn.LSTM(8, 5)),
    "packed gru": packed(nn.GRU(8, 5, 2, bidirectional=True)),
    "gradient penalty": lambda x: torch.autograd.grad(
        (x @ x.mT).tanh().sum(), x, create_graph=True
    )[0],
    "attention": lambda x: F.scaled_dot_product_attention(x, x[:1], x, is_causal=True),
    "attention with a bias": lambda x: F.scaled_dot_product_attention(x, x, x, x[0, :, :, :6]),
    "encoder": lambda x: ENCODER(x[0], src_key_padding_mask=torch.arange(6) > INDEX[:, None] + 2),
    "SGD": trained(torch.optim.SGD, momentum=0.9, weight_decay=0.1),
    "Adam": trained(torch.optim.Adam),
    "AdamW on lists": trained(torch.optim.AdamW, foreach=True),
    "fused AdamW": trained(torch.optim.AdamW, fused=True, weight_decay=0.5),
    "Adam with decay": trained(torch.optim.Adam, weight_decay=0.5, betas=(0.5, 0.9), eps=0.1),
    "AMSGrad": trained(torch.optim.Adam, amsgrad=True, maximize=True),
    "Adagrad": trained(torch.optim.Adagrad),
    "Adadelta": trained(torch.optim.Adadelta),
    "Adamax": trained(torch.optim.Adamax),
    "NAdam": trained(torch.optim.NAdam),
    "RAdam": trained(torch.optim.RAdam),
    "RMSprop": trained(torch.optim.RMSprop),
}
X = torch.randn(3, 4, 6, 8)


def results(program):
    x = X.clone().requires_grad_()
    y = program(x)
    owned = list(program.parameters()) if isinstance(program, nn.Module) else []
    return [y.detach(), *torch.autograd.grad((y * y.detach().cos()).sum(), [x, *owned])]


STOCK = {name: results(program) for name, program in PROGRAMS.items()}
samebits.torch.enable()


@pytest.mark.parametrize("name", PROGRAMS)
def test_agrees_with_stock(name):
    for ours, theirs in zip(results(PROGRAMS[name]), STOCK[name], strict=True):
        scale = max(1, abs(theirs.numpy()).max())
        assert (
            ours.shape == theirs.shape and abs(ours.numpy() - theirs.numpy()).max() < 2e-4 * scale
        )


@pytest.mark.parametrize(
    "name", ["lstm", "encoder", "norms", "conv1d", "cross-entropy", "products"]
)
def test_evaluation_modes_give_the_same_bits(name):
    wanted = results(PROGRAMS[name])[0]
    ENCODER.eval()
    for mode in (torch.no_grad, torch.inference_mode):
        with mode():
            assert torch.equal(PROGRAMS[name](X.clone()), wanted)


@pytest.mark.parametrize(
    ("call", "part"),
    [
        (lambda: torch.special.airy_ai(X), "aten.special_airy_ai"),
        (lambda: torch.special.airy_ai(torch.arange(3)), "aten.special_airy_ai"),
        (lambda: torch.compile(lambda x: torch.special.airy_ai(x) + 1, fullgraph=True)(X), "airy"),
        (lambda: X.cfloat().sin(), "aten.sin.default for complex"),
        (lambda: X.cdouble() * 1j, "complex128"),
        (lambda: X[0, 0].to_sparse().tanh(), "sparse"),
    ],
)
def test_what_is_not_covered_is_named(call, part):
    with pytest.raises(samebits.NotCoveredError, match=part):
        call()


def test_random_numbers_follow_the_generator():
    def draws():
        filled = [
            torch.empty(4000).normal_(3, 2),
            torch.empty(4000).uniform_(2, 4),
            torch.normal(3.0, 1.0, (4000,)),
        ]
        return torch.stack(
            [
                *filled,
                3 + torch.randn(4000),
                6 * torch.rand(4000),
                F.dropout(torch.full((4000,), 3.0)),
                F.dropout(torch.full((4000,), 3.0), 0.1, inplace=True),
                torch.empty(4000).exponential_(1 / 3),
                torch.multinomial(torch.tensor([1.0, 0, 0, 0, 3], dtype=torch.float64), 4000, True),
                4 * torch.multinomial(torch.tensor([1.0, 3]).expand(4000, 2), 1)[:, 0],
            ]
        )

    state, first = torch.get_rng_state(), draws()
    assert not torch.equal(first, draws()) and (first.mean(1) - 3).abs().max() < 0.2
    torch.set_rng_state(state)
    assert torch.equal(first, draws())


def test_dropout_drops_the_same_places_of_the_gradient():
    x = X.clone().requires_grad_()
    y = F.dropout(x, 0.5)
    y.sum().backward()
    assert torch.equal(x.grad, 2.0 * (y != 0)) and torch.equal(y, x * x.grad)


def test_a_checkpointed_layer_gets_the_same_gradient():
    layer, gradients = nn.Sequential(nn.Linear(8, 8), nn.Dropout(), nn.LayerNorm(8)), []
    for run in (layer, lambda x: checkpoint(layer, x, use_reentrant=False)):
        torch.manual_seed(1)
        gradients += torch.autograd.grad(run(X).sin().sum(), layer[0].weight)
    assert torch.equal(*gradients) and gradients[0].any()


def test_adam_takes_more_parameters_than_one_batch_holds():
    weights = [nn.Parameter(torch.zeros(3)) for _ in range(40)]
    for weight in weights:
        weight.grad = torch.ones(3)
    stale = weights[0].exp() * weights[0]
    torch.optim.Adam(weights, lr=0.5).step()
    assert (torch.stack(weights) + 0.5).abs().max() < 1e-6
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        stale.sum().backward()


def test_a_factorisation_checks_for_errors_where_it_is_asked_to():
    a = torch.stack([torch.eye(3), torch.diag(torch.tensor([1.0, 0, 1]))])
    for factor in (torch.linalg.cholesky_ex, torch.linalg.lu_factor_ex, torch.linalg.inv_ex):
        assert factor(a).info.tolist() == [0, 2]
        assert factor(a[0], check_errors=True).info == 0
        with pytest.raises(torch.linalg.LinAlgError, match=r"Batch element 1\): the [a-z ]+ 2 is"):
            factor(a, check_errors=True)


def test_results_behave_like_stock_tensors():
    turned = X.transpose(0, 2)
    assert (turned * 2).stride() == turned.stride()
    out = torch.empty(0)
    for x in (X[0], X):
        assert torch.equal(torch.add(x, x, out=out) * 1, x * 2)


def test_equal_integers_keep_their_order():
    ties = torch.arange(1000) % 2
    odd = list(range(1, 1000, 2))
    assert ties.topk(300).indices.tolist() == odd[:300]
    assert ties.argsort(descending=True)[:500].tolist() == odd


def test_the_last_write_to_a_place_wins():
    many = torch.arange(100_000.0)
    assert torch.zeros(2).index_put((many.long() % 2,), many).tolist() == [99_998, 99_999]
