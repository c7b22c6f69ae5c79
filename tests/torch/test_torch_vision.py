"""Layers on images and torchvision, against unmodified PyTorch and between the two devices."""

import itertools
from contextlib import contextmanager
from functools import partial

import pytest
import torch
import torch.nn.functional as F
from torch.autograd import grad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close
from torchvision import ops
from torchvision.models import detection
from torchvision.models.detection.anchor_utils import AnchorGenerator, DefaultBoxGenerator
from torchvision.transforms import InterpolationMode
from torchvision.transforms import functional as v1

import samebits.torch

pytestmark = pytest.mark.filterwarnings("ignore")
DEVICES = "cpu", "samebits"

torch.manual_seed(0)
X, GRID = torch.randn(2, 4, 5, 6).double(), 0.8 * torch.randn(2, 3, 2, 2).double()
WEIGHT, BIAS = torch.randn(4, 2, 3, 2).double(), torch.randn(4).double()
BYTES = torch.randint(256, (3, 9, 11), dtype=torch.uint8)
CORNERS = 4 * torch.rand(1100, 2)
BOXES, SCORES = torch.cat([CORNERS, CORNERS + 3 * torch.rand(1100, 2)], 1), torch.rand(1100)
REGIONS = torch.cat([torch.arange(6)[:, None] % 2, BOXES[:6]], 1)
OFFSETS, MASK = torch.randn(2, 24, 3, 5), torch.rand(2, 12, 3, 5)


def resize(mode, **options):
    return partial(F.interpolate, mode=mode, **options), X


def sample(mode, padding_mode, align_corners):
    options = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    return partial(F.grid_sample, **options), X, GRID


# Each is a function and its inputs.
LAYERS = {
    "conv1d": (partial(F.conv1d, groups=2, dilation=2), X[:, :, 0], WEIGHT[:, :, 0], BIAS),
    "conv2d": (
        partial(F.conv2d, stride=(2, 1), padding=1, groups=2),
        *(X.contiguous(memory_format=torch.channels_last), WEIGHT, BIAS),
    ),
    "conv3d": (F.conv3d, X[None], WEIGHT[:, :, None], BIAS),
    "conv_transpose2d": (
        partial(F.conv_transpose2d, stride=2, output_padding=1, groups=2),
        *(X, WEIGHT, BIAS),
    ),
    "max_pool1d": (partial(F.max_pool1d, kernel_size=2), X[0]),
    "max_pool2d": (partial(F.max_pool2d, kernel_size=2, dilation=2, ceil_mode=True), X),
    "avg_pool2d": (partial(F.avg_pool2d, kernel_size=3, padding=1, count_include_pad=False), X[0]),
    "avg_pool3d": (partial(F.avg_pool3d, kernel_size=2, divisor_override=3), X),
    "adaptive_avg_pool2d": (partial(F.adaptive_avg_pool2d, output_size=(3, 4)), X),
    "adaptive_max_pool3d": (partial(F.adaptive_max_pool3d, output_size=2), X),
    "reflect": (partial(F.pad, pad=(3, -1, 1, 2), mode="reflect"), X),
    "replicate": (partial(F.pad, pad=(3, 1), mode="replicate"), X[0]),
    "unfold": (partial(F.unfold, kernel_size=2, padding=1), X),
    "fold": (partial(F.fold, output_size=(6, 7), kernel_size=2), X.flatten(2)),
    "channel_shuffle": (partial(F.channel_shuffle, groups=2), X),
    "nearest": resize("nearest-exact", size=(7, 4)),
    "bilinear": resize("bilinear", scale_factor=(1.7, 0.7)),
    "trilinear": (partial(F.interpolate, size=3, mode="trilinear", align_corners=True), X[None]),
    "bicubic": resize("bicubic", size=(7, 3)),
    "bilinear_antialiased": resize("bilinear", size=(2, 9), antialias=True),
    "bicubic_antialiased": resize("bicubic", scale_factor=0.7, antialias=True, align_corners=True),
    "lanczos": resize("lanczos", size=(8, 3), antialias=True),
    "grid_nearest": sample("nearest", "zeros", True),
    "grid_bilinear": sample("bilinear", "reflection", False),
    "grid_bicubic": sample("bicubic", "border", True),
    "affine_grid": (partial(F.affine_grid, size=X.shape, align_corners=False), X[:, 0, :2, :3]),
}
DETECTION = {
    "nms": (lambda b, s: ops.nms(b, s, 0.3), BOXES[:90], SCORES[:90]),
    "no_boxes": (lambda b, s: ops.nms(b, s, 0.3), BOXES[:0], SCORES[:0]),
    # torchvision chooses its method for this many boxes by the device.
    "batched_nms": (lambda b, s: ops.batched_nms(b, s, (s * 99).long() % 3, 0.1), BOXES, SCORES),
    "roi_align": (lambda x: ops.roi_align(x, REGIONS.to(x), (2, 3), 0.8, aligned=True), X),
    "roi_align_sampled": (lambda x: ops.roi_align(x, REGIONS.to(x), 2, sampling_ratio=2), X),
    "no_regions": (lambda x: ops.roi_align(x, REGIONS[:0].to(x), 2), X),
    "roi_pool": (lambda x: ops.roi_pool(x, REGIONS.to(x), (2, 3), 0.8), X),
    "deform_conv2d": (ops.deform_conv2d, X, OFFSETS, WEIGHT),
    "deform_conv2d_masked": (
        lambda *t: ops.deform_conv2d(*t[:4], stride=(2, 1), padding=(1, 0), mask=t[4]),
        *(X, OFFSETS, WEIGHT, BIAS, MASK),
    ),
}


