"""Derives the polynomial coefficients of the functions in cl/lib.

The constants in those headers are the contract. This script records where they came
from; another NumPy may move a last digit, and the headers must not follow it.
"""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def nodes(low: float, high: float) -> Array:
    angles = (np.arange(2000) + 0.5) * np.pi / 2000
    return np.asarray((low + high) / 2 + (high - low) / 2 * np.cos(angles))


def minimax(basis: Array, target: Array) -> Array:
    """Lawson's reweighted least squares, which converges to the least maximum error."""
    emphasis = np.ones(len(target))
    for _ in range(400):
        root = np.sqrt(emphasis)
        solution = np.linalg.lstsq(basis * root[:, None], target * root, rcond=None)[0]
        emphasis *= np.abs(basis @ solution - target) + 1e-30
        emphasis /= emphasis.sum()
    return np.asarray(solution, dtype=np.float64)


def report(name: str, x: Array, target: Array, weight: Array, terms: int) -> None:
    """Rounds one coefficient at a time to float32 and refits the higher ones."""
    basis = np.vander(x, terms, increasing=True) * weight[:, None]
    rest = target * weight
    literals = []
    for term in range(terms):
        coefficient = float(np.float32(minimax(basis[:, term:], rest)[0]))
        rest = rest - coefficient * basis[:, term]
        digits, exponent = coefficient.hex().split("p")
        literals.append(f"{digits.rstrip('0')}p{exponent}f")
    print(f"{name}: relative error {np.abs(rest).max():.1e}, highest power first")
    print("   ", ", ".join(reversed(literals)))


def normal_ratio(w: Array) -> Array:
    """z / x, where x = erf(z / sqrt 2) and w = -log(1 - x^2)."""
    x = np.sqrt(-np.expm1(-w))
    tails = np.exp(-w) / (1 + x) / 2
    return np.asarray([-NormalDist().inv_cdf(tail) for tail in tails] / x)


def main() -> None:
    r = nodes(-0.3467, 0.3467)
    report("exp", r, (np.expm1(r) - r) / r**2, r**2 / np.exp(r), 5)
    f = nodes(-1 / 3, 1 / 3)
    report("log", f, (np.log1p(f) - f) / f**2, f**2 / np.abs(np.log1p(f)), 9)
    s = nodes(0, 0.625**2)
    x = np.sqrt(s)
    report("tanh", s, (np.tanh(x) / x - 1) / s, s * x / np.tanh(x), 5)
    s = nodes(0, 0.875**2)
    erf = np.array([math.erf(x) / x for x in np.sqrt(s)])
    report("erf, near zero", s, erf - 1, 1 / erf, 6)
    x = nodes(0.875, 4)
    erfc = np.array([math.erfc(value) for value in x])
    report("erf, logarithm of the rest", x - 0.875, np.log(erfc), erfc / (1 - erfc), 7)
    s = nodes(0, 0.786**2)
    x = np.sqrt(s)
    report("sin", s, (np.sin(x) / x - 1) / s, s * x / np.sin(x), 3)
    report("cos", s, (np.cos(x) - 1) / s, s / np.cos(x), 4)
    w = nodes(0, 6.25)
    report("normal, centre", w - 3.125, normal_ratio(w), 1 / normal_ratio(w), 11)
    t = nodes(2.5, 4.65)
    report("normal, tail", t - 3.5, normal_ratio(t * t), 1 / normal_ratio(t * t), 9)


if __name__ == "__main__":
    main()
