"""Ways in which a script could slip past samebits, or get a wrong result without a word."""

import inspect
import multiprocessing
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F

import samebits.torch
from samebits._context import CONTEXT


def noise(seed=0):
    """Stock PyTorch draws other numbers."""
    return (0.1 * torch.randn(64, generator=torch.Generator().manual_seed(seed))).tolist()


class Noisy(torch.utils.data.Dataset):
    def __len__(self):
        return 4

    def __getitem__(self, i):
        image = F.interpolate(torch.tensor(noise(i)).view(1, 1, 8, 8), 5, mode="bilinear")
        return F.layer_norm(image, (5,)).index_put((torch.tensor(0),), image[0])


@pytest.fixture(scope="module")
def before():
    """Enables samebits. Not on import, which a spawned child repeats."""
    with ThreadPoolExecutor(1) as pool:
        stock = pool.submit(noise).result()
        torch.rand(1)
        with pytest.warns(UserWarning, match="drew random numbers before"):
            samebits.torch.enable()
        assert noise() != stock
        yield pool


pytestmark = pytest.mark.usefixtures("before")


def test_threads_are_covered_whenever_they_start(before):
    threading.setprofile(None)
    with ThreadPoolExecutor(1) as later:
        assert before.submit(noise).result() == later.submit(noise).result() == noise()


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_children_are_covered_however_they_start(method):
    wanted = noise()
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert pool.submit(noise).result(120) == wanted


def test_forked_workers_give_the_bits_of_the_main_process():
    wanted = torch.stack([Noisy()[i] for i in range(4)])
    loader = torch.utils.data.DataLoader(Noisy(), 2, num_workers=2, timeout=120)
    assert torch.equal(torch.cat(list(loader)), wanted)


def out_of_range():
    torch.ones(2).index_add(0, torch.tensor([2]), torch.ones(1))


def test_an_error_in_a_forked_worker_keeps_its_kind():
    noise()
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        assert isinstance(pool.submit(out_of_range).exception(120), samebits.BadIndexError)
        assert pool.submit(noise).result(120) == noise()


def test_a_mask_that_changed_before_the_backward_pass_is_refused():
    q, mask = torch.randn(1, 2, 6, 8, requires_grad=True), torch.zeros(6, 6)
    y = F.scaled_dot_product_attention(q, q, q, mask)
    mask[:, 3:] = -1e9
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def test_logarithms_of_powers_and_the_ends_of_lerp_are_exact():
    twos, tens = range(-149, 128), range(-10, 11)
    assert torch.tensor([2.0**n for n in twos]).log2().tolist() == list(twos)
    assert torch.tensor([10.0**n for n in tens]).log10().tolist() == list(tens)
    assert torch.tensor(-0.0).log1p().signbit()
    start, end = 1e4 * torch.randn(99), torch.randn(99)
    assert torch.equal(start.lerp(end, 1.0), end) and torch.equal(start.lerp(end, 0.0), start)


@pytest.mark.parametrize(
    "call",
    [
        lambda: torch.bernoulli(torch.tensor([1.5])),
        lambda: torch.ones(2).bernoulli_(-0.1),
        lambda: torch.bernoulli(torch.tensor([torch.nan])),
        lambda: torch.normal(0.0, -1.0, (2,)),
        lambda: torch.normal(torch.ones(2), -torch.ones(2)),
        lambda: torch.ones(2).uniform_(1, 0),
        lambda: torch.ones(2).exponential_(0),
        lambda: torch.dropout(torch.ones(2), 1.5, False),
        lambda: torch.ones(2, dtype=torch.int64).mul_(0.5),
    ],
)
def test_what_stock_refuses_is_refused(call):
    with pytest.raises(RuntimeError):
        call()


def test_flush_to_zero_changes_nothing():
    def results():
        x = torch.full((64,), 1e-20) * 1e-20
        found = x > 0, x.bool(), x.ceil(), x.double().float(), x.sign(), x + 1e-40
        return [y.view(torch.uint8).tolist() for y in found]

    wanted = results()
    assert wanted[0] == [1] * 64 and torch.set_flush_denormal(True)
    try:
        assert results() == wanted
    finally:
        torch.set_flush_denormal(False)


def formula(x):
    return (x * 1.1 + x.tanh()).sigmoid() * x + torch.ones(x.size(0))


def test_torchscript_brings_no_arithmetic_of_its_own():
    def results(function):
        x = torch.tensor(noise(), requires_grad=True)
        y = function(x)
        return y.tolist(), torch.autograd.grad(y.sum(), x)[0].tolist()

    scripted = torch.jit.CompilationUnit(inspect.getsource(formula)).formula
    assert [results(scripted) for _ in range(5)] == [results(formula)] * 5


def test_a_thread_that_ends_at_exit_does_not_abort_the_process():
    """As the monitor of tqdm does."""
    script = """if True:
        import atexit, threading
        may_end = threading.Event()
        thread = threading.Thread(target=may_end.wait, daemon=True)
        atexit.register(lambda: (may_end.set(), thread.join()))
        import samebits.torch
        samebits.torch.enable()
        thread.start()
    """
    for _ in range(2):
        assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_cuda_can_be_asked_for_in_the_way_of_trainers(monkeypatch):
    monkeypatch.setenv("PYTORCH_NVML_BASED_CUDA_CHECK", "1")
    assert torch.cuda.device_count() == torch.cuda.is_available()


def test_a_refusal_names_the_line_and_what_to_do():
    with pytest.raises(samebits.NotCoveredError, match=r"torch_gaps.py, line \d+\. Convert to"):
        torch.ones(2).to(torch.float8_e5m2).exp()


def test_an_interrupt_at_any_moment_leaves_the_context_usable():
    x = torch.tensor(noise())
    wanted, handler = (x * x).tolist(), signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        for microseconds in range(1, 900, 3):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, microseconds / 1e6)
                while True:
                    samebits.multiply(x.numpy(), x.numpy())
            assert not CONTEXT.lock.is_held_by_this_thread()
            assert (x * x).tolist() == wanted
    finally:
        signal.signal(signal.SIGALRM, handler)
