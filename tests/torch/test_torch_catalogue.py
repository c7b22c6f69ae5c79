"""Runs PyTorch's own samples on samebits. Each must agree with stock, gradients included, or be
refused; and on the device it must give the cpu's bits. So must the variants of torch_variants.py.
On the device no sample may go through the host, except as support/detours.py lists.

tests/data/torch_coverage.txt has the verdict on each op, and RECORD_COVERAGE=1 writes it anew. ONLY
is a pattern for the names to run.
"""

import math
import os
import re
import warnings
from functools import partial

import pytest
import torch
from detours import refusing_detours
from processes import ROOT
from torch_samples import is_float32, spread, stock_catalogue
from torch_variants import variants_of

import samebits.torch
from samebits._context import CONTEXT
from samebits._library import decoded, ffi, function
from samebits.torch._gate import pytorchs_kernels

RECORD = ROOT / "tests" / "data" / "torch_coverage.txt"
# Their values are random or unset, so only shapes and types can be compared.
DRAWS = r"""empty|^rand(n|n_like|_like)$|^normal|uniform|bernoulli|dropout(\dd)?$|with_train
    |^exponential|multinomial
    |cauchy|geometric|log_normal|rrelu|_lowrank"""
# Complex and sparse operands; and indices that must stay on the cpu.
NOT_ON_THE_DEVICE = "^chalf$|^sparse|tensor_split"
TOLERANCES = {torch.float32: 5e-4, torch.int64: 5e-4, torch.float64: 1e-7, torch.bfloat16: 0.06}
DEVICE_SAMPLES = 3
# Where PyTorch defines no result at NaN or infinity, or ours is the better one.
OPEN_AT_SPECIAL_VALUES = {
    "its kernels differ from each other at such a grid, or crash": "grid_sample",
    "the cast depends on the processor": "^(byte|char|short|int|long)$",
    "it gives NaN where there is a limit": "polygamma|zeta|soft_margin|nn.SoftMargin",
    "it divides by the element, and samebits multiplies the others": r"^(masked\.)?prod$",
    "LAPACK's result is unspecified": r"""cholesky_(ex|inverse)|eigh|eigvalsh|geqrf|householder
        |lstsq|ormqr|pinv|qr$|slogdet|svd|norm\.nuc""",
}
# PyTorch's vector and scalar kernels give different gradients at NaN.
OPEN_AT_NAN = r"(?i)\.((c|s)?elu|hardswish|hardtanh|relu6|(soft|hard)shrink)$"
# These may have NaN in further places, as they multiply by zeros that PyTorch skips, or keep a NaN
# that PyTorch's comparisons drop.
SPREAD_NAN = r"(?i:conv|margin_?loss)|scaled_dot_product_attention|pdist|fft|stft"
# As on CUDA, these return the statistics of 16-bit floats in float32.
FLOAT32_STATISTICS = r"native_(batch|group|layer)_norm|_batch_norm_with_update"
pytestmark = pytest.mark.filterwarnings("ignore")


def is_random(name, sample):
    op, args, kwargs = sample.call
    in_attention = kwargs.get("dropout_p") or (name.endswith("attention_forward") and args[10])
    in_module = getattr(op, "training", False) and name.startswith("nn.Transformer")
    in_pooling = "fractional" in name and kwargs.get("_random_samples") is None
    return re.search(DRAWS, name, re.X) or in_attention or in_module or in_pooling


def special_values(name):
    if any(re.search(pattern, name, re.X) for pattern in OPEN_AT_SPECIAL_VALUES.values()):
        return []
    return [math.inf, -math.inf] + [math.nan] * (not re.search(OPEN_AT_NAN, name))


with warnings.catch_warnings(action="ignore"):
    CATALOGUE = stock_catalogue(os.environ.get("ONLY", ""))
    VARIANTS = {
        name: variants_of([s for s in samples if not is_random(name, s)], special_values(name))
        for name, samples in CATALOGUE.items()
    }
    samebits.torch.enable(cuda=True)


@pytest.fixture(scope="module")
def verdicts():
    found = dict(line.split() for line in RECORD.read_text().splitlines())
    yield found
    if os.environ.get("RECORD_COVERAGE"):
        RECORD.write_text("".join(f"{name} {verdict}\n" for name, verdict in sorted(found.items())))


@pytest.fixture
def calls():
    """Collects the names of the library's ops that run."""
    names = []
    observer = ffi.callback("sb_observer", lambda _, op, *rest: names.append(decoded(op)) or 0)
    function("sb_context_observe")(CONTEXT.handle, observer, ffi.NULL)
    yield names
    function("sb_context_observe")(CONTEXT.handle, ffi.NULL, ffi.NULL)


def assert_agrees(name, sample, ours):
    if re.search(FLOAT32_STATISTICS, name) and sample.dtype is torch.bfloat16:
        ours = [ours[0], *(y.to(sample.dtype) for y in ours[1:3]), *ours[3:]]
    assert [(y.shape, y.dtype) for y in ours] == [(y.shape, y.dtype) for y in sample.stock]
    for y, theirs in zip(ours, sample.stock, strict=True) if not is_random(name, sample) else ():
        tolerance = (
            TOLERANCES[sample.dtype]
            if y.dtype is not torch.float32
            else max(TOLERANCES[sample.dtype], 5e-4)
        )
        # In 16 bits stock rounds along the way, and its error follows the largest element.
        is_narrow = y.dtype is torch.bfloat16 and y.numel()
        scale = 1 + theirs.to_dense().nan_to_num(0, 0, 0).abs().max().item() if is_narrow else 1
        torch.testing.assert_close(
            y, theirs, rtol=tolerance, atol=tolerance * scale, equal_nan=True
        )


