"""Ops along axes, and products."""

import torch
import torch.nn.functional as F

from .inputs import constant, edges, integers, real, small, tied
from .torch_case import case

X, LONG = real(5, 7, 67), real(3, 2501)
AXES = {
    "all": {"dim": (0, 1, 2)},
    "first": {"dim": 0},
    "middle": {"dim": 1, "keepdim": True},
    "last": {"dim": -1},
    "neighbours": {"dim": (1, 2)},
    "apart": {"dim": (2, 0), "keepdim": True},
}

OF_MANY_AXES = "sum mean nansum amax amin var std var_mean std_mean logsumexp"
for op in OF_MANY_AXES.split():
    function = getattr(torch, op)
    for name, options in AXES.items():
        case(f"{op}/{name}", function, X, **options)
    case(f"{op}/long", function, LONG, dim=1)
    case(f"{op}/permuted", lambda x, f=function: f(x.permute(2, 0, 1), dim=(0, 2)), X)
for op in ("sum", "mean", "var", "std", "max", "min", "argmax", "argmin", "norm"):
    case(op, getattr(torch, op), LONG)
for op in ("var", "std", "var_mean", "std_mean"):
    for correction in (0, 2):
        case(f"{op}/correction{correction}", getattr(torch, op), X, dim=2, correction=correction)
case("sum/no-axes", torch.sum, real())
case("sum/empty", torch.sum, real(3, 0), dim=1)
case("sum/out", lambda x: torch.sum(x, 1, out=x.new_empty(0)), constant(X))
case("sum/integers", torch.sum, integers(1 << 30, 7, 67), dim=1, dtype=torch.float32)
case("mean/integers", torch.mean, integers(1 << 30, 7, 67), dim=1, dtype=torch.float32)
case("nansum/nans", lambda x: x.masked_fill(x > 1, torch.nan).nansum(2), X)
case("logsumexp/masked", lambda x: x.masked_fill(x > 1, -torch.inf).logsumexp(2), X)
case("trace", torch.trace, real(67, 67))

for op in ("max", "min", "argmax", "argmin", "aminmax", "amax", "amin"):
    function = getattr(torch, op)
    case(f"{op}/ties", function, tied(5, 7, 67), dim=1)
    case(f"{op}/keepdim", function, X, dim=-1, keepdim=True)
    case(f"{op}/edges", function, edges(), dim=0)
case("max/ties/all", torch.max, tied(7, 67))
case("aminmax", torch.aminmax, constant(X))
case("max/out", lambda x: torch.max(x, 1, out=(x.new_empty(0), x.new_empty(0).long())), constant(X))

for order in (2, 1, 0, 3, 0.5, -1, torch.inf, -torch.inf):
    case(f"vector_norm/{order}", torch.linalg.vector_norm, X, ord=order)
    case(f"vector_norm/{order}/apart", torch.linalg.vector_norm, X, ord=order, **AXES["apart"])
case("norm/operator", lambda x: torch.ops.aten.norm(x, 2, [1], True), X)
case("norm/frobenius", torch.linalg.matrix_norm, X)
case("normalize", F.normalize, X, dim=2)
case("dist", torch.dist, X, X)
case("dist/3", torch.dist, X, real(67), p=3)
case("cdist", torch.cdist, real(27, 19), real(29, 19))
case("cosine_similarity", F.cosine_similarity, X, X, dim=2)
case("pairwise_distance", F.pairwise_distance, real(7, 67), real(7, 67))

for op in ("cumsum", "softmax", "log_softmax"):
    function = getattr(torch, op)
    for dim in range(3):
        case(f"{op}/{dim}", function, X, dim=dim)
    case(f"{op}/long", function, LONG, dim=-1)
    case(f"{op}/no-axes", function, real(), dim=0)
case("cumsum/in-place", lambda x: x.clone().cumsum_(2), X)
case("cumsum/integers", torch.cumsum, integers(1 << 30, 7, 67), dim=1, dtype=torch.float32)
case("softmax/masked", lambda x: x.masked_fill(x > 1, -torch.inf).softmax(2), X)

for name, values in {"real": X, "ties": tied(5, 7, 67), "integers": integers(5, 5, 7, 67)}.items():
    case(f"sort/{name}", torch.sort, values)
    case(f"sort/{name}/descending", torch.sort, values, dim=1, descending=True, stable=True)
    case(f"argsort/{name}", torch.argsort, values)
    case(f"topk/{name}", torch.topk, values, k=9)
    case(f"topk/{name}/smallest", torch.topk, values, k=3, dim=1, largest=False)
case("sort/edges", torch.sort, edges())

# A product's sums go in blocks of 256 terms, so each case has more than one block.
A, B, VECTOR = real(9, 601), real(601, 19), real(601)
AS, BS = real(3, 9, 300), real(3, 300, 19)
case("dot", torch.dot, VECTOR, VECTOR)
case("vdot", torch.vdot, VECTOR, VECTOR)
case("mv", torch.mv, A, VECTOR)
case("mm", torch.mm, A, B)
case("mm/long-gradients", torch.mm, real(300, 5), real(5, 270))
case("mm/transposed", lambda a, b: b.t() @ a.t(), A, B)
case("mm/out", lambda a, b: torch.mm(a, b, out=a.new_empty(0)), constant(A), constant(B))
case("bmm", torch.bmm, AS, BS)
case("matmul/vector-first", torch.matmul, VECTOR, B)
case("matmul/batch-and-matrix", torch.matmul, real(3, 100, 19), real(19, 7))
case("matmul/broadcast", torch.matmul, real(2, 1, 9, 300), BS)
case("einsum", lambda a, b: torch.einsum("bik,bkj->ij", a, b), AS, BS)
case("outer", torch.outer, real(37), real(19))
case("linear", F.linear, A, small(19, 601), real(19))
case("linear/batches", F.linear, AS, small(19, 300), real(19))
case("linear/strided", lambda x, *rest: F.linear(x.mT, *rest), BS, small(7, 300), real(7))
case("linear/vector", F.linear, VECTOR, small(19, 601), real(19))
case("linear/no-bias", F.linear, A, small(19, 601))
for name, factors in {
    "plain": {},
    "alpha": {"alpha": 0.3},
    "beta": {"beta": -1.7},
    "both": {"alpha": 0.3, "beta": -1.7},
    "beta0": {"alpha": 0.3, "beta": 0},
}.items():
    case(f"addmm/{name}", torch.addmm, real(9, 19), A, B, **factors)
    case(f"addmm/{name}/row", torch.addmm, real(19), A, B, **factors)
    case(f"addmv/{name}", torch.addmv, real(9), A, VECTOR, **factors)
    case(f"baddbmm/{name}", torch.baddbmm, real(3, 1, 19), AS, BS, **factors)
    case(f"addr/{name}", torch.addr, real(9, 19), real(9), real(19), **factors)
case("addmm/in-place", lambda c, a, b: c.clone().addmm_(a, b, alpha=0.3), real(9, 19), A, B)

EXPERTS = integers(9, 301)
case("histc/integers", lambda x: x.int().histc(8, 0, 7), EXPERTS)
case("cumsum/to-integers", lambda x: x.float().cumsum(0, dtype=torch.int32), EXPERTS)
case("bincount/integers", torch.bincount, EXPERTS)
case("any/axes", lambda x: ((x > 1).any((0, 2)), (x > -1).all(1)), X)
case("is_all_true", lambda x: ((x > 1)._is_all_true(), (x > 1)._is_any_true()), X)
case("equal/axes", lambda x: (x.equal(x.clone()), x.equal(x.flip(0))), X)
