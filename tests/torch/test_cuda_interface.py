"""CUDA's interface: every public name works with PyTorch's own signature, or is refused."""

import copy
import importlib
import inspect
import io
import os
import pickle
import pkgutil
import re
import time
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import numpy as np
import pytest
import torch
from processes import printed
from torch import nn

import samebits.torch

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:TypedStorage is")


def modules_of(name):
    yield (module := importlib.import_module(name))
    for child in pkgutil.iter_modules(getattr(module, "__path__", ())):
        if child.name[0] != "_":
            yield from modules_of(f"{name}.{child.name}")


def added_by_a_later_pytorch():
    return "real CUDA"


added_by_a_later_pytorch.__module__ = "torch.cuda.memory"
torch.cuda.memory.added_by_a_later_pytorch = added_by_a_later_pytorch
PACKAGES = "cuda accelerator amp backends.cudnn backends.cuda"
IMPORTS = "Tensor Storage classproperty ContextProp PropModule"
ORIGINALS = {
    (module, name): value
    for package in PACKAGES.split()
    for module in modules_of(f"torch.{package}")
    for name, value in vars(getattr(module, "m", module)).items()
    if name[0] != "_" and name not in IMPORTS.split() and callable(value)
    if (getattr(value, "__module__", None) or "torch").startswith("torch")
}
EARLY_SYNCHRONIZE = torch.cuda.synchronize
samebits.torch.enable(cuda=True)
DEVICE = torch.device("samebits", 0)
REQUESTS = ["cuda", "cuda:0", 0, torch.device("cuda"), torch.device(0), "samebits", DEVICE]

# The names that are refused, or whose modules are. Any other must work.
REFUSED = r"""added_by_a_later_pytorch \w+Storage torch\.cuda\.sparse\.\w+ CUDAGraph Graph graph
    graph_pool_handle make_graphed_callables export_\w+ register_graph_\w+ GreenContext SMPartition
    get_num_locality_domains is_localization_supported \w+Allocator \w*MemPool use_mem_pool
    caching_allocator_\w+ change_current_allocator \w*host_memory_stats\w* memory_snapshot
    ExternalStream get_stream_from_external cudart check_error current_\w+_handle clock_rate
    device_memory_used list_gpu_processes memory_usage power_draw temperature utilization
    torch\.cuda\.(gds|graph_annotations|nccl|profiler|tunable)\.(?!is_avail|is_enabled|version)\w+
    get_cudnn_mode init_dropout_state \w+_workspace_size cuFFT\w+ preferred_rocm_fa_library"""
# These are only raised, compared or inherited from, or are made by PyTorch itself.
NOT_CALLED = r"\w+Error OptState SDPAParams SDPBackend Cudnn\w*Module"


def matches(patterns, module, name):
    pattern = "|".join(patterns.split())
    return re.fullmatch(pattern, name) or re.fullmatch(pattern, f"{module.__name__}.{name}")


