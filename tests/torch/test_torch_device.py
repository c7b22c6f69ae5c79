"""What scripts that say cuda do, on PyTorch's device `samebits`."""

import copy
import io
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

import samebits.torch
from samebits.torch._gate import build

samebits.torch.enable()
# The device is set up after a backward pass here, as in a script that starts on the cpu.
(torch.ones(1, requires_grad=True) * 2).backward()
samebits.torch.enable(cuda=True)
DEVICE = torch.device("samebits", 0)


def within(device):
    with torch.device(device):
        return nn.Linear(2, 2).weight


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.ones(2).cuda(),
        lambda: torch.ones(2).cuda(0, non_blocking=True),
        lambda: torch.ones(2).to("cuda"),
        lambda: torch.ones(2).to(0),
        lambda: torch.ones(2).to(device=torch.device("cuda:0"), dtype=torch.int64),
        lambda: torch.tensor([1, 2], device="cuda"),
        lambda: torch.randn_like(torch.ones(2), device="cuda"),
        lambda: torch.ones(2).new_zeros(3, device="cuda"),
        lambda: torch.zeros(2, pin_memory=True).pin_memory().to("samebits"),
        lambda: torch.rand(2, device="cuda", generator=torch.Generator("cuda")),
        lambda: nn.Linear(2, 2).cuda().bias,
        lambda: nn.Linear(2, 2).to("cuda").bias,
        lambda: nn.LSTM(2, 2, device="cuda").weight_hh_l0,
        lambda: within("cuda"),
        lambda: copy.deepcopy(nn.Linear(2, 2).cuda()).weight,
    ],
)
def test_a_request_for_cuda_leads_to_the_device(make):
    x = make()
    assert x.device == DEVICE and x.cuda() is x


def test_there_is_one_device():
    assert torch.cuda.is_available() and torch.cuda.device_count() == 1
    with pytest.raises(ValueError, match="one device"):
        torch.ones(2).to("cuda:1")
    with pytest.raises(RuntimeError, match="same device"):
        torch.ones(2).cuda() + torch.ones(2)
    assert (torch.tensor(2.0) * torch.ones(2).cuda()).tolist() == [2, 2]


def test_moving_a_model_keeps_its_parameters_and_their_ties():
    model = nn.Sequential(nn.Embedding(4, 4), nn.Linear(4, 4))
    weight = model[1].weight = model[0].weight
    assert model.cuda()[0].weight is model[1].weight is weight and weight.device == DEVICE
    assert model.cpu()[1].weight is weight and weight.is_cpu


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(30, 16, padding_idx=0)
        self.encoder = nn.TransformerEncoderLayer(16, 2, 32, 0.1, "gelu", batch_first=True)
        self.vision = nn.Sequential(
            nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()
        )
        self.output = nn.Linear(4 * 3 * 7, 3)

    def forward(self, tokens):
        x = self.encoder(self.embedding(tokens), src_key_padding_mask=tokens == 0)
        return self.output(checkpoint(self.vision, x[:, None], use_reentrant=False))


def training(device, kind=torch.optim.AdamW, **settings):
    torch.manual_seed(0)
    model = Model().to(device)
    tokens, labels = torch.randint(30, (5, 8)).to(device), torch.randint(3, (5,)).to(device)
    optimizer = kind(model.parameters(), lr=0.01, **settings)

    def step():
        optimizer.zero_grad()
        F.cross_entropy(model(tokens), labels).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()

    step()
    step()
    return model, step


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (torch.optim.AdamW, {"fused": True}),
        (torch.optim.SGD, {"momentum": 0.9}),
        (torch.optim.NAdam, {}),
    ],
)
def test_cpu_and_cuda_give_one_digest(kind, settings):
    here, there = (training(device, kind, **settings)[0] for device in ("cpu", "cuda"))
    assert samebits.torch.digest(here) == samebits.torch.digest(there)


def test_a_steady_step_frees_its_memory():
    _, step = training("cuda", fused=True)
    before = torch.cuda.memory_allocated()
    step()
    assert torch.cuda.memory_allocated() <= before * 1.1


