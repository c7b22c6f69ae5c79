"""Adds hashes up, so that the order of threads, processes and finalisers does not matter."""

import hashlib
from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from .records import Step

SUMMED = "inputs", "outputs", "buffers", "state", "saved"
HASH_DIGITS, PART_DIGITS, MAX_PARTS = 16, 8, 64


def hash_of(parts: Iterable[object]) -> str:
    """Returns 64 bits of the SHA-256 of texts and of objects with a buffer."""
    result = hashlib.sha256()
    for part in parts:
        result.update(part.encode(errors="replace") + b"\0" if isinstance(part, str) else part)  # type: ignore[arg-type]
    return result.hexdigest()[:HASH_DIGITS]


def text_of_array(x: NDArray[Any]) -> str:
    return hash_of([f"{x.dtype} {x.shape}", x.tobytes()])


def _sum(a: str, b: str, digits: int = HASH_DIGITS) -> str:
    return f"{(int(a or '0', 16) + int(b or '0', 16)) % 16**digits:0{digits}x}" if a or b else ""


def _add_part(step: Step, name: str, share: str) -> None:
    if name in step.parts or len(step.parts) < MAX_PARTS:
        step.parts[name] = _sum(step.parts.get(name, ""), share, PART_DIGITS)


def add(step: Step, result: str, name: str, texts: Iterable[str]) -> None:
    """Adds to one of the results in SUMMED. The name only serves to explain a difference."""
    share = hash_of(texts)
    setattr(step, result, _sum(getattr(step, result), share))
    _add_part(step, f"{result} {name}", share)


def merge(total: Step, other: Step) -> None:
    """Adds the closing record of another process, or of another library."""
    for result in SUMMED:
        setattr(total, result, _sum(getattr(total, result), getattr(other, result)))
    for name, share in other.parts.items():
        _add_part(total, name, share)
    for member in ("passes", "modes", "seeds", "generators", "model", "versions", "about"):
        setattr(total, member, getattr(total, member) | getattr(other, member))
    total.ops, total.code = total.ops + other.ops, total.code | other.code


def has_results(step: Step) -> bool:
    return any(getattr(step, result) for result in SUMMED)


def digest_of(closing: Step) -> str:
    """Returns the digest of a run in which no optimiser made a step."""
    return hashlib.sha256(" ".join(getattr(closing, r) for r in SUMMED).encode()).hexdigest()
