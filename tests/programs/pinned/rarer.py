"""Further functions, statistics, factorisations, transforms and layers."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import nn

from .inputs import constant, edges, flags, integers, positive, probabilities, real, small, tied
from .torch_case import NEWEST_ONLY, case, layer

aten, special, linalg = torch.ops.aten, torch.special, torch.linalg
X, SQUARE, TALL = real(3, 19), real(2, 5, 5), real(2, 6, 4)

for name in "tan atan sinh cosh asinh erfc sinc i0 lgamma digamma deg2rad rad2deg angle".split():  # noqa: SIM905
    case(name, getattr(torch, name), X)
    case(f"{name}/edges", getattr(torch, name), edges())
for name in ("asin", "acos", "atanh", "erfinv"):
    case(name, getattr(torch, name), probabilities(3, 19))
for name in ("erfcx", "ndtri", "log_ndtr", "i1", "i0e", "i1e", "entr"):
    case(f"special.{name}", getattr(special, name), probabilities(3, 19))
for name in ("atan2", "hypot", "fmod", "remainder", "fmax", "fmin", "logaddexp2"):
    case(name, getattr(torch, name), X, X)
for name in ("igamma", "igammac"):
    case(name, getattr(torch, name), constant(positive(19)), positive(19))
for name in ("i0", "i1"):
    case(f"modified_bessel_{name}", getattr(special, f"modified_bessel_{name}"), constant(X))
for name in sorted(name for name in special.__all__ if "_polynomial_" in name):
    case(name, getattr(special, name), constant(small(19)), integers(9, 19))
case("acosh", lambda x: (x + 1).acosh(), positive(19))
case("xlog1py", special.xlog1py, X, positive(19))
case("zeta", lambda s, q: special.zeta(s + 1, q), constant(positive(19)), positive(19))
case("polygamma", lambda x: (x.polygamma(1), x.clone().polygamma_(2)), positive(19))
case("mvlgamma", lambda x: (x + 2).mvlgamma(3), positive(19))
case("floor_divide", lambda a, b: (a // b, a.div(b, rounding_mode="trunc")), *[constant(X)] * 2)
case("ldexp", torch.ldexp, X, integers(9, 19))
case("round/decimals", lambda x: (x.round(decimals=2), (99 * x).round(decimals=-1)), X)
case("logspace", lambda: torch.logspace(-3, 2, 11))
case("celu", F.celu, X, alpha=0.7)
case("softshrink", F.softshrink, X)
case("hardshrink", F.hardshrink, X)

case("prod", lambda x: (x.prod(1), x.prod()), X)
case("cumprod", lambda x: x.cumprod(1), X)
case("logcumsumexp", lambda x: x.logcumsumexp(1), X)
case("var/fractional-correction", lambda x: x.var(1, correction=0.5), X)
case("renorm", lambda x: x.renorm(2, 0, 1.5), X)
case("safe_softmax", lambda x: aten._safe_softmax(x, 1), X)
for name in ("median", "nanmedian", "mode", "cummax", "cummin"):
    case(name, getattr(torch, name), tied(3, 19), dim=1)
for name in ("quantile", "nanquantile"):
    case(name, getattr(torch, name), X, probabilities(4), dim=1)
    case(f"{name}/number", getattr(torch, name), X, q=0.3)
case("kthvalue", lambda x: x.kthvalue(4), tied(3, 19))
case("unique", lambda x: (x.unique(True, True, True), aten._unique(x)[0]), constant(tied(3, 19)))
case("histc", lambda x: x.histc(7), constant(X))
case(
    "histogram",
    lambda x, w: x.histogram(5, weight=w, density=True),
    constant(X),
    constant(positive(3, 19)),
)
case("bincount/weights", torch.bincount, integers(5, 40), constant(real(40)))

for how in ("sum", "prod", "mean", "amax", "amin"):
    case(
        f"scatter_reduce/{how}",
        lambda x, i, v, how=how: x.scatter_reduce(1, i, v, how, include_self=how != "mean"),
        real(3, 5),
        integers(5, 3, 9),
        real(3, 9),
    )
case(
    "scatter_reduce/in-place",
    lambda x, i: x.clone().scatter_reduce_(1, i, x, "sum"),
    X,
    integers(9, 3, 19),
)
case(
    "index_reduce",
    lambda x, i: (x.index_reduce(1, i, x, "mean"), x.clone().index_reduce_(1, i, x, "amax")),
    X,
    integers(9, 19),
)
case("put", lambda x, i: (x.put(i, x[0], True), x.clone().put_(i, x[1], True)), X, integers(9, 19))
case(
    "masked_index",
    lambda x, m, i: aten._unsafe_masked_index(x, m, [i], 0.5),
    real(9),
    flags(19),
    integers(9, 19),
)


def definite(a):
    return a @ a.mT + torch.eye(a.shape[-1])


def rank_into(form, a, **tolerance):
    placed = {name: x.to(a.device) if torch.is_tensor(x) else x for name, x in tolerance.items()}
    return getattr(aten.linalg_matrix_rank, form)(a, **placed, out=a.new_empty(0).long())


case("cholesky", lambda a: linalg.cholesky(definite(a)), SQUARE)
case(
    "cholesky_solve",
    lambda a, b: (b.cholesky_solve(a), a.cholesky_inverse()),
    *[constant(SQUARE)] * 2,
)
case("cholesky_solve/gradient", torch.cholesky_solve, SQUARE, SQUARE)
case("solve_triangular", lambda a, b: linalg.solve_triangular(a, b, upper=True), SQUARE, SQUARE)
case("triangular_solve", lambda a, b: b.triangular_solve(a)[0], SQUARE, SQUARE)
case("solve", linalg.solve, SQUARE, real(2, 5, 3))
case("lu", linalg.lu, TALL)
case("lu_solve", lambda a, b: linalg.lu_solve(*linalg.lu_factor(a), b), SQUARE, SQUARE)
for name in ("inv", "det", "slogdet", "eigh"):
    case(name, getattr(linalg, name), SQUARE)
for name in ("qr", "svdvals", "pinv"):
    case(name, getattr(linalg, name), TALL)
case("svd", linalg.svd, TALL, full_matrices=False)
for form, tolerance in {
    "out": {"tol": 0.9},
    "out_tol_tensor": {"tol": torch.tensor(0.9)},
    "atol_rtol_float_out": {"atol": 0.9},
    "atol_rtol_tensor_out": {"atol": torch.tensor(0.9)},
}.items():
    case(f"matrix_rank/{form}", partial(rank_into, form), constant(TALL), **tolerance)
case("lstsq", lambda a, b: linalg.lstsq(a, b).solution, TALL, real(2, 6, 2))
case("ormqr", lambda a: (torch.ormqr(*a.geqrf(), a), torch.orgqr(*a.geqrf())), constant(TALL))
case("matrix_exp", linalg.matrix_exp, SQUARE)
case(f"matrix_sqrth{NEWEST_ONLY}", lambda a: linalg.matrix_sqrth(definite(a)), SQUARE)
case(f"polar_decomposition{NEWEST_ONLY}", lambda a: linalg.polar(a), TALL)
case("cross", linalg.cross, real(5, 3), real(5, 3))
case("addbmm", torch.addbmm, real(5, 5), SQUARE, SQUARE, alpha=0.7)
case("cdist/p1.5", torch.cdist, real(4, 9), real(5, 9), p=1.5)
case("pdist", F.pdist, real(5, 9))


def spectrogram(x):
    return x.stft(20, 7, window=torch.hann_window(20), return_complex=True)


def complex_arithmetic(a, b):
    z, w = torch.complex(a, b), torch.polar(a, b)
    return (z * w + 1j) / (w - 2).exp(), -z.conj() * 2, z.reciprocal().sum(1), z.mean(), z.angle()


case("stft", lambda x: spectrogram(x).abs(), real(2, 90))
case("istft", lambda x: spectrogram(x).istft(20, 7, window=torch.hann_window(20)), real(2, 90))
case("fft", lambda x: torch.fft.ifft(torch.fft.fft2(x), norm="ortho"), real(6, 67))
case("complex", complex_arithmetic, constant(X), constant(X))


def complex_draws(x):
    z, w = (f(x.shape, dtype=torch.cfloat, device=x.device) for f in (torch.rand, torch.randn))
    added = z.index_add(0, torch.zeros(len(x), dtype=torch.long, device=x.device), w)
    return torch.view_as_real(torch.stack([added, torch.rand_like(z), torch.randn_like(z)]))


def complex_assignment(a, b):
    z = torch.complex(a, b)
    z[torch.tensor([1, 0], device=z.device)] = torch.complex(b, a)[:2]
    # The gradient of indexing calls this op, except under a dispatch mode.
    twice = [torch.tensor([2, 2], device=z.device)]
    return torch.ops.aten._index_put_impl_(z, twice, torch.complex(a, -b)[:2], accumulate=True)


def complex_products(a, b):
    z = torch.complex(a, b)
    put = z.index_put([torch.tensor([1, 1], device=z.device)], z[0], accumulate=True)
    return z @ z.mH, z @ z[0], z[None] @ z.mT[None], put, z[[0, 0]]


case("complex_draws", complex_draws, constant(X))
case("complex_assignment", complex_assignment, real(3, 40), real(3, 40))
case("complex_products", complex_products, real(3, 40), real(3, 40))
case("fftfreq", lambda: (torch.fft.fftfreq(11, 0.3), torch.fft.rfftfreq(12, 0.3)))
for name in ("hann", "hamming", "blackman", "bartlett", "kaiser"):
    case(f"{name}_window", lambda name=name: getattr(torch, f"{name}_window")(19))

VOLUME, IMAGE = real(2, 2, 5, 6, 7), real(2, 2, 8, 9)
layer("Conv3d", lambda: nn.Conv3d(2, 4, 3, (1, 2, 1), 1, groups=2), VOLUME)
layer("ConvTranspose3d", lambda: nn.ConvTranspose3d(2, 3, 2, 2, output_padding=1), VOLUME)
layer("Bilinear", lambda: nn.Bilinear(19, 19, 4), X, X)
layer("EmbeddingBag/max", lambda: nn.EmbeddingBag(7, 5, mode="max"), integers(7, 3, 4))
layer(
    "Embedding/limited",
    lambda: nn.Embedding(7, 5, max_norm=0.2, scale_grad_by_freq=True),
    integers(7, 19),
)
case(
    "exported_bag",
    lambda w, i: aten._embedding_bag(w, i, torch.tensor([0, 2]))[0],
    X,
    integers(3, 5),
)
for name in ("max_pool3d", "avg_pool3d"):
    case(name, getattr(F, name), VOLUME, kernel_size=2, ceil_mode=True)
    case(f"adaptive_{name}", getattr(F, f"adaptive_{name}"), VOLUME, output_size=(2, 4, 3))
case("max_pool2d/ceil", F.max_pool2d, IMAGE, kernel_size=3, stride=2, dilation=2, ceil_mode=True)
case("avg_pool2d/ceil", F.avg_pool2d, IMAGE, kernel_size=3, stride=2, ceil_mode=True)
case(
    "max_unpool2d",
    lambda x: F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2),
    real(2, 2, 4, 6),
)
case(
    "max_unpool3d",
    lambda x: F.max_unpool3d(*F.max_pool3d(x, 2, return_indices=True), 2),
    real(2, 2, 4, 2, 6),
)
case("fractional_max_pool2d", F.fractional_max_pool2d, IMAGE, kernel_size=2, output_size=5)
case("fractional_max_pool3d", F.fractional_max_pool3d, VOLUME, kernel_size=2, output_size=3)
for mode in ("bilinear", "bicubic"):
    case(f"antialias/{mode}", F.interpolate, IMAGE, size=(3, 4), mode=mode, antialias=True)
    case(
        f"grid_sample/{mode}",
        F.grid_sample,
        IMAGE,
        probabilities(2, 3, 4, 2),
        mode=mode,
        align_corners=False,
    )
case(
    "grid_sample/3d",
    lambda x, t: F.grid_sample(x, F.affine_grid(t, x.shape, True), align_corners=True),
    VOLUME,
    small(2, 3, 4),
)
case(
    "ctc_loss",
    lambda x, y: F.ctc_loss(x.log_softmax(2), y + 1, (9, 7), (4, 2)),
    real(9, 2, 5),
    integers(4, 2, 4),
)
case("multi_margin_loss", F.multi_margin_loss, X, integers(19, 3))
case(
    "multilabel_margin_loss",
    lambda x, y: F.multilabel_margin_loss(x, y - 2),
    X,
    integers(19, 3, 19),
)


def exported_layer_norm(x, dy, weight):
    y, *statistics = aten.native_layer_norm(x, [19], weight, weight, 1e-5)
    return y, aten.native_layer_norm_backward(dy, x, [19], *statistics, weight, weight, [True] * 3)


def exported_group_norm(x, dy, weight):
    y, *statistics = aten.native_group_norm(x, weight, weight, 2, 2, 72, 1, 1e-5)
    return y, aten.native_group_norm_backward(dy, x, *statistics, weight, 2, 2, 72, 1, [True] * 3)


def exported_batch_norms(x, weight):
    operands = x, weight, weight, torch.zeros(2), torch.ones(2)
    return (
        aten.native_batch_norm(*operands, True, 0.1, 1e-5),
        aten._native_batch_norm_legit(*operands, True, 0.1, 1e-5),
        aten._native_batch_norm_legit(x, weight, weight, True, 0.1, 1e-5),
        aten._native_batch_norm_legit_no_training(*operands, 0.1, 1e-5),
        aten._batch_norm_with_update(*operands, 0.1, 1e-5),
    )


def functional_batch_norms(x, weight):
    operands = x, weight, weight, torch.zeros(2), torch.ones(2)
    updated = aten._batch_norm_with_update_functional(*operands, 0.1, 1e-5)
    legit = aten._native_batch_norm_legit_functional(*operands, True, 0.1, 1e-5)
    return updated, legit, aten._batch_norm_no_update(*operands, 0.1, 1e-5)


def batch_norm_in_parts(x, dy, weight):
    """Takes SyncBatchNorm's steps, with one sample in each part."""
    running = torch.zeros_like(weight), torch.ones_like(weight)
    counts = x.new_full([len(x)], x[0, 0].numel())
    local = [torch.batch_norm_stats(part, 1e-5) for part in x.split(1)]
    operands = x, *map(torch.stack, zip(*local, strict=True)), *running, 0.1, 1e-5
    whole = torch.batch_norm_gather_stats_with_counts(*operands, counts)
    sums = torch.batch_norm_backward_reduce(dy, x, *whole, weight, True, True, True)
    return (
        torch.batch_norm_gather_stats(*operands, x[0, 0].numel()),
        torch.batch_norm_elemt(x, weight, weight, *whole, 1e-5),
        torch.batch_norm_backward_elemt(dy, x, *whole, weight, *sums[:2], counts.int()),
        torch.batch_norm_update_stats(x, *running, 0.3),
        (whole, sums, running),
    )