def arguments_for(name, signature):
    x, stream = torch.ones(2, device="cuda"), torch.cuda.Stream()
    special = {
        "broadcast": [x, [0]],
        "scatter": [x, [0]],
        "execute_on_streams": [[stream], abs, [1]],
        "range_end": [torch.cuda.nvtx.range_start("range")],
    }
    by_name = {"new_state": torch.get_rng_state(), "new_states": [torch.get_rng_state()]}
    by_name |= {"device": 0, "peer_device": 0, "devices": [0], "device_type": "cuda", "seed": 1}
    by_name |= {"stream": stream, "msg": "text", "fraction": 1.0, "debug_mode": 0, "enabled": True}
    by_name |= {"obj": x, "tensor": x, "tensors": [x], "inputs": [x], "params": None, "inner": 0}
    by_name |= {"bwd": abs, "func": abs, "autocast_instance": torch.autocast("cuda")}
    if name == "reduce_add_coalesced":
        by_name["inputs"] = [[x]]
    if name in special:
        return special[name], {}
    needed = [p for p in signature.parameters.values() if p.default is p.empty]
    positional = [p for p in needed if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    named = {p.name: by_name[p.name] for p in needed if p.kind is p.KEYWORD_ONLY}
    return [by_name[p.name] for p in positional], named


def how_it_is_called(signature):
    parameters = signature.parameters.values()
    return [(p.kind is p.POSITIONAL_ONLY or p.name, p.kind, p.default) for p in parameters]


def test_every_public_name_works_with_its_signature_or_is_refused():
    assert len(ORIGINALS) > 300
    for (module, name), original in ORIGINALS.items():
        ours, path = getattr(module, name), f"{module.__name__}.{name}"
        assert isinstance(ours, type) == isinstance(original, type), path
        if matches(REFUSED, module, name):
            with pytest.raises(samebits.NotCoveredError, match=name):
                ours()
        elif name.endswith("Tensor"):
            assert ours([1]).device == DEVICE and ours([1]).dtype == original.dtype, path
        elif not matches(NOT_CALLED, module, name):
            signature = inspect.signature(original)
            assert how_it_is_called(inspect.signature(ours)) == how_it_is_called(signature), path
            args, kwargs = arguments_for(name, signature)
            result = ours(*args, **kwargs)
            if hasattr(result, "__enter__"):
                with result:
                    pass
    assert not torch.cuda._initialized


def test_no_function_ignores_its_device():
    checked = 0
    for module, name in ORIGINALS:
        if matches(f"{REFUSED} {NOT_CALLED} \\w+Tensor GradScaler", module, name):
            continue
        signature = inspect.signature(function := getattr(module, name))
        if "device" not in signature.parameters:
            continue
        args, _ = arguments_for(name, signature)
        index = list(signature.parameters).index("device")
        for request in REQUESTS:
            function(*args[:index], request, *args[index + 1 :])
        for request, message in {"cpu": "cuda device", 1: "one device"}.items():
            with pytest.raises(ValueError, match=message):
                function(*args[:index], request, *args[index + 1 :])
        checked += 1
    assert checked > 60


def test_what_goes_around_the_public_names_does_not_reach_cuda():
    of_the_build = [
        EARLY_SYNCHRONIZE,
        lambda: torch.cuda._sleep(1),
        lambda: torch.cuda.memory._record_memory_history(),
    ]
    for call in (
        *(of_the_build if torch.backends.cuda.is_built() else []),
        lambda: torch.cuda.current_stream().cuda_stream,
        lambda: torch.cuda.Event(interprocess=True),
        lambda: torch.cuda.set_per_process_memory_fraction(0.5),
        lambda: torch.cuda.set_sync_debug_mode("error"),
    ):
        with pytest.raises(samebits.NotCoveredError, match="CUDA itself"):
            call()


def functions_with_a_device():
    """Finds them by PyTorch's schemas, and adds those that have none."""
    names = {"tensor", "as_tensor", "asarray", "new", "new_tensor"}
    for schema in torch._C._jit_get_all_schemas():
        if schema.name.startswith("aten::") and any(a.name == "device" for a in schema.arguments):
            names.add(schema.name.removeprefix("aten::").removeprefix("fft_"))
    for name in sorted(names):
        for owner in (torch, torch.fft, torch.Tensor):
            if name[0] != "_" and inspect.isroutine(getattr(owner, name, None)):
                yield name, getattr(owner, name)
                break


def test_every_function_that_takes_a_device_leads_to_ours(tmp_path):
    x, rows, columns = torch.ones(2), [0, 1], [0]
    arguments = {
        r"tensor|as_tensor|asarray|\w*_window|arange|eye|randperm|scalar_tensor|r?fftfreq": [2],
        r"empty|ones|zeros|randn?": [2],
        r"(empty|ones|zeros|randn?)_like|to": [x],
        r"(full|randint)_like|new(_empty|_ones|_zeros|_tensor)?": [x, 2],
        r"range|tri[lu]_indices": [1, 2],
        r"linspace|logspace": [0, 1, 2],
        "empty_permuted": [[2], [0]],
        "empty_strided": [[2], [1]],
        "new_empty_strided": [x, [2], [1]],
        "new_full": [x, [2], 1],
        "full": [[2], 1],
        "randint": [5, [2]],
        "normal": [0, 1, [2]],
        "sparse_coo_tensor": [[[0]], [1.0], [2]],
        r"sparse_cs[rc]_tensor": [rows, columns, [1.0], [1, 1]],
        r"sparse_bs[rc]_tensor": [rows, columns, [[[1.0]]], [1, 1]],
    }
    # These make no tensor on a card in PyTorch either, or need a layout or a quantised tensor.
    others = "empty_quantized from_file is_pinned pin_memory sparse_compressed_tensor"
    for name, function in functions_with_a_device():
        if name in others.split():
            continue
        (args,) = (args for pattern, args in arguments.items() if re.fullmatch(pattern, name))
        args = [x.cuda(), 2] if name == "new" else args
        with pytest.raises(ValueError, match="one device"):
            function(*args, device="cuda:1")
        try:
            assert {function(*args, device=request).device for request in REQUESTS} == {DEVICE}
        except samebits.NotCoveredError:
            assert re.fullmatch("r?fftfreq|range", name)


@pytest.mark.parametrize("request_", REQUESTS, ids=str)
def test_classes_and_methods_that_take_a_device(request_):
    x, storage = torch.ones(2).cuda(request_), torch.ones(2).untyped_storage()
    assert x.to(request_) is x and torch.as_tensor(x, device=request_) is x
    for made in (
        x,
        nn.Linear(1, 1).to(request_).bias,
        nn.Linear(1, 1, device="meta").to_empty(device=request_).bias,
        torch.UntypedStorage(4, device=request_),
        storage.to(device=request_),
        storage.cuda(request_),
        torch.Stream(request_),
        torch.from_dlpack(np.ones(2), device=request_),
        torch.rand(2, device=request_, generator=torch.Generator(request_)),
    ):
        assert made.device == DEVICE
    assert torch.Event(request_).device.type == "samebits"
    torch.set_default_device(request_)
    try:
        assert torch.get_default_device() == torch.ones(2).device == DEVICE
    finally:
        torch.set_default_device(None)


def test_a_generator_names_its_device_and_draws_as_the_cpus():
    generator = torch.Generator("cuda").manual_seed(3)
    expected = torch.randn(4, generator=torch.Generator().manual_seed(3))
    for other in (generator.clone_state(), pickle.loads(pickle.dumps(generator)), generator):
        assert isinstance(other, torch.Generator) and other.device == DEVICE
        assert torch.equal(torch.randn(4, generator=other, device="cuda").cpu(), expected)
    assert torch.Generator().device == torch.device("cpu")


def test_the_old_types_of_tensors():
    x = torch.cuda.FloatTensor([1, 2])
    assert x.tolist() == [1, 2] and torch.cuda.LongTensor(2, 3).shape == (2, 3)
    assert isinstance(x, torch.cuda.FloatTensor) and not isinstance(x, torch.cuda.HalfTensor)
    assert not isinstance(x.cpu(), torch.cuda.FloatTensor) and x.type(torch.FloatTensor).is_cpu
    for kind in (torch.cuda.FloatTensor, "torch.cuda.FloatTensor", x.type()):
        assert torch.equal(torch.tensor([1, 2]).type(kind), x) and x.type(kind) is x
    torch.set_default_tensor_type("torch.cuda.DoubleTensor")
    try:
        assert isinstance(torch.ones(1), torch.cuda.DoubleTensor)
        for made in (torch.Tensor([1, 2]), torch.Tensor(2), torch.Tensor(np.ones(2))):
            assert isinstance(made, torch.cuda.DoubleTensor) and made.shape == (2,)
        assert torch.Tensor([1, 2]).tolist() == [1, 2] and torch.Tensor(x.cpu()).is_cpu
        assert type(type("Image", (torch.Tensor,), {})([1])).__name__ == "Image"
    finally:
        torch.set_default_tensor_type(torch.FloatTensor)
    assert isinstance(torch.ones(1), torch.FloatTensor)
    assert isinstance(torch.Tensor([1]), torch.FloatTensor)


def test_the_card_has_bfloat16_and_leads_to_no_foreign_kernel():
    card = torch.cuda.get_device_properties()
    assert torch.cuda.get_device_capability() == (card.major, card.minor) == (8, 0)
    assert torch.cuda.get_device_name() == card.name == "samebits"
    assert card.total_memory == samebits.device_info()["memory_bytes"]
    assert torch.cuda.is_bf16_supported(False) and torch.backends.cudnn.version() == 91900
    assert torch.accelerator.current_accelerator() == torch.device("samebits")
    x = torch.ones(1).cuda()
    assert not (x.is_cuda or torch.backends.cudnn.is_acceptable(x))
    assert not (torch.utils._triton.has_triton() or hasattr(x, "__cuda_array_interface__"))


def test_emptying_the_cache_keeps_the_peak():
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    torch.ones(1 << 18, device="cuda").cpu()
    torch.cuda.empty_cache()
    peak = torch.cuda.memory_stats()["allocated_bytes.all.peak"]
    assert torch.accelerator.max_memory_allocated() == peak >= before + (1 << 20)
    assert f"{peak >> 10} KiB" in torch.cuda.memory_summary()
    torch.cuda.reset_peak_memory_stats()
    assert torch.cuda.max_memory_allocated() == torch.cuda.memory_allocated() < peak


def test_a_lack_of_memory_is_the_error_of_both_libraries():
    with pytest.raises(torch.cuda.OutOfMemoryError, match=r"^CUDA out of memory") as caught:
        torch.zeros(1 << 38, device="cuda")
    assert isinstance(caught.value, samebits.DeviceMemoryError)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


LARGE_TENSORS = """
import torch, samebits.torch
samebits.torch.enable(cuda=True)
print(torch.ones(10 << 20, device="cuda")[-1].item())
try:
    torch.ones(20 << 20, device="cuda")
except torch.cuda.OutOfMemoryError as error:
    print(error)
"""


def test_a_tensor_may_pass_a_quarter_of_an_nvidia_card_or_is_refused_with_that_cause():
    allowed, refused = printed(
        "-c",
        LARGE_TENSORS,
        LD_PRELOAD=str(Path(os.environ["SAMEBITS"]).with_name("libdriver_shim.so")),
        SHIM_PTX="ret;",
        SHIM_GPU="pthread",
        SHIM_MEMORY_MIB="128",
        SHIM_PROMISED_MIB="32",
        SHIM_OFFERED_MIB="64",
        SHIM_LAZY="1",
    )
    assert allowed == "1.0"
    assert refused.startswith("CUDA out of memory") and "a quarter of the card" in refused


@pytest.mark.parametrize("kind", [torch.cuda.Event, torch.Event])
def test_events_time_the_work_between_them(kind):
    start, end, untimed = kind(enable_timing=True), kind(enable_timing=True), kind()
    before = time.perf_counter()
    start.record()
    with torch.cuda.device(0), torch.cuda.stream(side := torch.cuda.Stream()), side, side:
        x = torch.ones(3).cuda() * 2
    torch.cuda.current_stream().wait_stream(side)
    x.record_stream(torch.cuda.current_stream())
    time.sleep(0.01)
    side.record_event(end).synchronize()
    assert 10 <= start.elapsed_time(end) <= 1000 * (time.perf_counter() - before)
    untimed.record()
    assert untimed.query() and side.query() and x.tolist() == [2, 2, 2]
    with pytest.raises(ValueError, match="enable_timing"):
        start.elapsed_time(untimed)


@pytest.mark.parametrize(
    "wait",
    [
        torch.cuda.synchronize,
        torch.accelerator.synchronize,
        lambda: torch.Stream().synchronize(),
        lambda: torch.cuda.current_stream().record_event().synchronize(),
    ],
)
def test_each_kind_of_wait_reaches_the_queue(wait):
    nn.functional.embedding(torch.tensor([5]).cuda(), torch.ones(3, 2).cuda())
    with pytest.raises(samebits.BadIndexError):
        wait()


def test_ranges_of_nvtx_appear_in_the_profiler():
    with torch.autograd.profiler.profile() as profile, torch.cuda.nvtx.range("step {}", 1):
        assert torch.cuda.nvtx.range_push("inner") == torch.cuda.nvtx.range_pop()
    assert {"step 1", "inner"} <= {event.name for event in profile.function_events}


def test_the_accelerators_generator_is_the_devices():
    torch.cuda.manual_seed(7)
    state = (
        torch.accelerator.random.get_rng_state() if hasattr(torch.accelerator, "random") else None
    )
    assert state is None or torch.equal(state, torch.cuda.get_rng_state())
    assert torch.cuda.default_generators[0].initial_seed() == 7
    torch.manual_seed(1)
    assert list(torch.cuda.default_generators) == [torch.default_generator]


def through_the_old_format(values, path):
    torch.save(values, path, _use_new_zipfile_serialization=False)
    return torch.load(path, weights_only=False)


@pytest.mark.parametrize(
    "duplicate",
    [
        lambda values, path: copy.deepcopy(values),
        lambda values, path: pickle.loads(pickle.dumps(values)),
        through_the_old_format,
    ],
)
def test_tensors_are_copied_and_pickled(duplicate, tmp_path):
    x = torch.arange(6.0).cuda()
    values = [x, x[1::2], x[:0], x.bfloat16(), x > 2, nn.Parameter(x.clone())]
    copies = duplicate(values, tmp_path / "saved")
    for value, found in zip(values, copies, strict=True):
        assert type(found) is type(value) and found.device == DEVICE and torch.equal(found, value)
    copies[0].zero_()
    assert x.tolist() == list(range(6))


def test_storages_and_the_old_format():
    storage = torch.arange(4, dtype=torch.uint8).cuda().untyped_storage()
    twin = copy.deepcopy(storage)
    twin.byteswap(torch.int16)
    assert twin.device == DEVICE and twin.tolist() == [1, 0, 3, 2] and storage[3] == 3
    typed = pickle.loads(pickle.dumps(torch.arange(2.0).cuda().storage()))
    assert typed.device == DEVICE and typed.tolist() == [0, 1]
    torch.save(torch.ones(2), file := io.BytesIO(), _use_new_zipfile_serialization=False)
    loaded = torch.load(io.BytesIO(file.getvalue()), "cuda", weights_only=False)
    assert loaded.device == DEVICE and loaded.tolist() == [1, 1]


def test_no_address_of_the_device_is_handed_out():
    x = torch.arange(3.0).cuda()
    for call in (
        torch.from_dlpack,
        torch.utils.dlpack.to_dlpack,
        ForkingPickler.dumps,
        lambda x: x.untyped_storage()[1:],
    ):
        with pytest.raises(samebits.NotCoveredError, match=r"\.cpu\(\)"):
            call(x)
    assert x.share_memory_() is x and x.device == DEVICE
    assert np.from_dlpack(x, device="cpu").tolist() == [0, 1, 2]
    assert torch.from_dlpack(x.cpu()).is_cpu and x.cpu().__dlpack_device__() == (1, 0)


def test_data_parallel_gives_the_bits_of_its_module():
    layer, x = nn.Linear(2, 2), torch.ones(3, 2, requires_grad=True)
    wrapped = nn.DataParallel(layer)
    expected = layer(x.cuda())
    for y in (wrapped(x), wrapped(x.cuda()), nn.parallel.data_parallel(layer, x)):
        assert torch.equal(y, expected)
        assert torch.equal(*(torch.autograd.grad(z, x, z, True)[0] for z in (y, expected)))
    with pytest.raises(ValueError, match="one device"):
        nn.DataParallel(layer, [0, 1])(x)


def test_safetensors_loads_onto_the_device(tmp_path):
    from safetensors.torch import load_file, safe_open, save_file

    x = torch.arange(4.0).cuda()
    save_file({"x": x}, tmp_path / "file")
    for request in (*REQUESTS, str(x.device)):
        assert torch.equal(load_file(tmp_path / "file", request)["x"], x)
        with safe_open(tmp_path / "file", "pt", device=request) as file:
            assert torch.equal(file.get_slice("x")[1:], x[1:])


def test_a_gradient_scaler_takes_a_scale_on_the_device():
    scaler = torch.amp.GradScaler("cuda")
    scaler.scale(torch.ones((), device="cuda"))
    scaler.update(torch.tensor(4.0, device="cuda"))
    assert scaler.get_scale() == 4
