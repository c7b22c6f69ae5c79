"""Cases for each routine of the drop-in, with the results that NumPy computes in float64.

As a program, this checks all of them, and prints a digest of each routine's results.
"""

import hashlib
import itertools
from dataclasses import dataclass

import numpy as np
from clblast_calls import Queue

LAYOUTS = ("LayoutRowMajor", "LayoutColMajor")
TRANSPOSES = ("TransposeNo", "TransposeYes")
TRIANGLES = ("TriangleUpper", "TriangleLower")
DIAGONALS = ("DiagonalNonUnit", "DiagonalUnit")
SIDES = ("SideLeft", "SideRight")
SCALARS = ((0.75, -1.25), (1.5, 0.0))
OFFSET = 3
# No op gives this NaN, so it shows both a read and a write of memory that is not the operand's.
POISON = np.uint32(0x7FC12345).view(np.float32)


def random(seed, *shape):
    # NumPy promises that RandomState's numbers never change.
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype(np.float32).astype(float)


class Operand:
    """Has values[i] at the offset plus indices[i], where `used` holds, and poison elsewhere."""

    def __init__(self, values, indices, used=True, size=None, **parameters):
        self.used = np.broadcast_to(used, values.shape)
        self.indices = OFFSET + indices[self.used]
        self.memory = np.full(OFFSET + (size or indices.max() + 1), POISON)
        self.memory[self.indices] = values[self.used]
        self.parameters = {"offset": OFFSET} | parameters


def dense(values):
    return Operand(values, np.arange(values.size).reshape(values.shape))


def vector(values, inc=2):
    return Operand(values, inc * np.arange(len(values)), inc=inc)


def matrix(values, layout, used=True):
    """Takes a matrix, or a batch of them."""
    *_, m, n = values.shape
    *batch, i, j = np.indices(values.shape)
    ld, line, position = (n + 2, i, j) if layout == "LayoutRowMajor" else (m + 2, j, i)
    stride = int(line.max() + 2) * ld
    offsets = [OFFSET + stride * entry for entry in range(len(values))]
    indices = sum(batch) * stride + line * ld + position
    return Operand(values, indices, used, ld=ld, stride=stride, offsets=offsets)


def packed(values, layout, stored, used=True):
    order = "C" if layout == "LayoutRowMajor" else "F"
    indices = np.cumsum(stored.ravel(order)).reshape(stored.shape, order=order) - 1
    return Operand(values, indices, stored & used)


def in_band(shape, below, above):
    i, j = np.indices(shape)
    return (i - j <= below) & (j - i <= above)


def banded(values, layout, below, above, used=True):
    i, j = np.indices(values.shape)
    width = below + 1 + above
    line, position = (i, below + j - i) if layout == "LayoutRowMajor" else (j, above + i - j)
    ld, used = width + 1, in_band(values.shape, below, above) & used
    return Operand(values, line * ld + position, used, line.max() * ld + width, ld=ld)


def band_of_triangle(triangle, k):
    return (0, k) if triangle == "TriangleUpper" else (k, 0)


def in_triangle(n, triangle):
    return in_band((n, n), *band_of_triangle(triangle, n))


def op(values, transpose):
    return values if transpose == "TransposeNo" else values.swapaxes(-1, -2)


def product(a, used, b):
    """Returns a b without the terms of a's other elements, which are not even zeros."""
    with np.errstate(invalid="ignore"):
        return np.stack([a[i, row] @ b[row] for i, row in enumerate(used)])


def unless_zero(scalar, values):
    """Returns NaN for an operand that BLAS must not read."""
    return values if scalar else np.full_like(values, np.nan)


