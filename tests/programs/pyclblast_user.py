"""An ordinary pyclblast program, which knows nothing of samebits."""

import numpy as np
import pyclblast
import pyopencl
from pyopencl.array import to_device

queue = pyopencl.CommandQueue(pyopencl.Context(pyopencl.get_platforms()[0].get_devices()))
n = 64
a, b, c = np.random.RandomState(0).uniform(-1, 1, (3, n, n)).astype(np.float32)
lower = np.tril(a) / 8 + 2 * np.eye(n, dtype=np.float32)
symmetric = np.tril(a) + np.tril(a, -1).T


def check(routine, sizes, operands, expected, **options):
    """The last operand is the result."""
    arrays = [to_device(queue, x.copy()) for x in operands]
    routine(queue, *sizes, *arrays, **options).wait()
    np.testing.assert_allclose(arrays[-1].get(), expected, atol=1e-4, err_msg=routine.__name__)


two, three = {"a_ld": n, "b_ld": n}, {"a_ld": n, "b_ld": n, "c_ld": n}
check(pyclblast.swap, [n], [a[0], b[0]], a[0])
check(pyclblast.axpy, [n], [a[0], b[0]], 2 * a[0] + b[0], alpha=2)
check(pyclblast.gemv, [n, n], [a, b[0], c[0]], a @ b[0], a_ld=n)
check(pyclblast.symv, [n], [a, b[0], c[0]], symmetric @ b[0], a_ld=n, lower_triangle=True)
check(pyclblast.ger, [n, n], [a[0], b[0], c], c + np.outer(a[0], b[0]), a_ld=n)
check(pyclblast.gemm, [n, n, n], [a, b, c], a @ b + c / 2, beta=0.5, **three)
check(pyclblast.syrk, [n, n], [a, c], np.triu(a @ a.T) + np.tril(c, -1), a_ld=n, c_ld=n)
check(pyclblast.trmm, [n, n], [a, b], np.triu(a) @ b, **two)
check(pyclblast.trsm, [n, n], [lower, b], np.linalg.solve(lower, b), lower_triangle=True, **two)
print("float32 agrees")

total, sums = to_device(queue, np.zeros((n, 1), np.float32)), a
for row in range(n):
    pyclblast.sum(queue, n, to_device(queue, a[row]), total, sum_offset=row).wait()
while sums.shape[1] > 1:
    sums = sums[:, 0::2] + sums[:, 1::2]
if np.array_equal(total.get(), sums):
    print("the sums are pairwise")

try:
    check(pyclblast.scal, [n], [a[0].astype(float)], 3 * a[0], alpha=3)
    print("float64 agrees")
except RuntimeError as error:
    print(error)