def with_gradients(function, *inputs, device="cpu", dtype=torch.float32, create_graph=False):
    inputs = [x.to(device, dtype, copy=True).requires_grad_() for x in inputs]
    y = function(*inputs)
    if not y.requires_grad:
        return [y]
    return [y, *grad(y.square().sum(), inputs, create_graph=create_graph, materialize_grads=True)]


def second_derivatives(function, *inputs):
    inputs = [x.clone().requires_grad_() for x in inputs]
    slopes = grad(function(*inputs).square().sum(), inputs, create_graph=True)
    return grad(sum(slope.square().sum() for slope in slopes), inputs, materialize_grads=True)


def mapped_gradients(function, x, *others):
    gradient = torch.func.grad(lambda x: function(x, *others).square().sum())
    return torch.vmap(gradient)(torch.stack([x, x.flip(-1)]))


ROUTES = {
    "first": lambda f, *t: with_gradients(f, *t, device=t[0].device, dtype=t[0].dtype),
    "second": second_derivatives,
    "forward": lambda f, *t: torch.func.jvp(f, t, tuple(x.flip(-1) for x in t)),
    "mapped": mapped_gradients,
}


def derived(name, route, device="cpu", dtype=torch.float64):
    function, *inputs = LAYERS[name]
    return [y.cpu() for y in ROUTES[route](function, *(x.to(device, dtype) for x in inputs))]


def resized_bytes(function, mode, antialias, device="cpu"):
    sizes = [4, 5], [13, 7]
    return [function(BYTES.to(device), size, mode, antialias=antialias).cpu() for size in sizes]


def resized_floats(mode, antialias):
    options = {"mode": mode.value, "antialias": antialias and "nearest" not in mode.value}
    images = (F.interpolate(BYTES[None].float(), size, **options)[0] for size in ([4, 5], [13, 7]))
    return [image.clamp(0, 255) for image in images]


MODES = [InterpolationMode(name) for name in ("nearest", "nearest-exact", "bilinear", "bicubic")]
RESIZINGS = [*itertools.product(MODES, (False, True)), (InterpolationMode.LANCZOS, True)]
UNMODIFIED = {key: derived(*key) for key in itertools.product(LAYERS, ROUTES)}
UNMODIFIED |= {name: with_gradients(*case) for name, case in DETECTION.items()}
UNMODIFIED |= {key: resized_floats(*key) for key in RESIZINGS}
UNMODIFIED["shuffled"] = torch.native_channel_shuffle(X, 2)
samebits.torch.enable()


def assert_equal(first, second):
    assert_close(first, second, rtol=0, atol=0, check_device=False)


@contextmanager
def deterministic_algorithms():
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize("name", LAYERS)
def test_layers_have_all_their_derivatives(name):
    for route in ROUTES:
        assert_close(derived(name, route), UNMODIFIED[name, route], rtol=1e-11, atol=1e-11)
    assert_equal(*(derived(name, "second", device) for device in DEVICES))
    for route in ROUTES:
        found = derived(name, route, "samebits", torch.float32)
        for y, wanted in zip(found, UNMODIFIED[name, route], strict=True):
            assert (y - wanted).abs().max() <= 1e-5 * wanted.abs().max()


