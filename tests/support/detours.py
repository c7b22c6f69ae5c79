"""Finds the ops on the device that go through the host, and lists the few that may.

Import it before samebits, so that the adapter's reads go through tools/count_reads.c.
"""

import ctypes
import os
import re
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

COUNTER = ctypes.CDLL(Path(os.environ["SAMEBITS_BUILD"], "libcount_reads.so"), ctypes.RTLD_GLOBAL)

from samebits._library import address_of, function  # noqa: E402
from samebits.torch._gate import host  # noqa: E402

ctypes.c_void_p.in_dll(COUNTER, "library_read").value = address_of(function("sb_read"))
LARGEST_READ = ctypes.c_size_t.in_dll(COUNTER, "largest_read")
TWO_NUMBERS = 16  # bytes

# These ops of aten run on the host. Nothing waits for the first two kinds, which have no operand.
# Beyond the catalogue's samples, so do unique rows with a NaN or a -0, arithmetic on sparse
# integers, sparse blocks and batches, and computing with a type that the library lacks.
ON_THE_HOST = {
    "the numbers are those of PyTorch's own generator": "random_|randperm",
    "integers with fractional steps come from PyTorch's doubles": "arange|linspace|logspace",
    "among equal integers, the index shows the steps of PyTorch's sort": "kthvalue|mode",
    "it hashes the payload of a NaN, which a conversion on the device drops": "hash_tensor",
}
# These entries of the catalogue wait, to read one or two numbers at a time.
WAITING = {
    "the result is a number": "item|equal|allclose",
    "a size depends on values": r"""nonzero|argwhere|masked_select|unique(_consecutive)?|bincount
        |repeat_interleave|narrow|__getitem__|index_put|to_sparse
        |nn.functional.(one_hot|embedding_bag|multilabel_margin_loss)|nn.MultiLabelMarginLoss""",
    "PyTorch defines an error for some values": r"""multinomial|normal|bernoulli|(nan)?quantile
        |histc|histogram|_segment_reduce.lengths|special.\w+_polynomial_\w+|cov|corrcoef
        |nn.functional.(binary_cross_entropy|gaussian_nll_loss)|nn.(BCE|GaussianNLL)Loss
        |linalg.(cholesky|inv|lu_factor|matrix_power|solve|tensorinv|tensorsolve)""",
    "PyTorch's own code asks about values": "index_fill|nn.Transformer(Encoder|Decoder)?",
}
# As on CUDA, these copy the lengths of their sequences to the host, if they lie on the device.
READING_LENGTHS = "nn.functional.ctc_loss", "nn.CTCLoss"


def is_listed(name, reasons):
    return any(re.fullmatch(pattern, name, re.X) for pattern in reasons.values())


@contextmanager
def refusing_detours(name):
    """Fails if the code that runs meanwhile, for that entry, goes through the host unlisted."""
    on_the_host, run_on_copies = set(), host.run_on_copies

    def noted(op, *args, **kwargs):
        on_the_host.add(op._opname)
        before = LARGEST_READ.value
        results = run_on_copies(op, *args, **kwargs)
        LARGEST_READ.value = before
        return results

    LARGEST_READ.value = 0
    with patch.object(host, "run_on_copies", noted):
        yield
    unlisted = sorted(op for op in on_the_host if not is_listed(op, ON_THE_HOST))
    assert not unlisted, f"{name} runs {unlisted} on the host"
    allowed = TWO_NUMBERS if is_listed(name, WAITING) else 0
    read = 0 if name in READING_LENGTHS else LARGEST_READ.value
    assert read <= allowed, f"{name} reads {read} bytes from the device"
