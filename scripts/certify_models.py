"""Trains three shallow models for a step each, and decodes a few tokens.

scripts/certify starts this ordinary PyTorch script through `samebits run`. The layers have the
sizes of BERT-base, GPT-2, ResNet-50 and a small Llama, so a large GPU runs the kernels that those
get. Usage: certify_models.py float32 | float16 | bfloat16
"""

import sys
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.data import DataLoader, TensorDataset

WIDTH, HEAD, VOCABULARY = 768, 64, 50257


def in_heads(x: Tensor) -> Tensor:
    return torch.unflatten(x, -1, (-1, HEAD)).transpose(1, 2)


class Block(nn.Module):
    def __init__(self, causal: bool) -> None:
        super().__init__()
        self.causal = causal
        self.projections, self.output = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        self.network = nn.Sequential(
            nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH), nn.Dropout(0.1)
        )

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = map(in_heads, self.projections(x).chunk(3, -1))
        mixed = F.scaled_dot_product_attention(q, k, v, dropout_p=0.1, is_causal=self.causal)
        x = self.norm(x + self.output(mixed.transpose(1, 2).flatten(2)))
        y: Tensor = x + self.network(x)
        return y


def encoder() -> nn.Module:
    head = nn.AdaptiveAvgPool2d((1, WIDTH)), nn.Flatten(), nn.Linear(WIDTH, 77)
    return nn.Sequential(nn.Embedding(1000, WIDTH), Block(causal=False), *head)


def language_model() -> nn.Module:
    head = nn.Linear(WIDTH, VOCABULARY, bias=False), nn.Flatten(0, 1)
    return nn.Sequential(nn.Embedding(1000, WIDTH), Block(causal=True), *head)


def convolutional() -> nn.Module:
    def layer(inputs: int, outputs: int, window: int, stride: int = 1) -> nn.Module:
        convolution = nn.Conv2d(inputs, outputs, window, stride, window // 2, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())

    layers = [layer(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1), layer(64, 64, 3), layer(64, 256, 1)]
    for width in (128, 256, 512):
        layers += [
            layer(2 * width, width, 1),
            layer(width, width, 3, 2),
            layer(width, 4 * width, 1),
        ]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(2048, 1000))


def train(
    build: Callable[[], nn.Module], inputs: Tensor, labels: Tensor, dtype: torch.dtype
) -> None:
    model = build().cuda()
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4)
    scaler = torch.amp.GradScaler("cuda", init_scale=256, enabled=dtype is torch.float16)
    for x, y in DataLoader(TensorDataset(inputs, labels), len(inputs), shuffle=True, num_workers=2):
        with torch.autocast("cuda", dtype, enabled=dtype is not torch.float32):
            loss = F.cross_entropy(model(x.cuda()), y.cuda().flatten())
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        print(build.__name__, float(loss.item()).hex())


def decode(dtype: torch.dtype) -> None:
    """Nine heads share three of keys and values, which grow by a token at a time."""
    norm, project = nn.RMSNorm(576).to("cuda", dtype), nn.Linear(576, 960).to("cuda", dtype)
    x, cache = (
        torch.randn(1, 16, 576).to("cuda", dtype),
        torch.empty(1, 6, 0, HEAD).to("cuda", dtype),
    )
    for _ in range(3):
        q, new = in_heads(F.silu(project(norm(x)))).split((9, 6), 1)
        cache = torch.cat((cache, new), 2)
        k, v = cache.chunk(2, 1)
        mixed = F.scaled_dot_product_attention(q, k, v, enable_gqa=True)
        x = mixed.transpose(1, 2).flatten(2)[:, -1:]
    print("decode", float(x.float().sum()).hex())


def main() -> None:
    dtype = getattr(torch, sys.argv[1])
    torch.manual_seed(60)
    train(encoder, torch.randint(1000, (32, 128)), torch.randint(77, (32,)), dtype)
    train(
        language_model, torch.randint(1000, (2, 1024)), torch.randint(VOCABULARY, (2, 1024)), dtype
    )
    train(convolutional, torch.rand(32, 3, 224, 224), torch.randint(1000, (32,)), dtype)
    with torch.no_grad():
        decode(dtype)


if __name__ == "__main__":
    main()