# Neighbours have the same shapes, and differ in one thing that a handler must not overlook.
NEARLY_ALIKE = [
    lambda x, y: x * 0.0,
    lambda x, y: x * -0.0,
    lambda x, y: x.long() * 2,
    lambda x, y: x.long() * 2.0,
    lambda x, y: x * torch.tensor(2.0),
    lambda x, y: x * torch.tensor(3.0),
    lambda x, y: x + x,
    lambda x, y: x + y,
    lambda x, y: x + y.t(),
    lambda x, y: x[0] - y[1],
    lambda x, y: x[0] - y[2],
    lambda x, y: x[:2].add_(y[2:4]),
    lambda x, y: x[:2].add_(x[2:4]),
    lambda x, y: torch.add(x, y, out=x.new_empty(0)),
    lambda x, y: torch.add(x, y, out=x.new_empty(5, 5)),
    lambda x, y: torch.cat([x, y, x]),
    lambda x, y: torch.cat([x, y, y]),
    lambda x, y: x[y > 0],
    lambda x, y: torch.stack(x.max(0)),
    lambda x, y: x[None] @ y,
    lambda x, y: F.gelu(x, approximate="tanh"),
    lambda x, y: F.gelu(x, approximate="none"),
    lambda x, y: x.set_(y),
    lambda x, y: x.t_(),
    lambda x, y: x + torch.rand_like(x),
]


def test_repeated_calls_give_the_bits_of_the_cpu():
    for seed in range(3):
        for number, call in enumerate(NEARLY_ALIKE):
            digests = set()
            for device in ("cpu", "cuda"):
                torch.manual_seed(seed)
                x, y = (4 * torch.randn(5, 5).to(device) for _ in range(2))
                digests.add(samebits.torch.digest({"result": call(x, y), "x": x, "y": y}))
            assert len(digests) == 1, (seed, number)


def test_a_result_is_computed_in_out_unless_that_is_an_input():
    x = torch.arange(256 * 256.0).view(256, 256).cuda() % 3
    square, rows = x @ x, x.new_zeros(3, 256, 256)
    torch.cuda.reset_peak_memory_stats()
    torch.add(x, x, out=rows[1])
    assert torch.cuda.max_memory_allocated() < torch.cuda.memory_allocated() + x.nbytes
    assert torch.equal(rows, torch.stack([0 * x, 2 * x, 0 * x]))
    assert torch.equal(torch.mm(x, x, out=x), square)


def test_a_mode_sees_the_ops():
    x = torch.ones(3, 3).cuda()
    with FlopCounterMode(display=False) as counter:
        y = x @ x
    assert counter.get_total_flops() == 54 and (y == 3).all()


def test_threads_repeat_calls_side_by_side():
    def count_up(step):
        total = torch.zeros(3).cuda()
        for _ in range(300):
            total = total + step
        return total.tolist()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(count_up, (1, 2, 3))) == [[300] * 3, [600] * 3, [900] * 3]


@pytest.mark.parametrize("turn", ["first", "repeated"])
def test_a_bad_index_is_reported_at_the_next_wait(turn):
    y = F.embedding(torch.tensor([5]).cuda(), torch.ones(3, 2).cuda())
    with pytest.raises(samebits.BadIndexError):
        y.cpu()


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("source", ["cpu", "cuda"])
@pytest.mark.parametrize("target", ["cpu", "cuda"])
def test_no_cast_is_left_to_the_processor(source, target, mode):
    x = torch.tensor([-torch.nan, torch.inf, -3e10, 300.7, -1.5] * 8).to(source)
    expected = {
        torch.int64: [0, 2**63 - 1, -30000001024, 300, -1],
        torch.int32: [0, 2**31 - 1, -(2**31), 300, -1],
        torch.uint8: [0, 255, 0, 44, 255],
    }
    with mode():
        for dtype, values in expected.items():
            assert x.to(target, dtype).tolist() == values * 8
            assert torch.empty(40, dtype=dtype, device=target).copy_(x).tolist() == values * 8
        assert x.to(target, torch.bfloat16).view(torch.int16)[::5].tolist() == [0x7FC0] * 8


def test_resizing_keeps_the_values_and_views_share_them():
    x = torch.arange(4.0).cuda()
    x.resize_(5000)[4:] = 7
    x[1:3] = x[:2]
    assert x[:6].tolist() == [0, 0, 1, 3, 7, 7] and (x.long() % 4).sum() == 4 + 3 * 4996


def test_checkpoints_are_those_of_cuda(tmp_path):
    x = torch.arange(6.0).cuda()
    torch.save({"x": x, "view": x[2:]}, tmp_path / "saved")
    loaded = torch.load(tmp_path / "saved")
    loaded["x"] += 1
    assert loaded["view"].device == DEVICE and loaded["view"].tolist() == [3, 4, 5, 6]
    stock = (
        "import sys, torch; print(torch.load(sys.argv[1], lambda s, tag: print(tag) or s)['view'])"
    )
    printed = subprocess.check_output([sys.executable, "-c", stock, tmp_path / "saved"], text=True)
    assert printed == "cuda:0\ntensor([2., 3., 4., 5.])\n"
    torch.save(x.cpu(), saved := io.BytesIO())
    for place in ("cuda", torch.device("cuda", 0), DEVICE):
        assert torch.load(io.BytesIO(saved.getvalue()), place).device == DEVICE


