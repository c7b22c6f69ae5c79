"""Fails each allocation and OpenCL call under the Python package and its integrations in turn.

Each must raise an error that names the cause, or change nothing; and the work must then succeed.
"""

import ctypes
import gc
import os
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import numpy as np
import pytest


def with_numpy():
    import samebits as sb

    def work():
        x = np.linspace(-1, 1, 12, dtype=np.float32).reshape(3, 4)
        on_device = sb.exp(sb.to_device(x))
        return sb.matmul(x, x.T).tobytes() + np.asarray(sb.sum(on_device, 0)).tobytes()

    return work


def with_pytorch(device):
    import torch

    import samebits.torch

    samebits.torch.enable()

    def work():
        torch.manual_seed(0)
        layer = torch.nn.Linear(3, 2).to(device)
        optimizer = torch.optim.SGD(layer.parameters(), 0.1)
        layer(torch.rand(4, 3, device=device)).logsumexp(1).sum().backward()
        optimizer.step()
        return layer.weight.tolist()

    return work


def with_spacy():
    import thinc.api

    import samebits.spacy

    samebits.spacy.enable()

    def work():
        thinc.api.fix_random_seed(0)
        model = thinc.api.Linear(2, 3).initialize()
        y, backward = model.begin_update(np.ones((4, 3), np.float32))
        backward(y)
        model.finish_update(thinc.api.Adam())
        return model.get_param("W").tobytes()

    return work


WORK = {
    "NumPy": with_numpy,
    "PyTorch on the cpu": lambda: with_pytorch("cpu"),
    "PyTorch on the device": lambda: with_pytorch("cuda"),
    "spaCy": with_spacy,
}


def fail_each_call(work):
    import samebits
    from samebits._context import CONTEXT
    from samebits._library import address_of, shared_object_path

    library = ctypes.CDLL(str(shared_object_path()))
    calls_left = ctypes.c_long.in_dll(library, "calls_left")

    def in_use():
        gc.collect(1)
        samebits.synchronize()
        return samebits.memory_info()["in_use"]

    wanted, before, errors = work(), in_use(), 0
    for call in count():
        samebits.trim_memory()  # so that buffers are made anew
        calls_left.value = call
        try:
            assert work() == wanted, call
        except (samebits.Error, RuntimeError) as error:
            assert "memory" in str(error) or "failed" in str(error), (call, error)
            errors += 1
        is_reached, calls_left.value = calls_left.value < 0, -1
        library.forget_lost_work(ctypes.c_void_p(address_of(CONTEXT.handle)))
        assert work() == wanted, call
        assert in_use() == before, call
        if not is_reached:
            print(f"{call} calls failed in turn, and {errors} gave an error")
            return errors


@pytest.mark.parametrize("name", WORK)
def test_a_failed_call_raises_or_has_no_effect(name, tmp_path):
    prefix = shutil.copytree(os.environ["SAMEBITS_PREFIX"], tmp_path / "prefix", symlinks=True)
    library = Path(os.environ["SAMEBITS"]).with_name("libfailing_library.so")
    shutil.copy(library, next(prefix.glob("lib*/**/libsamebits.so")))
    variables = os.environ | {"SAMEBITS_PREFIX": str(prefix)}
    subprocess.run([sys.executable, __file__, name], env=variables, check=True, timeout=600)


if __name__ == "__main__":
    assert fail_each_call(WORK[sys.argv[1]]()) > 10
