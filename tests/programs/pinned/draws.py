"""Random numbers, and the initialisers and layers that draw them."""

import torch
import torch.nn.functional as F
from torch import nn

from .inputs import constant, positive, probabilities, real
from .torch_case import case

X, IMAGES = constant(real(7, 37)), real(5, 6, 3, 7)
DEVIATIONS, CHANCES = constant(positive(7, 37)), constant(probabilities(7, 37))


def draw(name, function, *inputs, **options):
    """Draws twice, which also pins how far the first draw moves the generator."""
    case(name, lambda *tensors: [function(*tensors, **options) for _ in range(2)], *inputs)


def fill(name, method, *arguments):
    draw(name, lambda x: getattr(x.clone(), method)(*arguments), X)


def with_own_generator(x):
    own = torch.Generator(x.device).manual_seed(61)
    return [
        torch.rand(37, generator=own),
        torch.randn(37, generator=own),
        torch.normal(x, 0.3, generator=own),
        torch.bernoulli(x, generator=own),
        torch.multinomial(x, 5, generator=own),
        torch.multinomial(x, 5, replacement=True, generator=own),
        x.clone().uniform_(generator=own),
        x.clone().normal_(generator=own),
        x.clone().bernoulli_(generator=own),
        x.clone().exponential_(generator=own),
        torch.rand(37),
    ]


def initial_parameters(make):
    return [parameter.detach() for parameter in make().parameters()]


draw("rand", torch.rand, size=(7, 37))
draw("randn", torch.randn, size=(7, 37))
draw("rand/out", lambda x: torch.rand(37, out=x.new_empty(0)), X)
for name, function in {"rand_like": torch.rand_like, "randn_like": torch.randn_like}.items():
    draw(name, function, X)
    draw(f"{name}/transposed", lambda x, f=function: f(x.t()), X)
fill("uniform", "uniform_")
fill("uniform/range", "uniform_", -0.3, 1.7)
draw("uniform/transposed", lambda x: x.clone().t().uniform_(), X)
fill("normal/in-place", "normal_")
fill("normal/in-place/moments", "normal_", 0.3, 1.7)
draw("normal/numbers", lambda: torch.normal(0.3, 1.7, (7, 37)))
draw("normal/means", torch.normal, X)
draw("normal/means-and-number", torch.normal, X, std=1.7)
draw("normal/deviations", lambda deviations: torch.normal(0.3, deviations), DEVIATIONS)
draw("normal/tensors", torch.normal, X, DEVIATIONS)
draw("bernoulli", torch.bernoulli, CHANCES)
draw("bernoulli/number", torch.bernoulli, X, p=0.3)
fill("bernoulli/in-place", "bernoulli_")
fill("bernoulli/in-place/number", "bernoulli_", 0.3)
draw("bernoulli/in-place/tensor", lambda x, p: x.clone().bernoulli_(p), X, CHANCES)
draw("bernoulli/booleans", lambda x: x.bool().bernoulli_(0.3), X)
fill("exponential", "exponential_")
fill("exponential/rate", "exponential_", 1.7)
draw("multinomial", torch.multinomial, DEVIATIONS, num_samples=20)
draw("multinomial/one", torch.multinomial, constant(positive(301)), num_samples=1)
draw("multinomial/replacement", torch.multinomial, DEVIATIONS, num_samples=90, replacement=True)
draw(
    "multinomial/many",
    torch.multinomial,
    constant(positive(1001)),
    num_samples=900,
    replacement=True,
)
draw("randint", torch.randint, high=1000, size=(37,))
draw("randperm", torch.randperm, n=37)
case("own-generator", with_own_generator, CHANCES)

draw("dropout", F.dropout, IMAGES, p=0.3)
draw("dropout/in-place", lambda x: F.dropout(x.clone(), 0.3, inplace=True), IMAGES)
draw("dropout/transposed", lambda x: F.dropout(x.mT, 0.3), IMAGES)
case("dropout/off", lambda x: [F.dropout(x, 0), F.dropout(x, 0.3, False), torch.rand(5)], IMAGES)
draw(
    "dropout/factors",
    lambda x: torch.ops.samebits.dropout_factors([7, 37], 0.3, device=x.device),
    X,
)
draw("dropout/func", lambda x: torch.func.grad(lambda x: F.dropout(x, 0.3).square().sum())(x), X)
draw("dropout/vmap/same", torch.vmap(lambda x: F.dropout(x, 0.3), randomness="same"), X)
draw("dropout2d", F.dropout2d, IMAGES, p=0.3)
draw("alpha_dropout", F.alpha_dropout, IMAGES, p=0.3, training=True)
draw("gumbel_softmax", F.gumbel_softmax, real(7, 37), tau=0.7)
case(
    "native_dropout_backward",
    lambda dy, x: torch.ops.aten.native_dropout_backward(dy, x > 0, 1.7),
    X,
    X,
)

for name in (
    "xavier_uniform",
    "xavier_normal",
    "kaiming_uniform",
    "kaiming_normal",
    "trunc_normal",
):
    draw(f"init/{name}", lambda x, name=name: getattr(nn.init, f"{name}_")(x.clone()), X)
for name, make in {
    "linear": lambda: nn.Linear(37, 19),
    "conv2d": lambda: nn.Conv2d(6, 4, 3),
    "embedding": lambda: nn.Embedding(37, 19, padding_idx=2),
    "lstm": lambda: nn.LSTM(7, 5),
    "multihead_attention": lambda: nn.MultiheadAttention(20, 4),
}.items():
    draw(f"init/{name}", initial_parameters, make=make)