@dataclass
class Case:
    routine: str
    options: dict
    operands: dict
    expected: dict

    def arguments(self, buffers):
        arguments = self.options | {f"{name}_buffer": x for name, x in buffers.items()}
        for name, operand in self.operands.items():
            arguments |= {f"{name}_{key}": value for key, value in operand.parameters.items()}
        return arguments

    def verify(self, status, memories):
        """Returns the bytes of the results."""
        assert status == 0, (self.routine, self.options, status)
        results = b""
        for name, operand in self.operands.items():
            memory, where = memories[name].copy(), f"{name} of {self.routine} {self.options}"
            if name in self.expected:
                wanted, result = self.expected[name][operand.used], memory[operand.indices]
                np.testing.assert_allclose(
                    result.view(wanted.dtype) if wanted.dtype == np.int32 else result,
                    wanted,
                    2e-6,
                    2e-5,
                    err_msg=where,
                )
                results += result.tobytes()
                memory[operand.indices] = operand.memory[operand.indices]
            assert memory.tobytes() == operand.memory.tobytes(), f"a stray write to {where}"
        return results


def vector_cases():
    for n, inc in ((333, 2), (1000, 1), (1, 1)):
        # The sign makes the largest magnitude a maximum in one case and a minimum in another.
        x, y, z = (-1) ** inc * random(1, n), random(2, n), random(3, n)
        one, both = {"x": vector(x, inc)}, {"x": vector(x, inc), "y": vector(y, 2 * inc - 1)}
        options = {"n": n, "alpha": 0.75, "cos": 0.625, "sin": -0.75}
        yield Case("Sswap", options, both, {"x": y, "y": x})
        yield Case("Scopy", options, both, {"y": x})
        yield Case("Sscal", options, one, {"x": 0.75 * x})
        yield Case("Saxpy", options, both, {"y": 0.75 * x + y})
        yield Case("Srot", options, both, {"x": 0.625 * x - 0.75 * y, "y": 0.625 * y + 0.75 * x})
        for alpha, beta in SCALARS:
            operands = both | {"z": vector(unless_zero(beta, z), inc)}
            options = {"n": n, "alpha": alpha, "beta": beta}
            yield Case("Shad", options, operands, {"z": alpha * x * y + beta * z})
        for routine, name, result in (
            ("Sdot", "dot", x @ y),
            ("Snrm2", "nrm2", np.linalg.norm(x)),
            ("Ssum", "sum", x.sum()),
            ("Sasum", "asum", abs(x).sum()),
            ("iSmax", "imax", np.int32(x.argmax())),
            ("iSmin", "imin", np.int32(x.argmin())),
            ("iSamax", "imax", np.int32(abs(x).argmax())),
            ("iSamin", "imin", np.int32(abs(x).argmin())),
        ):
            operands = (both if routine == "Sdot" else one) | {name: dense(np.zeros(1))}
            yield Case(routine, {"n": n}, operands, {name: np.array([result])})


def batch_cases():
    """Some entries are evenly spaced and share their scalars, and others do not."""
    alphas, betas = np.array([2, 2, 2, 0.5, 0.5, 3]), np.array([1, 1, 0.25, 0.25, 0.25, 0.25])
    scalars = {"alphas": list(alphas), "betas": list(betas), "batch_count": 6}
    x, y = random(1, 6, 40, 1), random(2, 6, 40, 1)
    for order in ([0, 1, 2, 3, 4, 5], [5, 4, 3, 0, 0, 1]):
        operands = {"x": matrix(x, LAYOUTS[0]), "y": matrix(y, LAYOUTS[0])}
        offsets = [operands["y"].parameters["offsets"][entry] for entry in order]
        operands["y"].parameters["offsets"] = offsets
        result = y.copy()
        np.add.at(result, order, alphas[:, None, None] * x)
        options = scalars | {"n": 40, "x_inc": 3, "y_inc": 3}
        yield Case("SaxpyBatched", options, operands, {"y": result})

    a, b, c = random(1, 6, 5, 300), random(2, 6, 300, 7), random(3, 6, 5, 7)
    for layout, transpose in itertools.product(LAYOUTS, TRANSPOSES):
        options = scalars | {
            "layout": layout,
            "a_transpose": transpose,
            "b_transpose": "TransposeNo",
            "m": 5,
            "n": 7,
            "k": 300,
            "alpha": 0.75,
            "beta": 0.5,
        }
        operands = {
            "a": matrix(op(a, transpose), layout),
            "b": matrix(b, layout),
            "c": matrix(c, layout),
        }
        result = alphas[:, None, None] * (a @ b) + betas[:, None, None] * c
        yield Case("SgemmBatched", options, operands, {"c": result})
        yield Case("SgemmStridedBatched", options, operands, {"c": 0.75 * a @ b + 0.5 * c})