def test_a_loader_pins_memory():
    loader = torch.utils.data.DataLoader(torch.arange(4), 2, pin_memory=True, num_workers=1)
    assert [x.to("cuda", non_blocking=True).tolist() for x in loader] == [[0, 1], [2, 3]]


def test_a_forked_worker_cannot_use_the_device():
    loader = torch.utils.data.DataLoader(torch.ones(4).cuda(), 2, num_workers=1, timeout=60)
    with pytest.raises(samebits.Error, match="forked process"):
        next(iter(loader))


def test_factories_can_still_be_sent_to_workers():
    assert pickle.loads(pickle.dumps(torch.tensor)) is torch.tensor


def test_the_generator_is_that_of_the_cpu():
    state, first = torch.cuda.get_rng_state(), torch.rand(3, device="cuda")
    torch.cuda.set_rng_state(state)
    assert torch.equal(first.cpu(), torch.rand(3))
    assert isinstance(torch.default_generator, torch.Generator)


def draws(device):
    ones = torch.ones(1, 9, 4, device=device)
    return samebits.torch.digest(
        [
            torch.randn(9, device=device),
            torch.rand(9, out=ones.new_empty(0)),
            torch.randint(99, (9,), device=device),
            torch.randperm(9, device=device),
            torch.multinomial(ones[0], 9, replacement=True),
            F.dropout(ones),
            F.scaled_dot_product_attention(ones, ones, ones, dropout_p=0.5),
        ]
    )


def draws_of_the_cpu(seed):
    torch.manual_seed(seed)
    return draws("cpu"), draws("cpu")


@pytest.mark.parametrize("seed", [torch.cuda.manual_seed, torch.cuda.manual_seed_all])
def test_seeding_the_device_takes_effect_and_leaves_the_cpu_alone(seed):
    of_one, of_two = draws_of_the_cpu(1), draws_of_the_cpu(2)
    torch.manual_seed(1)
    for of_cpu in of_one:
        seed(2)
        assert (draws("cuda"), draws("cpu"), draws("cuda")) == (of_two[0], of_cpu, of_two[1])
    assert (torch.initial_seed(), torch.cuda.initial_seed()) == (1, 2)
    seed(1)
    assert draws("cuda") == of_one[0]
    torch.manual_seed(2)
    assert (draws("cpu"), draws("cuda")) == of_two


def test_the_usual_pair_of_seeding_calls_leaves_one_generator():
    expected = draws_of_the_cpu(1)
    for pair in permutations([torch.manual_seed, torch.cuda.manual_seed_all]):
        for seed in pair:
            seed(1)
        assert (draws("cpu"), draws("cuda")) == expected


def test_the_state_of_a_device_seeded_alone_is_saved_and_restored():
    expected = draws_of_the_cpu(2)
    torch.manual_seed(1)
    torch.cuda.manual_seed(2)
    state, x = torch.cuda.get_rng_state(), torch.ones(99, device="cuda", requires_grad=True)
    for is_reentrant in (False, True):
        y, x.grad = checkpoint(F.dropout, x, use_reentrant=is_reentrant), None
        y.sum().backward()
        assert torch.equal(x.grad, y)
    torch.manual_seed(3)
    torch.cuda.set_rng_state(state)
    assert draws("cuda") == expected[0] and draws("cpu") == draws_of_the_cpu(3)[0]


def test_micro_batches_draw_by_their_number_also_on_a_device_seeded_alone():
    found, model = [], nn.Linear(1, 1).cuda()
    for seed in (1, 2):
        torch.manual_seed(1)
        torch.cuda.manual_seed(seed)
        found.append([draws("cuda") for _ in samebits.torch.micro_batches(model, "ab")])
    assert found[0] == found[1] and torch.cuda.initial_seed() == 2


