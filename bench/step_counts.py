"""Counts what one step of a large model asks of a GPU's driver, and times the host's share.

Run it as `scripts/bench "counts[: FILTER]"`, which provides the idle GPU of idle_gpu.py.

A GPU idles if the host cannot enqueue work as fast as it is done. The host's time here includes
Python and PyTorch, but none of a real driver's cost. The remaining waits are other libraries':
GradScaler reads its flag, and transformers asks whether sequences are packed. Thin launches remain
for the gradients of small weights, whose partial sums must be added in order.
"""

import argparse
import json
import statistics
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import idle_gpu
import torch
from torch import Tensor, nn
from torch_work import Step

import samebits
import samebits.torch

WARM_UP_STEPS = 3
COMPUTE_UNITS = 132
LARGE_BYTES = 4 << 20

Loss = Callable[[], Tensor]


def language_model(name: str, batch: int, length: int) -> tuple[nn.Module, Loss]:
    import transformers

    tokens = torch.zeros(batch, length, dtype=torch.long, device="cuda")
    labels = tokens[:, 0] if name == "bert" else tokens
    with torch.device("cuda"):
        model: nn.Module
        if name == "bert":
            model = transformers.BertForSequenceClassification(transformers.BertConfig())
        elif name == "gpt2":
            model = transformers.GPT2LMHeadModel(transformers.GPT2Config(use_cache=False))
        else:
            model = transformers.LlamaForCausalLM(
                transformers.LlamaConfig(
                    vocab_size=49152,
                    hidden_size=576,
                    intermediate_size=1536,
                    num_hidden_layers=30,
                    num_attention_heads=9,
                    num_key_value_heads=3,
                    use_cache=False,
                )
            )
    return model, lambda: model(tokens, labels=labels).loss


def image_model(name: str, batch: int) -> tuple[nn.Module, Loss]:
    from torchvision.models import get_model

    # Some initial weights are sampled until they lie within bounds, which takes real values.
    with torch.device("meta"):
        model = get_model(name).to_empty(device="cuda")
    with torch.device("cuda"):
        images, labels = torch.zeros(batch, 3, 224, 224), torch.zeros(batch, dtype=torch.long)
    return model, lambda: nn.functional.cross_entropy(model(images), labels)


def training(
    make: Callable[[], tuple[nn.Module, Loss]],
    optimizer_of: Callable[..., torch.optim.Optimizer],
    clips: bool = True,
    half: torch.dtype | None = None,
) -> Step:
    model, loss_of = make()
    optimizer = optimizer_of(model.parameters())
    scaler = torch.GradScaler(enabled=half == torch.float16)

    def step() -> list[Tensor]:
        optimizer.zero_grad()
        with torch.autocast("cuda", half, enabled=half is not None):
            loss = loss_of()
        torch.autograd.backward(scaler.scale(loss))
        if clips:
            scaler.unscale_(optimizer)
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        return [loss]

    return step


BERT = partial(language_model, "bert", 32, 128)
ADAMW, FUSED_ADAMW = torch.optim.AdamW, partial(torch.optim.AdamW, fused=True)
SGD = partial(torch.optim.SGD, lr=0.1, momentum=0.9, weight_decay=1e-4)
STEPS: dict[str, Callable[[], Step]] = {
    "BERT-base": partial(training, BERT, FUSED_ADAMW),
    "BERT-base in float16": partial(training, BERT, FUSED_ADAMW, half=torch.float16),
    "GPT-2": partial(training, partial(language_model, "gpt2", 8, 1024), FUSED_ADAMW),
    "ResNet-50": partial(training, partial(image_model, "resnet50", 64), SGD, clips=False),
    "Llama in bfloat16": partial(
        training, partial(language_model, "llama", 8, 512), ADAMW, half=torch.bfloat16
    ),
    "ViT-B/16": partial(training, partial(image_model, "vit_b_16", 32), ADAMW),
    "MobileNetV2": partial(training, partial(image_model, "mobilenet_v2", 64), SGD, clips=False),
}


class Counts(NamedTuple):
    launches: int
    thin_launches: int
    flushes: int
    waits: int
    bytes_moved: int


def is_thin(launch: idle_gpu.Request) -> bool:
    """Says whether a launch on a large buffer has work for under a tenth of the compute units."""
    return launch.size >= LARGE_BYTES and 10 * launch.groups < COMPUTE_UNITS


def counts_of(log: idle_gpu.Log) -> Counts:
    return Counts(
        launches=log.count("launch"),
        thin_launches=sum(map(is_thin, log.of("launch"))),
        flushes=log.count("flush"),
        waits=log.count("wait"),
        bytes_moved=log.bytes_of("upload", "download"),
    )


def host_milliseconds(step: Step, rounds: int) -> float:
    def timed() -> float:
        start = time.perf_counter()
        step()
        return 1e3 * (time.perf_counter() - start)

    return statistics.median(timed() for _ in range(rounds))


def list_kernels(log: idle_gpu.Log) -> None:
    launches = Counter(launch.kernel for launch in log.of("launch"))
    thin = Counter(launch.kernel for launch in log.of("launch") if is_thin(launch))
    for kernel, count in launches.most_common():
        print(f"{count:8} {kernel}" + (f" ({thin[kernel]} thin)" if thin[kernel] else ""))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="a part of the steps' names")
    parser.add_argument("--rounds", type=int, default=15, help="of timing; 0 only counts")
    parser.add_argument("--kernels", action="store_true", help="lists each kernel's launches")
    options = parser.parse_args()
    names = [name for name in STEPS if options.filter in name]
    if not names:
        parser.error(f"no step has {options.filter!r} in its name: {', '.join(STEPS)}")
    samebits.torch.enable(cuda=True)
    if "idle" not in str(samebits.device_info()["name"]):
        parser.error("the device is not the idle GPU")
    for name in names:
        step = STEPS[name]()
        for _ in range(WARM_UP_STEPS):
            step()
        with idle_gpu.logged() as log:
            step()
        row = {"step": name, **counts_of(log)._asdict()}
        if options.rounds:
            row["host_ms"] = round(host_milliseconds(step, options.rounds), 1)
        print(json.dumps(row), flush=True)
        if options.kernels:
            list_kernels(log)


if __name__ == "__main__":
    main()
