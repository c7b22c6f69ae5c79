"""Reads the steps of a trace of format 1, which the C library writes and src/cli/diff compares."""

import hashlib
import json
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...errors import Error
from .records import FAILED, FINISHED, Texts
from .verdict import Curve

_START = "samebits-trace\tformat\t"
_MAX_LINE = 1 << 16  # A name and a value have 4,096 bytes each, and escaping quadruples them.
_STEP_NUMBER = re.compile(r"-?\d{1,19}", re.ASCII)
_SINGLE_FLOAT = re.compile(r"float32\[(?:1(?:,1)*)?\] ([0-9a-f]{32})")
_PHILOX_MULTIPLIERS, _PHILOX_KEY_STEPS = (0xD2511F53, 0xCD9E8D57), (0x9E3779B9, 0xBB67AE85)


class TextStep(NamedTuple):
    number: int
    loss_digest: str  # of a tensor that is named "loss" and has one float32, or else ""
    inputs: int
    tensors: int
    ops: int
    results: str  # a hash of the records of its tensors


def _encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        return json.detect_encoding(file.read(4))


def is_a_text_trace(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding=_encoding_of(path), errors="replace") as file:
        return file.read(len(_START)) == _START


def _floats_of(digests: list[str]) -> list[str]:
    """Recovers single floats from their digests, and gives "" where that fails.

    The digest of one element is the Philox block of (bits, 0, 0, 0) under the key 0, plus the
    count of 1. Each round of Philox can be undone, and the three zeros confirm the result.
    """
    data = bytes.fromhex("".join(digest or "0" * 32 for digest in digests))
    words = np.frombuffer(data, ">u4").reshape(-1, 4).astype(np.uint32).T
    words[0] -= np.uint32(1)
    for round_ in reversed(range(10)):
        before = np.empty_like(words)
        for half, multiplier in enumerate(_PHILOX_MULTIPLIERS):
            # A round multiplies the first word of each half, and stores it in the other half.
            other = 1 - half
            high, low = words[2 * other], words[2 * other + 1]
            key = np.uint32(round_ * _PHILOX_KEY_STEPS[other] % 2**32)
            before[2 * half] = low * np.uint32(pow(multiplier, -1, 2**32))
            product = before[2 * half].astype(np.uint64) * np.uint64(multiplier)
            before[2 * other + 1] = high ^ (product >> np.uint64(32)).astype(np.uint32) ^ key
        words = before
    values, are_wrong = words[0].view(np.float32).tolist(), words[1] | words[2] | words[3]
    return ["" if wrong else repr(x) for x, wrong in zip(values, are_wrong, strict=True)]


class TextTrace:
    """Reads the whole file. It keeps what comes before any damage, and describes that."""

    def __init__(self, path: Path) -> None:
        self.path, self.end, self.damage = path, FAILED, ""
        self.about: Texts = {}
        self.settings: Texts = {}  # the first value of each
        self.steps: list[TextStep] = []
        self._begin_step(0)
        self._read()
        self._end_step()

    def _begin_step(self, number: int) -> None:
        self._number, self._loss, self._inputs, self._ops = number, "", 0, 0
        self._tensors: list[str] = []

    def _end_step(self) -> None:
        """What comes before the first step counts as step 0, unless it is empty."""
        if not (self._tensors or self._inputs or self._ops or self._number):
            return
        results = hashlib.sha256("".join(self._tensors).encode()).hexdigest()[:16]
        counts = self._inputs, len(self._tensors), self._ops
        self.steps.append(TextStep(self._number, self._loss, *counts, results))

    def _take(self, line: str, number: int) -> None:
        """Raises ValueError for a line that is no record."""
        if line.count("\t") != 2 or self.end == FINISHED:
            raise ValueError("it is no record, or follows the end")
        if line.startswith("tensor\t"):
            self._tensors.append(line)
            if line.startswith("tensor\tloss\t"):
                match = _SINGLE_FLOAT.fullmatch(line.split("\t")[2].rstrip("\n"))
                self._loss = match[1] if match else ""
            return
        kind, name, value = line.rstrip("\n").split("\t")
        if kind == "op":
            self._ops += 1
        elif kind in ("input", "upload"):
            self._inputs += 1
        elif kind == "step" and _STEP_NUMBER.fullmatch(value):
            self._end_step()
            self._begin_step(int(value))
        elif kind in ("about", "setting"):
            (self.about if kind == "about" else self.settings).setdefault(name, value)
        elif kind == "end" and value == str(number - 1):
            self.end = FINISHED
        elif kind == "end":
            raise ValueError("its end counts another number of records, so it was edited")
        else:
            raise ValueError("it is no record")

    def _read(self) -> None:
        with self.path.open(encoding=_encoding_of(self.path), errors="backslashreplace") as file:
            version = file.readline(_MAX_LINE).rstrip("\n").removeprefix(_START)
            if version != "1":
                raise Error(
                    f"{self.path} has the format {version[:20]!r}, and this samebits reads 1"
                )
            for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE), ""), 2):
                is_cut = line[-1] != "\n" and len(line) < _MAX_LINE  # as a killed run leaves it
                if self.end == FINISHED and line.isspace():
                    continue
                if is_cut and line != f"end\trecords\t{number - 1}":
                    return
                try:
                    self._take(line, number)
                except ValueError as error:
                    self.damage = f"{self.path} is damaged in line {number}: {error}"
                    return

    def curve(self) -> Curve:
        losses = _floats_of([step.loss_digest for step in self.steps])
        return Curve([step.number for step in self.steps], losses)
