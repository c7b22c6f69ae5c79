"""Grouped products, sparse tensors and segment reductions."""

import torch

from .inputs import real
from .torch_case import case, flattened

# The shapes of both operands, and the groups' ends. One group is empty, and one is over a block.
GROUPS = {
    "rows": ((20, 264), (3, 264, 8), [7, 7, 20]),
    "columns": ((3, 8, 264), (264, 24), [8, 8, 24]),
    "inner": ((8, 304), (304, 16), [24, 24, 304]),
    "batch": ((3, 8, 264), (3, 264, 16), None),
}


def grouped(a, b, ends, dtype):
    offs = ends and torch.tensor(ends, dtype=torch.int32, device=a.device)
    return torch._grouped_mm(a.to(dtype), b.to(dtype), offs)


for form, (left, right, ends) in GROUPS.items():
    for dtype in (torch.float32, torch.bfloat16, torch.float16):
        name = f"grouped_mm/{form}/{str(dtype).removeprefix('torch.')}"
        case(name, grouped, real(*left), real(*right), ends=ends, dtype=dtype)


LAYOUTS = {"coo": torch.sparse_coo, "csr": torch.sparse_csr, "csc": torch.sparse_csc}
# The functions below take a sparse a[5, 300], a dense d of that shape, and a dense x[300, 3].
A, X = real(5, 300), real(300, 3)