def general_cases(layout):
    m, n, k = 21, 35, 300
    for transpose, (alpha, beta) in itertools.product(TRANSPOSES, SCALARS):
        options = {"layout": layout, "a_transpose": transpose, "alpha": alpha, "beta": beta}
        a, b, c = random(1, m, k), random(2, k, n), random(3, m, n)
        for routine, b_transpose in zip(("Sgemm", "SgemmWithTempBuffer"), TRANSPOSES, strict=True):
            sizes = {"m": m, "n": n, "k": k, "b_transpose": b_transpose, "temp_buffer": None}
            operands = {
                "a": matrix(op(a, transpose), layout),
                "b": matrix(op(b, b_transpose), layout),
                "c": matrix(unless_zero(beta, c), layout),
            }
            yield Case(routine, options | sizes, operands, {"c": alpha * a @ b + beta * c})

        options |= {"m": m, "n": k}
        x, y = random(2, op(a, transpose).shape[1]), random(3, len(op(a, transpose)))
        operands = {"a": matrix(a, layout), "x": vector(x), "y": vector(unless_zero(beta, y), 3)}
        yield Case("Sgemv", options, operands, {"y": alpha * op(a, transpose) @ x + beta * y})
        result = alpha * op(a, transpose)
        operands = {"a": matrix(a, layout), "b": matrix(result * np.nan, layout)}
        yield Case("Somatcopy", options, operands, {"b": result})

    a, x, y = random(1, m, n), random(2, m), random(3, n)
    for alpha in (0.75, 0):
        operands = {"a": matrix(a, layout), "x": vector(unless_zero(alpha, x)), "y": vector(y, 3)}
        options = {"layout": layout, "m": m, "n": n, "alpha": alpha}
        yield Case("Sger", options, operands, {"a": a + alpha * np.outer(x, y)})


def band_cases(layout):
    for (m, n, kl, ku), transpose, (alpha, beta) in itertools.product(
        ((40, 23, 3, 5), (4, 6, 7, 8), (5, 5, 0, 0)), TRANSPOSES, (*SCALARS, (0, 2))
    ):
        a, used = random(1, m, n), op(in_band((m, n), kl, ku), transpose)
        x, y = random(2, used.shape[1]), random(3, len(used))
        x[0] = np.inf if m == 40 else x[0]
        options = {
            "layout": layout,
            "a_transpose": transpose,
            "alpha": alpha,
            "beta": beta,
            "m": m,
            "n": n,
            "kl": kl,
            "ku": ku,
        }
        operands = {
            "a": banded(a, layout, kl, ku),
            "x": vector(x),
            "y": vector(unless_zero(beta, y), 3),
        }
        result = alpha * product(op(a, transpose), used, x) if alpha else 0
        yield Case("Sgbmv", options, operands, {"y": result + beta * y})


