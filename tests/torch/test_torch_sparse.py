"""Sparse tensors and segment reductions, against PyTorch's own kernels."""

import pickle

import pytest
import torch
from pinned.sparse import FUNCTIONS, LAYOUTS, REDUCTIONS, dense_results, repeated, segments, sparse
from pinned.torch_case import flattened

import samebits
import samebits.torch
from samebits.torch._gate import pytorchs_kernels

pytestmark = pytest.mark.filterwarnings("ignore")
samebits.torch.enable(cuda=True)
PLACES = pytest.mark.parametrize("place", ["cpu", "cuda"])
EVERY_LAYOUT = pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)


def assert_is_pytorchs(function, *shapes):
    """Compares results and gradients with PyTorch's, and those of both devices bit for bit."""

    def results(place):
        leaves = [x.to(place, copy=True).requires_grad_() for x in inputs]
        found = flattened(function(*leaves))
        tracked = [y for y in found if y.requires_grad]
        upstream = [(torch.arange(y.numel()) % 5 + 1).view(y.shape).to(y) for y in tracked]
        if tracked:
            found += torch.autograd.grad(tracked, leaves, upstream, materialize_grads=True)
        return [y.detach().cpu() for y in found]

    torch.manual_seed(60)
    inputs = [torch.randn(shape) for shape in shapes]
    on_cpu, on_device = results("cpu"), results("cuda")
    assert samebits.torch.digest(on_cpu) == samebits.torch.digest(on_device)
    with pytorchs_kernels():
        torch.testing.assert_close(on_cpu, results("cpu"), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("layout, name", [(x, name) for x in FUNCTIONS for name in FUNCTIONS[x]])
def test_sparse_results_and_gradients_are_pytorchs(layout, name):
    def function(a, d, x):
        return dense_results(a, d, x, layout=layout, op=name)

    assert_is_pytorchs(function, (5, 300), (5, 300), (300, 3))


@pytest.mark.parametrize("reduce", REDUCTIONS)
def test_segment_reductions_and_gradients_are_pytorchs(reduce):
    assert_is_pytorchs(lambda x: segments(x, reduce), (2, 9, 3))


@pytest.mark.parametrize("dim", [0, 2, (0, 2), (0, 1), (1, 3), (0, 1, 3)], ids=str)
def test_sums_over_sparse_and_dense_axes_are_pytorchs(dim):
    assert_is_pytorchs(lambda x: torch.sparse.sum(x.to_sparse(2), dim).to_dense(), (2, 3, 4, 2))


@PLACES
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64], ids=str)
def test_a_full_matrix_has_the_dense_bits_in_every_layout(dtype, place):
    a, x, c = (torch.randn(shape).to(place, dtype) for shape in ((4, 600), (600, 5), (4, 5)))
    for layout in LAYOUTS.values():
        matrix = a.to_sparse(layout=layout)
        assert torch.equal(matrix @ x, a @ x) and torch.equal(x.T @ matrix.t(), x.T @ a.T)
        scales = {"beta": 0.3, "alpha": 0.7}
        assert torch.equal(c.addmm(matrix, x, **scales), c.addmm(a, x, **scales))


@PLACES
@EVERY_LAYOUT
def test_two_sparse_matrices_give_pytorchs_entries(layout, place):
    a = torch.tensor([[1.0, 0, 1], [0, 0, 0], [0, 2, 0], [0, 0, 5]])
    b = torch.tensor([[3.0, 1], [0, 0], [-3, 0]])
    for pair in ((a, b), (a * 0, b), (a, b * 0)):
        left, right = (x.to_sparse(layout=layout) for x in pair)
        with pytorchs_kernels():
            expected = left @ right
        y = (left.to(place) @ right.to(place)).cpu()
        assert y.layout is expected.layout and y._nnz() == expected._nnz()
        assert torch.equal(y.to_dense(), expected.to_dense())


@PLACES
@EVERY_LAYOUT
def test_two_sparse_matrices_give_the_dense_bits_within_one_block(layout, place):
    torch.manual_seed(60)
    a, b = torch.randn(7, 200, device=place).relu(), torch.randn(200, 5, device=place).relu()
    y = a.to_sparse(layout=layout) @ b.to_sparse(layout=layout)
    assert torch.equal(y.to_dense(), a @ b)


@PLACES
def test_csc_matrices_add_and_convert(place):
    x, y = torch.randn(2, 4, 5, device=place).relu()
    total = x.to_sparse_csc() + y.to_sparse_csc()
    assert total.layout is torch.sparse_csc and torch.equal(total.to_sparse_csr().to_dense(), x + y)


@PLACES
@EVERY_LAYOUT
@pytest.mark.parametrize("shape", [(3, 4), (0, 4), (3, 0)], ids=str)
def test_a_matrix_without_entries_gives_zeros(shape, layout, place):
    a = torch.zeros(shape, device=place).to_sparse(layout=layout)
    y = a @ torch.full((shape[1], 2), torch.inf, device=place)
    assert y.shape == (shape[0], 2) and not y.any() and not (a * a + a).to_dense().any()


@EVERY_LAYOUT
def test_sparse_tensors_move_copy_and_print(layout):
    a = sparse(torch.randn(3, 4), layout)
    moved = a.cuda()
    assert moved.device.type == "samebits" and "nnz=7" in repr(moved)
    for other in (moved.clone(), moved.double().float(), pickle.loads(pickle.dumps(moved))):
        assert other.layout is layout and torch.equal(other.cpu().to_dense(), a.to_dense())
    assert torch.equal(moved[2].to_dense().cpu(), a.to_dense()[2])
    assert not torch.zeros_like(moved).to_dense().any()
    assert not torch.zeros(3, 4, layout=layout, device="cuda").to_dense().any()


