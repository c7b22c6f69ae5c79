"""Derives the constants of cl/lib/float64/constants.h, and prints that header. Needs mpmath.

The header is the contract, and is never regenerated: another mpmath may move a last digit. This
script records where its numbers came from.
"""

import struct
import textwrap
from collections.abc import Callable

import mpmath as mp

mp.mp.dps = 80
Function = Callable[[mp.mpf], mp.mpf]
MIDDLE_OF_ERFCX = 4


def bits(x: mp.mpf) -> str:
    return f"0x{struct.pack('>d', float(x)).hex()}UL"


def constant(name: str, x: mp.mpf, parts: int = 1) -> None:
    """Each further part is what the ones before leave."""
    for suffix in ("", "_LOW", "_LOWEST")[:parts]:
        print(f"#define {name}{suffix} d_from_bits({bits(x)})")
        x -= float(x)


def table(name: str, meaning: str, words: list[str]) -> None:
    print(f"\n// {meaning}\nTABLE u64 {name}[] = {{")
    print(textwrap.fill(", ".join(words), 100, initial_indent="    ", subsequent_indent="    "))
    print("};")


def fit(name: str, meaning: str, f: Function, low: float = -1, high: float = 1) -> None:
    """With the fewest terms whose error is far below a rounding."""
    least = min(abs(f(x)) for x in mp.linspace(low + 1e-9, high - 1e-9, 20))
    for terms in range(4, 60):
        nodes = [
            (low + high) / mp.mpf(2) + (high - low) / 2 * mp.cospi((k + mp.mpf(0.499)) / terms)
            for k in range(terms)
        ]
        powers = mp.matrix([[x**n for n in reversed(range(terms))] for x in nodes])
        found = list(mp.lu_solve(powers, [f(x) for x in nodes]))
        checks = mp.linspace(low + 1e-9, high - 1e-9, 41 + terms % 2 * 2)[::2]
        if all(abs(mp.polyval(found, x + 1e-10) - f(x + 1e-10)) < least * 2**-54 for x in checks):
            return table(name, meaning, [bits(c) for c in found])
    raise ArithmeticError(f"{name} does not converge")


def of_root(f: Function) -> Function:
    return lambda square: f(mp.sqrt(square))


def erfcx_scaled(t: mp.mpf) -> mp.mpf:
    x = MIDDLE_OF_ERFCX * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.erfc(x) * mp.exp(x * x)


def erfinv_ratio(w: mp.mpf) -> mp.mpf:
    """erfinv(y) / y, where w = -log(1 - y^2)."""
    y = mp.sqrt(-mp.expm1(-w))
    log_of_rest = -w - mp.log1p(y)
    return mp.findroot(lambda x: mp.log(mp.erfc(x)) - log_of_rest, mp.sqrt(w) * 0.9) / y


def erfinv_tail(t: mp.mpf) -> mp.mpf:
    w = mp.exp(t * 2.5 + 4.25)
    return erfinv_ratio(w) / mp.sqrt(w)


def stirling_rest(z: mp.mpf) -> mp.mpf:
    return (mp.loggamma(1 / z) - (0.5 - 1 / z) * mp.log(z) + 1 / z - mp.log(2 * mp.pi) / 2) / z


def bessel(order: int) -> None:
    def scaled(x: mp.mpf) -> mp.mpf:
        return mp.besseli(order, x) * mp.exp(-x)

    over = " / x" * order
    fit(
        f"I{order}_NEAR",
        f"exp(-x) I{order}(x){over}, of x / 4 - 1",
        lambda t: scaled(4 * t + 4) / (4 * t + 4) ** order,
    )
    fit(
        f"I{order}_FAR",
        f"exp(-x) I{order}(x) sqrt(x), of 16 / x - 1",
        lambda t: scaled(16 / (t + 1)) * mp.sqrt(16 / (t + 1)),
    )


def main() -> None:
    print("// The float64 functions hold their constants as bits, since a device may lack doubles.")
    print("// A polynomial starts at its highest power. scripts/fit_float64.py derives them.")
    print("#pragma once\n")
    print('#include "arithmetic.h"\n\n// clang-format off')
    constant("LN_2", mp.ln2, 2)
    constant("LOG2_E", 1 / mp.ln2, 2)
    constant("LOG10_E", 1 / mp.ln10, 2)
    constant("TWO_THIRDS", mp.mpf(2) / 3, 2)
    constant("HALF_PI", mp.pi / 2, 3)
    constant("TWO_OVER_PI", 2 / mp.pi)
    constant("ROOT_2", mp.sqrt(2))
    constant("LOG_ROOT_2_PI", mp.log(2 * mp.pi) / 2)
    with mp.workprec(1400):
        words = [f"0x{int(2 / mp.pi * 2 ** (64 * k)) % 2**64:016x}UL" for k in range(21)]
    table("TWO_OVER_PI_WORDS", "The binary digits of 2 / pi, after a word of zeros", words)
    ratios = [bits(mp.bernoulli(n) / mp.factorial(n)) for n in range(2, 26, 2)]
    table("BERNOULLI_RATIOS", "B(n) / n!, for n = 2, 4 and so on", ratios)

    fit("EXP_CURVE", "(exp(r) - 1 - r) / r^2", lambda r: (mp.expm1(r) - r) / r**2, -0.347, 0.347)
    for name, meaning, f, highest in [
        (
            "LOG_TAIL",
            "2 (atanh(x) - x - x^3 / 3) / x^5",
            lambda x: 2 * (mp.atanh(x) - x - x**3 / 3) / x**5,
            0.1716,
        ),
        ("SIN_CURVE", "(sin(x) - x) / x^3", lambda x: (mp.sin(x) - x) / x**3, 0.786),
        ("COS_CURVE", "(cos(x) - 1) / x^2", lambda x: (mp.cos(x) - 1) / x**2, 0.786),
        ("ATAN_CURVE", "(atan(x) - x) / x^3", lambda x: (mp.atan(x) - x) / x**3, 0.4143),
        ("ERF_RATIO", "erf(x) / x", lambda x: mp.erf(x) / x, 1),
        (
            "STIRLING_REST",
            "What Stirling's formula leaves of lgamma(1 / x), over x",
            stirling_rest,
            0.125,
        ),
        (
            "DIGAMMA_REST",
            "(digamma(1 / x) + log(x) + x / 2) / x^2",
            lambda x: (mp.digamma(1 / x) + mp.log(x) + x / 2) / x**2,
            0.125,
        ),
    ]:
        fit(name, f"{meaning}, of x^2", of_root(f), 0, highest**2)
    fit("ERFCX_SCALED", "(1 + 2 x) erfcx(x), of (x - 4) / (x + 4)", erfcx_scaled)
    fit(
        "ERFINV_CENTRE",
        "erfinv(y) / y, of w - 3.125, where w = -log(1 - y^2)",
        lambda v: erfinv_ratio(v + 3.125),
        -3.125,
        3.125,
    )
    fit("ERFINV_TAIL", "erfinv(y) / y / sqrt(w), of (log(w) - 4.25) / 2.5", erfinv_tail)
    fit("LGAMMA_RATIO", "lgamma(2 + t) / t", lambda t: mp.loggamma(2 + t) / t, -0.5, 0.5)
    bessel(0)
    bessel(1)
    print("// clang-format on")


if __name__ == "__main__":
    main()