def symmetric_cases(layout):
    for n, triangle, (alpha, beta) in itertools.product(
        (45, 1, 300), TRIANGLES, (*SCALARS, (0, 2))
    ):
        if n != 45 and (alpha, beta) != SCALARS[0]:
            continue
        stored, k = in_triangle(n, triangle), 6
        a = np.tril(random(1, n, n)) + np.tril(random(1, n, n), -1).T
        x, y = random(2, n), random(3, n)
        options = {
            "layout": layout,
            "triangle": triangle,
            "n": n,
            "k": k,
            "alpha": alpha,
            "beta": beta,
        }
        vectors = {"x": vector(unless_zero(alpha, x)), "y": vector(unless_zero(beta, y), 3)}
        full, short = {"a": matrix(a, layout, stored)}, {"ap": packed(a, layout, stored)}
        yield Case("Ssymv", options, full | vectors, {"y": alpha * a @ x + beta * y})
        yield Case("Sspmv", options, short | vectors, {"y": alpha * a @ x + beta * y})
        operands = {"a": banded(a, layout, *band_of_triangle(triangle, k))} | vectors
        result = alpha * product(a, in_band((n, n), k, k), x) + beta * y
        yield Case("Ssbmv", options, operands, {"y": result})

        one = {"x": vectors["x"]}
        rank_1, rank_2 = a + alpha * np.outer(x, x), a + alpha * (np.outer(x, y) + np.outer(y, x))
        yield Case("Ssyr", options, full | one, {"a": rank_1})
        yield Case("Sspr", options, short | one, {"ap": rank_1})
        yield Case("Ssyr2", options, full | one | {"y": vector(y, 3)}, {"a": rank_2})
        yield Case("Sspr2", options, short | one | {"y": vector(y, 3)}, {"ap": rank_2})

        b, c = random(2, n, k), random(3, n, k)
        for side, transpose in zip(SIDES, TRANSPOSES, strict=True):
            left, right = (matrix(op(unless_zero(alpha, x), transpose), layout) for x in (b, c))
            sizes = dict(zip("mn", op(b, transpose).shape, strict=True)) | {"side": side}
            operands = full | {"b": left, "c": matrix(op(unless_zero(beta, c), transpose), layout)}
            yield Case(
                "Ssymm", options | sizes, operands, {"c": op(alpha * a @ b + beta * c, transpose)}
            )

            forms = options | {"a_transpose": transpose, "ab_transpose": transpose}
            old = {"c": matrix(unless_zero(beta, a), layout, stored)}
            yield Case("Ssyrk", forms, {"a": left} | old, {"c": alpha * b @ b.T + beta * a})
            result = alpha * (b @ c.T + c @ b.T) + beta * a
            yield Case("Ssyr2k", forms, {"a": left, "b": right} | old, {"c": result})


def triangular_cases(layout):
    for n, triangle, transpose, diagonal in itertools.product(
        (45, 1, 300), TRIANGLES, TRANSPOSES, DIAGONALS
    ):
        stored, k, identity = in_triangle(n, triangle), 6, np.eye(n, dtype=bool)
        is_unit = diagonal == "DiagonalUnit"
        # A small remainder beside the diagonal keeps the solves well conditioned.
        a = np.where(identity, 1 if is_unit else np.float32(2 + random(1, n)), random(1, n, n) / 16)
        a, used = a * stored, stored & ~(identity & is_unit)
        factor, terms = op(a, transpose), op(stored, transpose)
        b = random(2, n, 5)
        # This reaches only the rows that have a term for it.
        with_infinity = np.where((np.arange(n) == 20)[:, None] & (n == 45), np.inf, b)
        options = {
            "layout": layout,
            "triangle": triangle,
            "a_transpose": transpose,
            "diagonal": diagonal,
            "n": n,
            "k": k,
        }
        full, short = {"a": matrix(a, layout, used)}, {"ap": packed(a, layout, stored, used)}

        x = with_infinity[:, 0]
        operands = {"a": banded(a, layout, *band_of_triangle(triangle, k), used), "x": vector(x)}
        yield Case(
            "Stbmv", options, operands, {"x": product(factor, terms & in_band((n, n), k, k), x)}
        )
        for letter, given, result in (
            ("m", with_infinity, product(factor, terms, with_infinity)),
            ("s", b, np.linalg.solve(factor, b)),
        ):
            x = {"x": vector(given[:, 0])}
            yield Case(f"Str{letter}v", options, full | x, {"x": result[:, 0]})
            yield Case(f"Stp{letter}v", options, short | x, {"x": result[:, 0]})
            left = options | {"side": "SideLeft", "m": n, "n": 5, "alpha": 0.75}
            yield Case(
                f"Str{letter}m", left, full | {"b": matrix(given, layout)}, {"b": 0.75 * result}
            )
            other = TRANSPOSES[transpose == "TransposeNo"]
            right = left | {"side": "SideRight", "m": 5, "n": n, "a_transpose": other}
            yield Case(
                f"Str{letter}m",
                right,
                full | {"b": matrix(given.T, layout)},
                {"b": 0.75 * result.T},
            )
            if n == 1:
                operands = full | {"b": matrix(b * np.nan, layout)}
                yield Case(f"Str{letter}m", left | {"alpha": 0}, operands, {"b": np.zeros_like(b)})