@pytest.mark.parametrize("device", DEVICES)
def test_gradcheck_of_a_model(device):
    def model(x, weight, grid):
        x = F.conv2d(F.pad(x, (1, 1, 1, 1), mode="reflect"), weight)
        x = F.interpolate(F.avg_pool2d(x.tanh(), 2, 1), 3, mode="bicubic")
        return F.grid_sample(x, grid, align_corners=False)

    given = X[:1, :1, :2, :2], WEIGHT[:1, :1, :2], GRID[:1, :1]
    inputs = [x.to(device, copy=True).requires_grad_() for x in given]
    assert torch.autograd.gradcheck(model, inputs, check_forward_ad=True, fast_mode=True)
    assert torch.autograd.gradgradcheck(model, inputs, fast_mode=True)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_interpolation_has_one_result_however_it_is_run(mode):
    def twice_used(x):
        return F.interpolate(x, scale_factor=(1.1, 1.5), mode=mode) * x.sum()

    wanted = with_gradients(twice_used, X)
    with deterministic_algorithms():
        assert_equal(with_gradients(twice_used, X, device="samebits"), wanted)
    graph = make_fx(lambda x: with_gradients(twice_used, x))(torch.zeros(X.shape))
    assert_equal(graph(X.float()), wanted)


def test_a_large_antialiased_gradient_has_the_bits_of_each_plane():
    def gradient(x):
        y = F.interpolate(x.requires_grad_(), (30, 70), mode="bicubic", antialias=True)
        return torch.autograd.grad(y, x, y)[0]

    for images, channels in ((2, 7), (7, 2)):
        x = torch.randn(images, channels, 50, 50)
        planes = [gradient(plane[None, None]) for plane in x.flatten(0, 1)]
        assert_equal(gradient(x), torch.cat(planes).view_as(x))


@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
def test_a_16_bit_gradient_of_interpolation_is_rounded_once(mode):
    x, dy = torch.randn(2, 3, 5, 19).bfloat16(), torch.randn(2, 3, 12, 40).bfloat16()
    found, wide = (
        torch.autograd.grad(F.interpolate(each, (12, 40), mode=mode), each, dy.to(each.dtype))[0]
        for each in (x.clone().requires_grad_(), x.float().requires_grad_())
    )
    assert_equal(found, wide.bfloat16())


@pytest.mark.parametrize(
    ("mode", "dtype", "antialias"),
    [
        *((mode, torch.float32, False) for mode in ("nearest", "linear", "trilinear")),
        *((mode, torch.float32, it) for mode in ("bilinear", "bicubic") for it in (False, True)),
        *((mode, torch.bfloat16, False) for mode in ("nearest", "bilinear")),
    ],
)
def test_the_gradient_of_interpolation_needs_little_memory(mode, dtype, antialias):
    sizes = {"linear": [1024], "trilinear": [4, 16, 16]}.get(mode, [32, 32])
    x = torch.ones(8, 32, *sizes, device="samebits", dtype=dtype, requires_grad=True)
    # x has a second use, and the gradient of y is not dense.
    loss = F.interpolate(x, scale_factor=2, mode=mode, antialias=antialias).sum() + x.sum()
    torch.accelerator.empty_cache()
    torch.accelerator.reset_peak_memory_stats()
    before = torch.accelerator.memory_allocated()
    loss.backward()
    # The float32 sums and the 16-bit result make three times the input, beside the tables of taps.
    tables = 0 if dtype is torch.float32 else 16 << 10
    assert x.nbytes <= torch.accelerator.max_memory_allocated() - before <= 3 * x.nbytes + tables


@pytest.mark.parametrize("device", DEVICES)
def test_native_channel_shuffle(device):
    assert_equal(torch.native_channel_shuffle(X.to(device), 2), UNMODIFIED["shuffled"])


@pytest.mark.parametrize(
    "call",
    [
        lambda x: F.conv2d(x, x, stride=0),
        lambda x: F.conv2d(x, x, groups=3),
        lambda x: F.conv2d(x, x, padding=2**40),
        lambda x: F.conv2d(x, x, dilation=2),
        lambda x: F.conv_transpose2d(x, x.transpose(0, 1), x[0, 0, 0]),
        lambda x: F.conv_transpose2d(x, x.transpose(0, 1), output_padding=1),
        lambda x: F.conv_transpose2d(x, x.transpose(0, 1), padding=9),
        lambda x: F.max_pool2d(x, 7),
        lambda x: F.max_pool2d(x, (2, 2, 2)),
        lambda x: F.max_pool2d(x[0, 0], 2),
        lambda x: F.avg_pool2d(x, 2, padding=2),
        lambda x: F.avg_pool2d(x, 2, divisor_override=0),
        lambda x: F.adaptive_max_pool2d(x, -1),
        lambda x: ops.roi_align(x, x[0, 0, :, :5] + 9, 2).cpu(),
        lambda x: ops.nms(x[0, 0], x[0, 0, :, 0], 0.5),
        lambda x: ops.deform_conv2d(x, x, x[:, :, :1, :1], stride=2),
    ],
)
def test_bad_arguments_raise(call):
    for device in DEVICES:
        with pytest.raises((samebits.ArgumentError, IndexError)):
            call(X.float().to(device))


