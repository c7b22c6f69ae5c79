"""Ordinary PyTorch work for torch_device.py. Nothing here knows whether samebits is enabled.

Each function takes a device, and returns a step. All values come from NumPy's generator, so the
first step's results are nearly the same on both sides.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import Optimizer

Step = Callable[[], list[Tensor]]
Loss = Callable[[], Tensor]
Work = Callable[[str], Step]
Shape = tuple[int, ...]


def floats(device: str, *shape: int, scale: float = 1) -> Tensor:
    values = np.random.default_rng(shape).random(shape, np.float32)
    return torch.as_tensor((values - np.float32(0.5)) * np.float32(2 * scale)).to(device)


def indices(device: str, limit: int, *shape: int) -> Tensor:
    return torch.from_numpy(np.random.default_rng(shape).integers(limit, size=shape)).to(device)


def fill_weights(model: nn.Module, device: str) -> None:
    """Moves the model, with weights from NumPy. Normalisations keep their ones and zeros."""
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if weight.dim() > 1 or "norm" not in name.lower():
                weight.copy_(floats("cpu", *weight.shape, scale=weight[0].numel() ** -0.5))
    model.to(device)


def training(model: nn.Module, optimizer: Optimizer, loss_of: Loss, clips: bool = False) -> Step:
    """The first step has no dropout, so that it can be checked."""
    model.eval()

    def step() -> list[Tensor]:
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward()
        if clips:
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        if not model.training:
            model.train()
        return [loss]

    return step


def classifying(model: nn.Module, device: str, shape: Shape, classes: int) -> Step:
    x, labels = floats(device, *shape), indices(device, classes, shape[0])
    fill_weights(model, device)
    optimizer = torch.optim.SGD(model.parameters(), 0.001, momentum=0.9)
    return training(model, optimizer, lambda: F.cross_entropy(model(x), labels))


def with_adamw(model: nn.Module, device: str, loss_of: Loss, clips: bool) -> Step:
    fill_weights(model, device)
    return training(model, torch.optim.AdamW(model.parameters(), 5e-5, fused=True), loss_of, clips)


def distilbert(device: str, **sizes: int) -> Step:
    from transformers import DistilBertConfig, DistilBertForSequenceClassification

    config = DistilBertConfig.from_dict({"num_labels": 77, **sizes})
    model = DistilBertForSequenceClassification(config)
    tokens, labels = indices(device, model.config.vocab_size, 16, 64), indices(device, 77, 16)
    return with_adamw(model, device, lambda: model(tokens, labels=labels).loss, clips=False)


def bert_base(device: str) -> Step:
    from transformers import BertConfig, BertForSequenceClassification

    model = BertForSequenceClassification(BertConfig.from_dict({"num_labels": 77}))
    tokens, labels = indices(device, model.config.vocab_size, 32, 128), indices(device, 77, 32)
    return with_adamw(model, device, lambda: model(tokens, labels=labels).loss, clips=True)


def gpt2(device: str) -> Step:
    from transformers import GPT2Config, GPT2LMHeadModel

    model = GPT2LMHeadModel(GPT2Config(use_cache=False))
    tokens = indices(device, model.config.vocab_size, 8, 1024)
    return with_adamw(model, device, lambda: model(tokens, labels=tokens).loss, clips=True)


def resnet(device: str, images: int = 16, side: int = 224, depth: int = 18) -> Step:
    from torchvision.models import get_model

    return classifying(get_model(f"resnet{depth}"), device, (images, 3, side, side), 1000)


def depthwise(device: str) -> Step:
    def block(inputs: int, outputs: int, stride: int) -> Iterator[nn.Module]:
        yield nn.Conv2d(inputs, inputs, 3, stride, 1, groups=inputs, bias=False)
        yield from (nn.BatchNorm2d(inputs), nn.ReLU6(), nn.Conv2d(inputs, outputs, 1, bias=False))
        yield from (nn.BatchNorm2d(outputs), nn.ReLU6())

    blocks = [(32, 64, 1), (64, 128, 2), (128, 128, 1), (128, 256, 2), (256, 256, 1)]
    layers = [layer for sizes in blocks for layer in block(*sizes)]
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(256, 10)
    model = nn.Sequential(nn.Conv2d(3, 32, 3, 2, 1), *layers, *head)
    return classifying(model, device, (16, 3, 112, 112), 10)


def transformer(sequences: int, device: str) -> Step:
    """This encoder needs no package but PyTorch."""
    layer = nn.TransformerEncoderLayer(768, 12, 3072, activation="gelu", batch_first=True)
    encoder = nn.TransformerEncoder(layer, 6, enable_nested_tensor=False)
    model = nn.Sequential(encoder, nn.AdaptiveAvgPool2d((1, 768)), nn.Flatten(), nn.Linear(768, 77))
    x, labels = floats(device, sequences, 128, 768), indices(device, 77, sequences)
    return with_adamw(model, device, lambda: F.cross_entropy(model(x), labels), clips=False)


def generating(device: str, dtype: torch.dtype, **settings: bool) -> Callable[[], Any]:
    """Generates 32 tokens after 16, with a model with the sizes of SmolLM2-135M."""
    from transformers import LlamaConfig, LlamaForCausalLM

    config = LlamaConfig(
        vocab_size=49152,
        hidden_size=576,
        intermediate_size=1536,
        num_hidden_layers=30,
        tie_word_embeddings=True,
        num_attention_heads=9,
        num_key_value_heads=3,
    )
    model, prompt = LlamaForCausalLM(config).eval(), indices(device, 49152, 1, 16)
    fill_weights(model, device)
    # As in a loaded checkpoint, the buffers of the rotary embedding stay in float32.
    for weight in model.parameters():
        weight.data = weight.data.to(dtype)
    lengths = {"min_new_tokens": 32, "max_new_tokens": 32}
    return lambda: model.generate(prompt, do_sample=False, pad_token_id=0, **lengths, **settings)


def generate(device: str) -> Step:
    run = generating(device, torch.float32)
    return lambda: [run()[:, :20]]


def generate_logits(dtype: torch.dtype, device: str) -> Step:
    """Another type may choose other tokens, so the step returns the logits of the first."""
    run = generating(device, dtype, return_dict_in_generate=True, output_logits=True)
    return lambda: [run().logits[0]]


def narrow_layers() -> nn.Module:
    layers = nn.Linear(8, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 4)
    return nn.Sequential(*layers)


def narrow_network(device: str) -> Step:
    model = narrow_layers()
    fill_weights(model, device)
    x, targets = floats(device, 64, 8), floats(device, 64, 4)
    optimizer = torch.optim.Adam(model.parameters(), 3e-4)
    return training(model, optimizer, lambda: F.mse_loss(model(x), targets))


def differentiated(function: Callable[..., Tensor], *inputs: Tensor) -> Step:
    """The step returns the result, and the gradients of the floats among the inputs."""
    leaves = [x.requires_grad_() for x in inputs if x.is_floating_point()]
    upstream = floats(str(inputs[0].device), *function(*inputs).shape)

    def step() -> list[Tensor]:
        y = function(*inputs)
        return [y, *torch.autograd.grad(y, leaves, upstream)]

    return step


def cross_entropy(shape: Shape, device: str) -> Step:
    labels = indices(device, shape[1], shape[0], *shape[2:])
    return differentiated(F.cross_entropy, floats(device, *shape), labels)


def indexing(device: str) -> Step:
    table, rows = floats(device, 20000, 128), indices(device, 20000, 8192)
    return differentiated(Tensor.__getitem__, table, rows)


def gather(device: str) -> Step:
    columns = indices(device, 512, 2048, 256)
    return differentiated(lambda x: x.gather(1, columns), floats(device, 2048, 512))


def scatter(reduction: str, device: str) -> Step:
    """Gathers messages at nodes, as a graph network does. Only the sum takes gradients."""
    messages, nodes = floats(device, 50000, 64), indices(device, 5000, 50000, 1).expand(-1, 64)
    if reduction == "amax":
        return lambda: [messages.new_zeros(5000, 64).scatter_reduce(0, nodes, messages, "amax")]
    return differentiated(lambda x: x.new_zeros(5000, 64).scatter_add(0, nodes, x), messages)


def sampling(device: str) -> Step:
    """Only every eighth token can be sampled, which is what is checked."""
    logits = floats(device, 8, 49152)
    logits = logits.masked_fill(torch.arange(49152, device=device) % 8 != 7, -torch.inf)
    return lambda: [torch.multinomial(logits.softmax(-1), 1) & 7]


def write_rows(count: int, device: str) -> Step:
    buffer, x = torch.zeros(count, 64, device=device), floats(device, 2, 64)
    rows = torch.tensor([3, count - 1], device=device)

    def step() -> list[Tensor]:
        buffer[rows] = x
        return [buffer[-1]]

    return step


def of_floats(
    function: Callable[..., Tensor], *shapes: Shape, dtype: torch.dtype = torch.float32
) -> Work:
    """The work takes no gradients."""

    def work(device: str) -> Step:
        operands = [floats(device, *shape).to(dtype) for shape in shapes]
        return lambda: [function(*operands)]

    return work


def with_gradients(function: Callable[..., Tensor], *shapes: Shape) -> Work:
    return lambda device: differentiated(function, *(floats(device, *shape) for shape in shapes))


def of_a_matrix(function: Callable[..., Tensor], side: int, device: str) -> Step:
    """The matrix is symmetric and positive definite."""
    x = floats(device, side, side)
    matrix = x @ x.T / side + torch.eye(side, device=device)
    return lambda: [function(matrix)]


def ctc_loss(device: str) -> Step:
    labels, x = indices(device, 31, 16, 40) + 1, floats(device, 200, 16, 32)
    # The lengths may be lists, although PyTorch declares only tensors.
    loss: Callable[..., Tensor] = F.ctc_loss
    return differentiated(lambda x: loss(x.log_softmax(2), labels, [200] * 16, [40] * 16), x)


MODELS: dict[str, Work] = {
    "DistilBERT step": distilbert,
    "ResNet-18 step": resnet,
    "depthwise blocks": depthwise,
    "transformer step": partial(transformer, 32),
    "short transformer": partial(transformer, 2),
    "generate": generate,
    "generate in bfloat16": partial(generate_logits, torch.bfloat16),
    "64-wide step": narrow_network,
}
# For these models the baseline does the same work in float32.
IN_FLOAT32: dict[str, Work] = {"generate in bfloat16": partial(generate_logits, torch.float32)}
# A step of these takes minutes on a CPU.
GPU_MODELS: dict[str, Work] = {
    "BERT-base step": bert_base,
    "GPT-2 step": gpt2,
    "ResNet-50 step": partial(resnet, images=64, depth=50),
}
MAPS, IMAGES = (16, 64, 32, 32), (8, 16, 128, 128)
OPS: dict[str, Work] = {
    "cross-entropy of words": partial(cross_entropy, (256, 32000)),
    "cross-entropy of pixels": partial(cross_entropy, (8, 21, 128, 128)),
    "indexing": indexing,
    "scatter_add": partial(scatter, "sum"),
    "gather": gather,
    "group norm": with_gradients(lambda x, w, b: F.group_norm(x, 8, w, b), MAPS, (64,), (64,)),
    "nearest interpolation": with_gradients(partial(F.interpolate, scale_factor=2), MAPS),
    "bilinear interpolation": with_gradients(
        partial(F.interpolate, scale_factor=2, mode="bilinear"), MAPS
    ),
    "constant padding": with_gradients(partial(F.pad, pad=(2, 2, 2, 2)), MAPS),
    "reflection padding": with_gradients(partial(F.pad, pad=(2, 2, 2, 2), mode="reflect"), MAPS),
    "sampling": sampling,
}
WRITES: dict[str, Work] = {
    f"two rows of {count:,}": partial(write_rows, count) for count in (500, 500000)
}
SQUARE, VOLUMES = (1024, 1024), (4, 16, 16, 32, 32)
FACTORISATIONS: dict[str, Callable[..., Tensor]] = {
    "Cholesky": torch.linalg.cholesky,
    "solve": lambda a: torch.linalg.solve(a, a),
    "QR": lambda a: torch.linalg.qr(a).Q,
    "eigenvalues": lambda a: torch.linalg.eigh(a).eigenvalues,
    "SVD": lambda a: torch.linalg.svd(a).S,
}
RARER: dict[str, Work] = {
    "float64 sum": of_floats(lambda x: x.sum(1), SQUARE, dtype=torch.float64),
    "float64 exp": of_floats(torch.exp, SQUARE, dtype=torch.float64),
    "float64 matmul": of_floats(torch.mm, (512, 512), (512, 512), dtype=torch.float64),
    "atan": of_floats(torch.atan, SQUARE),
    "lgamma": of_floats(lambda x: (x + 2).lgamma(), SQUARE),
    "remainder": of_floats(lambda x: x % 0.25, SQUARE),
    "running product": of_floats(lambda x: x.cumprod(1), SQUARE),
    "median": of_floats(lambda x: x.median(1).values, SQUARE),
    "histogram": of_floats(lambda x: x.histc(64, -1, 1), SQUARE),
    "scatter_reduce": partial(scatter, "amax"),
    "FFT": of_floats(lambda x: torch.view_as_real(torch.fft.rfft(x)), (2048, 512)),
    "CTC loss": ctc_loss,
    "3-D convolution": with_gradients(partial(F.conv3d, padding=1), VOLUMES, (16, 16, 3, 3, 3)),
    "3-D pooling": with_gradients(partial(F.max_pool3d, kernel_size=2), VOLUMES),
    "grid_sample": with_gradients(
        partial(F.grid_sample, align_corners=False), IMAGES, (8, 128, 128, 2)
    ),
    "antialiasing": of_floats(
        partial(F.interpolate, size=(48, 48), mode="bilinear", antialias=True), IMAGES
    ),
    **{
        f"{name} at {side}": partial(of_a_matrix, function, side)
        for name, function in FACTORISATIONS.items()
        for side in (32, 256)
    },
}
RARER = {f"rarer, {name}": work for name, work in RARER.items()}
WORK = MODELS | GPU_MODELS | OPS | WRITES | RARER