def sparse(dense, layout, every=7):
    """Leaves out row 1, and one in `every` elements. By default a row is over a block."""
    numbers = torch.arange(dense.numel(), device=dense.device).view(dense.shape)
    is_stored = (numbers % every != 0) & (numbers // dense.shape[1] != 1)
    return torch.where(is_stored, dense, 0).to_sparse(layout=layout)


def repeated(a):
    """Returns a COO matrix whose entries are out of order, and each there twice."""
    a = a.to_sparse().coalesce()
    indices, values = a.indices(), a.values()
    twice = torch.cat([indices.flip(1), indices], 1), torch.cat([values, values])
    return torch.sparse_coo_tensor(*twice, a.shape, device=a.device, check_invariants=False)


def rebuilt(a):
    parts = a.crow_indices().int(), a.col_indices().int(), a.values() * 3
    return torch.sparse_csr_tensor(*parts, a.shape, device=a.device, check_invariants=False)


def added_in_place(a, d, x):
    a, d = a.detach(), d.detach()
    return d.clone().add_(a, alpha=0.3), a.clone().add_(sparse(d, a.layout, 3)).mul_(3)


IN_EVERY_LAYOUT = {
    "mm": lambda a, d, x: a @ x,
    "mm/dense-first": lambda a, d, x: d[:, :2].T @ a,
    "mm/transposed": lambda a, d, x: torch.spmm(a.t(), d[:, :2]),
    "mm/batch": lambda a, d, x: a @ torch.stack([x, -x]),
    "mm/sparse": lambda a, d, x: a.detach() @ sparse(x.detach(), a.layout, 4),
    "mv": lambda a, d, x: a @ x[:, 0],
    "addmm": lambda a, d, x: torch.addmm(d[0, :3], a, x, beta=0.3, alpha=0.7),
    "linear": lambda a, d, x: torch.nn.functional.linear(a, x.T, d[0, :3]),
    "to_dense": lambda a, d, x: a.to_dense(),
    "scale": lambda a, d, x: 0.3 * -a,
    "add/dense": lambda a, d, x: torch.add(d, a, alpha=0.3),
    "sum": lambda a, d, x: a.sum(),
    "sqrt": lambda a, d, x: sparse(d.detach().abs(), a.layout).sqrt(),
}
IN_COO_AND_CSR = {
    "convert": lambda a, d, x: [a.to_sparse(layout=layout) for layout in LAYOUTS.values()],
    "add/in-place": added_in_place,
    "add/sparse": lambda a, d, x: a + sparse(d, a.layout, 3),
    "sparse.mm": lambda a, d, x: torch.sparse.mm(a, x),
    "sparse.addmm": lambda a, d, x: torch.sparse.addmm(d[:, :3], a, x, beta=0.3, alpha=0.7),
    "mul/dense": lambda a, d, x: a * d.detach(),
    "mul/sparse": lambda a, d, x: a * sparse(d, a.layout, 3),
    "sum/keepdim": lambda a, d, x: [a.detach().sum(dim, True) for dim in (0, 1, (0, 1))],
    "sparse_mask": lambda a, d, x: d.detach().sparse_mask(a.detach()),
}
IN_COO = {
    "sparse.addmm/dense": lambda a, d, x: torch.sparse.addmm(d[:, :3], d, x),
    "repeated/mm": lambda a, d, x: torch.sparse.mm(repeated(a), x),
    "repeated/mm/sparse": lambda a, d, x: torch.sparse.mm(repeated(a), sparse(x, a.layout, 4)),
    "repeated/coalesce": lambda a, d, x: repeated(a).coalesce().values(),
    "repeated/floor": lambda a, d, x: repeated(a.detach()).floor(),
    "mul/rows": lambda a, d, x: d[:, :1].detach() * a / 3,
    "sub": lambda a, d, x: [d - a, a - sparse(d, a.layout, 3), d.detach().clone().sub_(a.detach())],
    "pow": lambda a, d, x: repeated(a.detach()) ** 2,
    "sparse.sum": lambda a, d, x: [torch.sparse.sum(a, dim) for dim in (None, 0, -1, (0, 1))],
    "sum/rows": lambda a, d, x: a.detach().sum(1),
    "sparse_mask/gradient": lambda a, d, x: d.sparse_mask(a.detach()),
    "projection": lambda a, d, x: sparse(d.detach(), a.layout, 3)._sparse_mask_projection(
        repeated(a.detach()), accumulate_matches=True
    ),
}
IN_CSR = {
    "constructor": lambda a, d, x: torch.sparse.mm(rebuilt(a), x),
    "addmv": lambda a, d, x: torch.addmv(d[:, 0], a, x[:, 0], beta=0.3),
    "csr_sum": lambda a, d, x: torch._sparse_csr_sum(a.detach(), 1, True),
    "sampled_addmm": lambda a, d, x: torch.sparse.sampled_addmm(a, d[:, :3], x.T, beta=0.3),
} | {
    f"reduce/{how}": lambda a, d, x, how=how: torch.sparse.mm(a, x, how)
    for how in ("sum", "mean", "amax", "amin")
}
FUNCTIONS = {
    "coo": IN_EVERY_LAYOUT | IN_COO_AND_CSR | IN_COO,
    "csr": IN_EVERY_LAYOUT | IN_COO_AND_CSR | IN_CSR,
    "csc": IN_EVERY_LAYOUT,
}


def dense_results(a, d, x, *, layout, op, dtype=torch.float32):
    a, d, x = (operand.to(dtype) for operand in (a, d, x))
    results = FUNCTIONS[layout][op](sparse(a, LAYOUTS[layout]), d, x)
    return [y.to_dense() for y in flattened(results)]


for layout, functions in FUNCTIONS.items():
    for name in functions:
        case(f"sparse/{layout}/{name}", dense_results, A, A, X, layout=layout, op=name)
for dtype in (torch.bfloat16, torch.float64):
    options = {"layout": "csr", "op": "sparse.addmm", "dtype": dtype}
    case(f"sparse/{str(dtype).removeprefix('torch.')}", dense_results, A, A, X, **options)


def segments(x, reduce):
    lengths = torch.tensor([[3, 0, 6], [1, 4, 4]], device=x.device)
    offsets = torch.tensor([1, 1, 5, 8], dtype=torch.int32, device=x.device)
    return (
        torch.segment_reduce(x, reduce, lengths=lengths, axis=1, initial=0.5),
        torch.segment_reduce(x[0], reduce, offsets=offsets)[1:],
    )


REDUCTIONS = "sum", "mean", "prod", "max", "min"
for reduce in REDUCTIONS:
    case(f"segment_reduce/{reduce}", segments, real(2, 9, 3), reduce=reduce)
