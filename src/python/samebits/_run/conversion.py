"""Loads a .npz file, or one of torch.save, and passes its tensors to src/cli/diff/conversion.c."""

import struct
import sys
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._nested import leaves
from ..errors import Error

MAX_UNPACKED_BYTES = 1 << 36
_TYPE_NAMES = {"bool": "BOOL", "bfloat16": "BF16", "complex64": "C64"} | {
    f"{kind}{bits}": f"{kind[0].upper()}{bits}"
    for kind in ("float", "int", "uint")
    for bits in (8, 16, 32, 64)
}
_TYPE_NAMES |= {
    f"float8_{name}": f"F8_{name.upper().removesuffix('FN').removesuffix('FNU')}"
    for name in ("e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0fnu")
}


class Stored(NamedTuple):
    type: str
    shape: list[int]
    data: NDArray[np.uint8]


def _stored(x: Any) -> Stored:
    """A number is a tensor of rank 0. What has no safetensors type is compared as bytes."""
    if hasattr(x, "detach"):
        dense = x.detach().to_dense().resolve_conj().contiguous()
        name = str(x.dtype).removeprefix("torch.")
        data = dense.view(-1).view(sys.modules["torch"].uint8).numpy()
    elif isinstance(x, np.ndarray | float) or (isinstance(x, int) and abs(x) < 2**63):
        x = np.asarray(x)
        name = x.dtype.name
        data = np.frombuffer(x.astype(x.dtype.newbyteorder("<")).tobytes(), np.uint8)
    else:
        name, data = "", np.frombuffer(ascii(x).encode(), np.uint8)
    if name in _TYPE_NAMES:
        return Stored(_TYPE_NAMES[name], list(x.shape), data)
    return Stored("U8", [len(data)], data)


def _contents(path: str) -> Iterator[tuple[str, Any]]:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise Error(f"{path} unpacks to more than the limit of 64 GiB")
            is_npz = all(name.endswith(".npy") for name in archive.namelist())
        if is_npz:
            return leaves(dict(np.load(path)))
    try:
        import torch
    except ImportError:
        raise Error(f"{path} looks like a file of torch.save, which needs PyTorch") from None
    return leaves(torch.load(path, "cpu", weights_only=True))


def print_tensors(arguments: list[str]) -> int:
    (path,) = arguments
    try:
        named = [(name or "array", _stored(x)) for name, x in _contents(path)]
    except Error:
        raise
    except Exception as error:  # these loaders raise every kind for a damaged file
        lines = [line.strip() for line in str(error).splitlines()]
        reason = next((line for line in lines if "Unsupported" in line), "".join(lines[:1]))
        raise Error(f"{path} cannot be loaded safely: {reason[:160] or repr(error)}") from None
    for name, x in named:
        # C strings hold U+0000 as these two bytes, as in src/io/json.h.
        text = name.encode(errors="surrogatepass").replace(b"\0", b"\xc0\x80")
        text += bytes(8 - len(text) % 8)
        padding = bytes(-len(x.data) % 8)
        sizes = [len(x.shape), len(text), len(x.data) + len(padding), *x.shape]
        record = struct.pack(f"<16s{len(sizes)}Q", x.type.encode(), *sizes)
        sys.stdout.buffer.writelines([record, text, x.data.data, padding])
    sys.stdout.flush()
    return 0