def convolution_cases():
    names = (
        "kernel_h",
        "kernel_w",
        "pad_h",
        "pad_w",
        "stride_h",
        "stride_w",
        "dilation_h",
        "dilation_w",
    )
    channels, height, width = 3, 9, 12
    # The last kernel is larger than the padded image.
    shapes = ((3, 2, 1, 2, 2, 1, 1, 3), (3, 3, 0, 0, 1, 1, 1, 1), (5, 3, 1, 1, 1, 2, 3, 1))
    for shape, mode in itertools.product(shapes, ("CrossCorrelation", "Convolution")):
        kernel_h, kernel_w, pad_h, pad_w, stride_h, stride_w, dilation_h, dilation_w = shape
        options = dict(zip(names, shape, strict=True)) | {
            "kernel_mode": f"KernelMode{mode}",
            "channels": channels,
            "height": height,
            "width": width,
            "num_kernels": 4,
            "batch_count": 2,
        }
        down = max(0, height + 2 * pad_h - dilation_h * (kernel_h - 1) - 1) // stride_h + 1
        across = max(0, width + 2 * pad_w - dilation_w * (kernel_w - 1) - 1) // stride_w + 1
        channel, i, j, y, x = np.indices((channels, kernel_h, kernel_w, down, across))
        if mode == "Convolution":
            i, j = kernel_h - 1 - i, kernel_w - 1 - j
        y, x = y * stride_h + i * dilation_h - pad_h, x * stride_w + j * dilation_w - pad_w
        inside = (y >= 0) & (y < height) & (x >= 0) & (x < width)
        images, kernels = (
            random(1, 2, channels, height, width),
            random(2, 4, channels, kernel_h, kernel_w),
        )
        columns = images[:, channel, y % height, x % width] * inside

        operands = {"im": dense(images[0]), "col": dense(columns[0] * np.nan)}
        yield Case("Sim2col", options, operands, {"col": columns[0]})
        terms, result = random(3, *inside.shape), images[0].copy()
        np.add.at(result, (channel[inside], y[inside], x[inside]), terms[inside])
        yield Case(
            "Scol2im", options, {"im": dense(images[0]), "col": dense(terms)}, {"im": result}
        )
        result = np.einsum("kcij,bcijyx->bkyx", kernels, columns)
        operands = {"im": dense(images), "kernel": dense(kernels), "result": dense(result * np.nan)}
        yield Case("Sconvgemm", options, operands, {"result": result})


def matrix_cases(layout):
    for cases in (general_cases, band_cases, symmetric_cases, triangular_cases):
        yield from cases(layout)


def all_cases(layout):
    return itertools.chain(vector_cases(), batch_cases(), convolution_cases(), matrix_cases(layout))


FIRST_CASES = {case.routine: case for case in reversed(list(all_cases(LAYOUTS[0])))}


def digests(queue, cases):
    hashes = {}
    for case in cases:
        hashes.setdefault(case.routine, hashlib.sha256()).update(case.verify(*queue.run(case)))
    return {routine: hashes[routine].hexdigest()[:16] for routine in sorted(hashes)}


if __name__ == "__main__":
    queue = Queue()
    by_rows, by_columns = (digests(queue, all_cases(layout)) for layout in LAYOUTS)
    assert by_rows == by_columns, "the layout has changed some bits"
    for routine, digest in by_rows.items():
        print(routine, digest)