case("batch_norm/in-parts", batch_norm_in_parts, *map(constant, (IMAGE, IMAGE, real(2))))
case("exported/batch_norm/functional", functional_batch_norms, *map(constant, (IMAGE, real(2))))
case("exported/layer_norm", exported_layer_norm, *map(constant, (X, X, real(19))))
case("exported/group_norm", exported_group_norm, *map(constant, (IMAGE, IMAGE, real(2))))
case("exported/batch_norm", exported_batch_norms, IMAGE, real(2))
case("native_dropout", torch.native_dropout, X, p=0.3, train=True)

case("gamma", lambda a: torch.distributions.Gamma(a, 1).rsample(), positive(19))
case("dirichlet", lambda a: torch.distributions.Dirichlet(a).rsample(), positive(3, 4))
case("poisson", lambda rate: torch.poisson(9 * rate), constant(positive(19)))
case(
    "binomial",
    lambda n, p: torch.binomial(n.float(), p),
    integers(99, 19),
    constant(probabilities(19)),
)
case("cauchy", lambda: torch.empty(19).cauchy_())
case("log_normal", lambda: torch.empty(19).log_normal_())
case("geometric", lambda: torch.empty(19).geometric_(0.2))
case("rrelu", lambda x: (F.rrelu(x, training=True), F.rrelu(x.clone(), inplace=True)), X)
case("orthogonal_", lambda: nn.init.orthogonal_(torch.empty(4, 6)))