@PLACES
def test_a_sparse_parameter_trains(place):
    weight = torch.nn.Parameter(torch.eye(2).to_sparse())
    model = torch.nn.ParameterList([weight]).to(place)
    for _ in range(2):
        torch.sparse.mm(model[0], torch.full((2, 1), 3.0, device=place)).sum().backward()
    torch.optim.SGD(model.parameters(), 0.5).step()
    assert model[0].to_dense().tolist() == [[-2, 0], [0, -2]]


@PLACES
def test_a_sparse_product_trains_under_autocast(place):
    a, x = torch.eye(2, device=place).to_sparse(), torch.ones(2, 2, device=place).requires_grad_()
    with torch.autocast(place, torch.bfloat16):
        y, total = torch.sparse.mm(a, x @ x), torch.sparse.sum(a.bfloat16(), (0, 1))
    y.sum().backward()
    assert (y.dtype, total.dtype) == (torch.float32, torch.bfloat16)
    assert x.grad.tolist() == [[4, 4], [4, 4]]


@PLACES
def test_adding_a_sparse_tensor_promotes(place):
    y = torch.ones(2, dtype=torch.int64, device=place) + torch.tensor([0, 0.5]).to_sparse().to(
        place
    )
    assert y.tolist() == [1, 1.5]


@PLACES
def test_exact_ops_add_repeated_entries_in_the_order_in_which_they_are_stored(place):
    indices = torch.arange(3000) * 7 % 11
    values = torch.randn(3000) * 1e7
    a = torch.sparse_coo_tensor(torch.stack([indices, indices]), values).to(place)
    expected = torch.zeros(11).index_add(0, indices, values)
    assert torch.equal(a.to_sparse_csr().values().cpu(), expected)
    assert torch.equal(a.floor().values().cpu(), expected.floor())


def coo(rows, columns, **options):
    return lambda values: torch.sparse_coo_tensor(
        [rows, columns], values, (3, 3), check_invariants=False, **options
    )


def compressed(layout, offsets, indices):
    return lambda values: torch.sparse_compressed_tensor(
        offsets, indices, values, (3, 3), layout=layout, check_invariants=False
    )


FAR = 2**40
MALFORMED = {
    "row after the last": coo([0, 3], [0, 0]),
    "column that passes for the next row": coo([0, 1], [3, 0]),
    "negative row": coo([-1, 0], [0, 0]),
    "negative column": coo([0, 1], [0, -1], is_coalesced=True),
    "far row": coo([0, FAR], [0, 0], is_coalesced=True),
} | {
    f"{name} {fault}": compressed(LAYOUTS[name], *parts)
    for name in ("csr", "csc")
    for fault, parts in {
        "far index": ([0, 1, 2, 2], [0, FAR]),
        "negative index": ([0, 1, 2, 2], [-1, 0]),
        "far offset": ([0, FAR, 2, 2], [0, 1]),
        "falling offsets": ([0, 2, 1, 2], [0, 1]),
        "late start": ([1, 1, 2, 2], [0, 1]),
        "early end": ([0, 1, 1, 1], [0, 1]),
        "too few offsets": ([0, 2], [0, 1]),
    }.items()
}


@PLACES
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64], ids=str)
@pytest.mark.parametrize("fault", MALFORMED)
def test_malformed_indices_are_an_error(fault, dtype, place):
    a = MALFORMED[fault](torch.ones(2, dtype=dtype)).to(place)
    x = torch.ones(3, 3, dtype=dtype, device=place)
    uses = [lambda: a @ x, lambda: x @ a, a.to_dense, lambda: x + a, lambda: x.sparse_mask(a)]
    if a.is_sparse:
        uses += [a.to_sparse_csr, lambda: a * a, lambda: a.index_select(0, x[0].long())]
    else:
        uses += [a.to_sparse]
    if a.layout is torch.sparse_csr:
        uses += [lambda: torch.sparse.mm(a, x, "amax"), lambda: torch.sparse.sampled_addmm(a, x, x)]
    for use in uses:
        with pytest.raises((samebits.Error, IndexError)):
            use().cpu()


@PLACES
def test_bad_segments_and_offsets_are_an_error(place):
    def indices(*numbers):
        return torch.tensor(numbers, device=place)

    x = torch.ones(4, device=place)
    for use in (
        lambda: torch.segment_reduce(x, "sum", lengths=indices(1, 2)),
        lambda: torch.segment_reduce(x, "sum", lengths=indices(5, -1)),
        lambda: torch.segment_reduce(x, "sum", lengths=indices(1, FAR), unsafe=True),
        lambda: torch.segment_reduce(x, "sum", offsets=indices(0, 5)),
        lambda: torch.segment_reduce(x, "sum", offsets=indices(0, 4), axis=1),
        lambda: torch.segment_reduce(x, "median", offsets=indices(0, 4)),
        lambda: torch._convert_indices_from_coo_to_csr(indices(0, FAR), 3),
        lambda: torch._convert_indices_from_csr_to_coo(indices(0, FAR, 2), indices(0, 1)),
    ):
        with pytest.raises(samebits.Error):
            use().cpu()


@PLACES
def test_other_sparse_arithmetic_is_refused(place):
    x = torch.randn(4, 4, device=place)
    a, blocks = repeated(x), x.to_sparse_bsr((2, 2))
    assert torch.equal(blocks.to_dense(), x)
    for use in (
        a.tanh,
        x.to_sparse_csr().sin,
        lambda: torch.sparse.softmax(a, 1),
        lambda: torch.hspmm(a, x),
        lambda: torch.bmm(a.unsqueeze(0), x.unsqueeze(0)),
        lambda: blocks @ x,
    ):
        with pytest.raises(samebits.NotCoveredError):
            use()