def test_ops_on_lists_give_the_bits_of_the_single_ops():
    def tensors():
        torch.manual_seed(0)
        x, y, z = (torch.randn(37, 70).cuda() for _ in range(3))
        return [x, y.t(), z[::2, 1::3], x, x[:0], y[3], z[1, 1], x[5]]

    def assert_same(found, wanted):
        assert samebits.torch.digest(list(found)) == samebits.torch.digest(list(wanted))

    listed, single, factor = tensors(), tensors(), torch.tensor(0.3).cuda()
    for _ in range(2):
        norms, wanted = torch._foreach_norm(listed), [torch.linalg.vector_norm(x) for x in single]
        for part in (slice(None), slice(2, 5), slice(None, None, 2), slice(None, None, -1)):
            assert_same([torch.stack(norms[part])], [torch.stack([x.cpu() for x in wanted[part]])])
        torch.stack(norms).zero_()
        norms[1].add_(1), wanted[1].add_(1)
        assert_same(norms, wanted)
        torch._foreach_mul_(listed, factor)
        for x in single:
            x.mul_(factor)
        assert_same(listed, single)


def test_a_concatenation_of_neighbours_is_a_copy():
    x = torch.arange(9.0).cuda()
    for parts in ([x[:2], x[2:5]], [x[:2], x[:0], x[2:]], [x[:2], x[:2]], [x[:4:2], x[2:4]]):
        joined = torch.cat(parts)
        assert joined.tolist() == [value for part in parts for value in part.tolist()]
        joined.zero_()
    assert x.tolist() == list(range(9))


@pytest.fixture
def fake_compiler(tmp_path, monkeypatch):
    """It is quick, and counts its calls."""
    script, calls = tmp_path / "compiler", tmp_path / "calls"
    script.write_text(f'for last; do :; done; seq 999 >"$last"; echo >>{calls}')
    monkeypatch.setenv("CXX", f"sh {script}")
    return lambda: len(calls.read_text())


@pytest.mark.parametrize("kept", [0, 20, 2000])
def test_a_truncated_object_in_the_cache_is_built_anew(kept, fake_compiler, tmp_path, monkeypatch):
    monkeypatch.setenv("SAMEBITS_CACHE", str(tmp_path / "cache"))
    path = build.find_or_compile("device.so", tmp_path)
    whole = path.read_bytes()
    assert build.find_or_compile("device.so", tmp_path) == path and fake_compiler() == 1
    path.write_bytes(whole[:kept])
    assert build.find_or_compile("device.so", tmp_path) == path and fake_compiler() == 2
    assert path.read_bytes() == whole and path.parent.name == "cache"


def test_those_who_start_together_compile_once(fake_compiler, tmp_path, monkeypatch):
    monkeypatch.setenv("SAMEBITS_CACHE", str(tmp_path / "cache"))
    with ThreadPoolExecutor(3) as pool:
        paths = set(pool.map(build.find_or_compile, ["device.so"] * 3, [tmp_path] * 3))
    assert len(paths) == fake_compiler() == 1


def test_an_unwritable_home_only_costs_time(fake_compiler, tmp_path, monkeypatch, capsys):
    for name in ("SAMEBITS_CACHE", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", "/dev/null")
    assert build.find_or_compile("device.so", tmp_path).read_bytes().startswith(b"1\n2\n")
    assert "set SAMEBITS_CACHE" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("call", "part"),
    [
        (torch.special.airy_ai, "aten.special_airy_ai"),
        (lambda x: x.to(torch.float8_e5m2).exp(), "float8"),
        (lambda x: x.cfloat().tanh(), "complex"),
    ],
)
def test_what_is_not_covered_is_named(call, part):
    with pytest.raises(samebits.NotCoveredError, match=part):
        call(torch.ones(2, 2).cuda())


def test_digests_and_traces_take_optimisers_and_any_tensors(tmp_path):
    def stepped(device, rate):
        weight = torch.ones(3, device=device, requires_grad=True)
        optimizer = torch.optim.Adam([weight], rate)
        weight.sum().backward()
        optimizer.step()
        return samebits.torch.digest(optimizer)

    assert stepped("cpu", 0.1) == stepped("cuda", 0.1) != stepped("cuda", 0.2)
    kinds = torch.bfloat16, torch.complex64, torch.bool, torch.float8_e5m2
    with samebits.torch.Trace(tmp_path / "trace") as trace:
        trace.input("x", {"all": [torch.ones(2).to(kind) for kind in kinds], "n": 1.5})
        trace.tensor("y", [torch.ones((), device="cuda", requires_grad=True)] * 2)
    names = [line.split("\t")[1] for line in (tmp_path / "trace").read_text().splitlines()]
    assert names[-7:-1] == ["x.all.0", "x.all.1", "x.all.2", "x.all.3", "x.n", "y"]