@pytest.mark.parametrize("name", DETECTION)
def test_detection_ops(name):
    found = with_gradients(*DETECTION[name])
    assert_close(found, UNMODIFIED[name], rtol=1e-4, atol=1e-4)
    with deterministic_algorithms():
        assert_equal(with_gradients(*DETECTION[name], device="samebits"), found)


@pytest.mark.parametrize("device", DEVICES)
def test_detection_ops_run_in_float32_under_autocast(device):
    x = X.to(device, torch.bfloat16)
    regions, offsets, weight = (t.to(device, torch.float32) for t in (REGIONS, OFFSETS, WEIGHT))
    for function in (
        lambda x: ops.roi_align(x, regions, 2),
        lambda x: ops.roi_pool(x, regions, 2),
        lambda x: ops.deform_conv2d(x, offsets, weight),
    ):
        with torch.autocast(device, torch.bfloat16):
            y = function(x.requires_grad_())
        wanted = function(x.float()).bfloat16()
        assert_equal([y, *grad(y, x, y)], [wanted, *grad(wanted, x, y)])


@pytest.mark.parametrize(("mode", "antialias"), RESIZINGS)
def test_bytes_are_resized_in_one_way(mode, antialias, monkeypatch):
    # Version 2 is first imported after samebits is enabled.
    from torchvision.transforms.v2 import functional as v2

    found = resized_bytes(v2.resize, mode, antialias)
    for y, exact in zip(found, UNMODIFIED[mode, antialias], strict=True):
        assert y.dtype is torch.uint8 and (y - exact).abs().max() < 0.501
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    functions = [v2.resize] if mode is InterpolationMode.LANCZOS else [v2.resize, v1.resize]
    for function, device in itertools.product(functions, DEVICES):
        assert_equal(resized_bytes(function, mode, antialias, device), found)


def test_patched_functions_still_compile():
    from torchvision.transforms.v2 import functional as v2

    for function, arguments in (
        (v2.resize_image, (BYTES, [4, 5], InterpolationMode.BICUBIC, None, False)),
        (ops.batched_nms, (BOXES[:9], SCORES[:9], torch.arange(9) % 2, 0.1)),
    ):
        assert_equal(torch.jit._script.script(function)(*arguments), function(*arguments))


def detector(name):
    backbone = torch.nn.Sequential(torch.nn.Conv2d(3, 32, 8, 8), torch.nn.ReLU())
    backbone.out_channels = 32
    anchors, sizes = AnchorGenerator(((8, 16),), ((1.0,),)), {"min_size": 32, "max_size": 32}
    if name == "SSD":
        backbone.out_channels = [32]
        return detection.ssd.SSD(backbone, DefaultBoxGenerator([[2]]), (32, 32), 3)
    if name == "RetinaNet":
        return detection.RetinaNet(backbone, 3, anchor_generator=anchors, score_thresh=0, **sizes)
    heads = {
        "rpn_anchor_generator": anchors,
        "box_roi_pool": ops.MultiScaleRoIAlign(["0"], 2, 2),
        "box_head": detection.faster_rcnn.TwoMLPHead(128, 8),
        "box_predictor": detection.faster_rcnn.FastRCNNPredictor(8, 3),
    }
    if name == "MaskRCNN":
        heads["mask_roi_pool"] = ops.MultiScaleRoIAlign(["0"], 3, 2)
        heads["mask_head"] = detection.mask_rcnn.MaskRCNNHeads(32, [4], 1)
        heads["mask_predictor"] = detection.mask_rcnn.MaskRCNNPredictor(4, 4, 3)
    return getattr(detection, name)(backbone, box_detections_per_img=3, **heads, **sizes)


def train_and_predict(name, device):
    torch.manual_seed(0)
    model = detector(name).to(device)
    images = [torch.rand(3, 24, 24).to(device)]
    target = {
        "boxes": torch.tensor([[2.0, 3, 14, 15], [10, 9, 22, 23]], device=device),
        "labels": torch.tensor([1, 2], device=device),
        "masks": (torch.rand(2, 24, 24) < 0.5).byte().to(device),
    }
    losses = model(images, [target])
    sum(losses.values()).backward()
    torch.optim.SGD(model.parameters(), 0.01).step()
    with torch.no_grad():
        return losses, [p.grad for p in model.parameters()], model.eval()(images)[0]


@pytest.mark.parametrize("name", ["FasterRCNN", "MaskRCNN", "RetinaNet", "SSD"])
def test_detectors_train_and_predict(name):
    losses, gradients, prediction = results = train_and_predict(name, "cpu")
    assert all(loss.isfinite() and loss > 0 for loss in losses.values())
    assert gradients[0].any() and len(prediction["boxes"]) > 0
    assert_equal(train_and_predict(name, "samebits"), results)