def parts_of(y):
    """Dense, and with the two parts of complex numbers along one more axis."""
    return torch.view_as_real(y.to_dense()) if y.is_complex() else y.to_dense()


def assert_same_bits(found, wanted):
    """Any NaN counts as the same."""
    with pytorchs_kernels():
        torch.testing.assert_close(found, wanted, rtol=0, atol=0, equal_nan=True)
        for x, y in zip(map(parts_of, found), map(parts_of, wanted), strict=True):
            if x.is_floating_point():
                assert torch.equal(x[x == 0].signbit(), y[x == 0].signbit()), "zeros differ in sign"


def test_the_two_zeros_are_not_the_same_bits():
    with pytest.raises(AssertionError, match="sign"):
        assert_same_bits([torch.tensor([1.0, 0.0])], [torch.tensor([1.0, -0.0])])


@pytest.mark.parametrize(
    ("name", "detour", "message"),
    [
        ("add", lambda x: x.sum().item(), "reads 8 bytes"),
        ("nonzero", lambda x: x.cpu(), "reads 40 bytes"),
        ("add", lambda x: x.to(torch.uint32).roll(1).eq(1), "on the host"),
    ],
)
def test_a_detour_shows(name, detour, message):
    with pytest.raises(AssertionError, match=message), refusing_detours(name):
        detour(torch.arange(5, device="samebits"))


def outcome_unless_refused(sample):
    try:
        torch.manual_seed(0)
        return sample.outcome()
    except samebits.NotCoveredError:
        return None
    except samebits.ArgumentError as error:
        assert re.search("momentum|epsilon|degree|x has shape \\[0[],]", str(error))
        return None


def verdict_on(name, sample, calls, on_device):
    if sample.stock is None:
        return "unchecked"
    calls.clear()
    if (ours := outcome_unless_refused(sample)) is None:
        return "refused"
    with pytorchs_kernels():
        assert_agrees(name, sample, ours)
        # What PyTorch does alone may round once at most, so float64 must give the same.
        if (
            not calls
            and any(map(is_float32, ours))
            and not re.search(f"{DRAWS}|nextafter|rand", name, re.X)
        ):
            wide = zip(ours, sample.outcome(widens=True), strict=True)
            assert_same_bits(ours, [y.to(x.dtype) for x, y in wide])
    if on_device:
        torch.manual_seed(0)
        assert_same_bits(sample.outcome("samebits", watch=partial(refusing_detours, name)), ours)
    return "draws" if is_random(name, sample) else "agrees"


@pytest.mark.parametrize("name", CATALOGUE)
def test_agrees_with_stock_or_is_refused(name, verdicts, calls):
    samples = CATALOGUE[name]
    chosen = (
        []
        if re.search(f"{NOT_ON_THE_DEVICE}|empty", name)
        else [*spread(samples, DEVICE_SAMPLES), samples[-1]]
    )
    found = [(s.dtype, verdict_on(name, s, calls, any(s is t for t in chosen))) for s in samples]
    of_float32 = {verdict for dtype, verdict in found if dtype is torch.float32}
    # An op has the verdict of its worst sample.
    worst = next((v for v in ("refused", "unchecked", "draws", "agrees") if v in of_float32), None)
    if os.environ.get("RECORD_COVERAGE") and worst:
        verdicts[name] = worst
    assert worst == verdicts.get(name)


def assert_agrees_on(question, name, ours, stock):
    assert [(y.shape, y.dtype) for y in ours] == [(y.shape, y.dtype) for y in stock]
    is_special = question in ("nan", "inf", "-inf")
    for y, theirs in zip(map(parts_of, ours), map(parts_of, stock), strict=True):
        if is_special and re.search(SPREAD_NAN, name):
            y = torch.where(y.isnan(), theirs, y)
        if question in ("inf", "-inf"):
            # Whether an infinity meets its opposite, and gives NaN, depends on the order.
            y = torch.where((y.isnan() & theirs.isinf()) | (y.isinf() & theirs.isnan()), theirs, y)
        torch.testing.assert_close(y, theirs, rtol=5e-4, atol=5e-4, equal_nan=True)


@pytest.mark.parametrize(
    ("name", "question"), sorted({(name, q) for name in VARIANTS for q, _ in VARIANTS[name]})
)
def test_variants_agree_with_stock_or_are_refused(name, question):
    for sample in (s for q, s in VARIANTS[name] if q == question):
        if (ours := outcome_unless_refused(sample)) is None:
            continue
        with pytorchs_kernels():
            assert_agrees_on(question, name, ours, sample.stock)
        if question != "gradgradcheck" and not re.search(NOT_ON_THE_DEVICE, name):
            assert_same_bits(sample.outcome("samebits"), ours)
