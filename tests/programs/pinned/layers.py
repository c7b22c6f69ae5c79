"""Convolution, pooling, normalisation, attention and recurrent layers."""

from functools import partial

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils import parametrizations, rnn

from .inputs import constant, flags, real, small, tied
from .torch_case import case, layer

IMAGES, SIGNALS, TOKENS = real(3, 6, 11, 13), real(3, 6, 37), real(3, 9, 20)

for name, options in {
    "plain": {},
    "no-bias": {"bias": False},
    "steps": {"stride": 2, "padding": 2, "dilation": 2},
    "groups": {"groups": 2, "padding": 1},
    "depthwise": {"groups": 6},
}.items():
    layer(f"conv1d/{name}", partial(nn.Conv1d, 6, 12, 3, **options), SIGNALS)
    layer(f"conv2d/{name}", partial(nn.Conv2d, 6, 12, (3, 2), **options), IMAGES)
    layer(f"conv_transpose1d/{name}", partial(nn.ConvTranspose1d, 6, 12, 3, **options), SIGNALS)
    layer(f"conv_transpose2d/{name}", partial(nn.ConvTranspose2d, 6, 12, 3, **options), IMAGES)
layer("conv2d/many-channels", partial(nn.Conv2d, 33, 31, 3), real(2, 33, 5, 6))
layer("conv2d/same", partial(nn.Conv2d, 6, 4, 3, padding="same", padding_mode="reflect"), IMAGES)
layer("conv2d/one-image", partial(nn.Conv2d, 6, 4, 1), real(6, 11, 13))
layer("conv_transpose2d/extra", partial(nn.ConvTranspose2d, 6, 4, 3, 2, 1, 1), IMAGES)
case("conv2d/fixed-input", F.conv2d, constant(IMAGES), small(4, 6, 3, 3))
case("conv_transpose2d/fixed-input", F.conv_transpose2d, constant(IMAGES), small(6, 4, 3, 3))
case(
    "conv2d/channels-last",
    lambda x, weight: F.conv2d(x.contiguous(memory_format=torch.channels_last), weight),
    IMAGES,
    small(4, 6, 3, 3),
)

OVERLAPPING = {"kernel_size": 3, "stride": 1, "padding": 1}
for axes, x in {"1d": SIGNALS, "2d": IMAGES}.items():
    for kind in ("max", "avg"):
        pool = getattr(F, f"{kind}_pool{axes}")
        case(f"{kind}_pool{axes}", pool, x, kernel_size=3)
        case(f"{kind}_pool{axes}/overlapping", pool, x, **OVERLAPPING)
        case(f"{kind}_pool{axes}/no-gradient", pool, constant(x), kernel_size=5, stride=2)
        adaptive = getattr(F, f"adaptive_{kind}_pool{axes}")
        case(f"adaptive_{kind}_pool{axes}", adaptive, x, output_size=4)
        case(f"adaptive_{kind}_pool{axes}/to-one", adaptive, x, output_size=1)
case("max_pool2d/ties", F.max_pool2d, tied(6, 11, 13), **OVERLAPPING, return_indices=True)
case("avg_pool2d/without-padding", F.avg_pool2d, IMAGES, **OVERLAPPING, count_include_pad=False)
case("lp_pool2d", F.lp_pool2d, IMAGES, norm_type=2, kernel_size=3)

for name, options in {
    "plain": {},
    "options": {"eps": 0.03, "momentum": 0.3},
    "average": {"momentum": None},
    "bare": {"affine": False, "track_running_stats": False},
}.items():
    layer(f"batch_norm2d/{name}", partial(nn.BatchNorm2d, 6, **options), IMAGES)
    layer(f"batch_norm2d/{name}/eval", lambda o=options: nn.BatchNorm2d(6, **o).eval(), IMAGES)
layer("batch_norm1d", partial(nn.BatchNorm1d, 19), real(67, 19))
layer("instance_norm", partial(nn.InstanceNorm2d, 6), IMAGES)
layer("instance_norm/affine", partial(nn.InstanceNorm1d, 6, affine=True), SIGNALS)
layer("instance_norm/tracked", partial(nn.InstanceNorm1d, 6, track_running_stats=True), SIGNALS)
for name, kind in {"layer_norm": nn.LayerNorm, "rms_norm": nn.RMSNorm}.items():
    layer(name, partial(kind, 301), real(5, 7, 301))
    layer(f"{name}/two-axes", partial(kind, (11, 13), eps=0.03), IMAGES)
    layer(f"{name}/bare", partial(kind, 37, elementwise_affine=False), SIGNALS)
layer("layer_norm/no-bias", partial(nn.LayerNorm, 37, bias=False), SIGNALS)
layer("group_norm", partial(nn.GroupNorm, 2, 6), IMAGES)
layer("group_norm/bare", partial(nn.GroupNorm, 3, 6, eps=0.03, affine=False), SIGNALS)
for dim in (0, 1, None):
    layer(
        f"weight_norm/{dim}",
        lambda dim=dim: parametrizations.weight_norm(nn.Conv1d(6, 5, 7), dim=dim),
        SIGNALS,
    )
layer("spectral_norm", lambda: parametrizations.spectral_norm(nn.Linear(37, 19)), SIGNALS)

attention = F.scaled_dot_product_attention
Q, K, V = real(2, 4, 9, 19), small(2, 4, 37, 19), real(2, 4, 37, 11)
case("attention", attention, Q, K, V)
case("attention/long", attention, real(1, 270, 5), small(1, 300, 5), real(1, 300, 3))
case("attention/scale", attention, Q, K, V, scale=0.3)
case("attention/causal", attention, Q, K, V, is_causal=True)
case("attention/dropout", attention, Q, K, V, dropout_p=0.3)
case("attention/added-mask", attention, Q, K, V, constant(real(9, 37)))
case("attention/boolean-mask", attention, Q, K, V, flags(2, 1, 9, 37))
case("attention/broadcast", attention, Q, small(1, 4, 37, 19), real(2, 1, 37, 11))
case("attention/grouped", attention, Q, small(2, 2, 37, 19), real(2, 2, 37, 11), enable_gqa=True)


def attention_with_a_penalty(q, k, v):
    y = attention(q, k, v, dropout_p=0.3, is_causal=True)
    return torch.autograd.grad(y.square().sum(), q, create_graph=True)


case("attention/second-derivative", attention_with_a_penalty, Q, K, V)
for need_weights in (True, False):
    layer(
        f"multihead_attention/{'weights' if need_weights else 'output'}",
        partial(nn.MultiheadAttention, 20, 4, dropout=0.1, batch_first=True),
        TOKENS,
        flags(3, 9),
        call=lambda module, x, kept, w=need_weights: module(x, x, x, ~kept, need_weights=w),
    )
encoder = partial(nn.TransformerEncoderLayer, 20, 4, 33, batch_first=True)
layer("encoder_layer", encoder, TOKENS)
layer("encoder_layer/norm-first", partial(encoder, norm_first=True, activation="gelu"), TOKENS)
layer("decoder_layer", partial(nn.TransformerDecoderLayer, 20, 4, 33), TOKENS, real(5, 9, 20))


def packed(module, x):
    lengths = torch.tensor([2, 3, 1, 3, 2, 1, 1, 3, 2], device="cpu")
    y, last = module(rnn.pack_padded_sequence(x, lengths, enforce_sorted=False))
    return rnn.pad_packed_sequence(y)[0], last


for name, kind in {"lstm": nn.LSTM, "gru": nn.GRU, "rnn": nn.RNN}.items():
    make = partial(kind, 20, 11)
    stack = partial(make, num_layers=2, bidirectional=True, dropout=0.3)
    layer(name, make, TOKENS)
    layer(f"{name}/no-bias", partial(make, bias=False, batch_first=True), TOKENS)
    layer(f"{name}/long", partial(kind, 270, 67), small(9, 31, 270))
    layer(f"{name}/stack", stack, TOKENS)
    layer(f"{name}/packed", stack, TOKENS, call=packed)
    layer(f"{name}/sequence-only", make, TOKENS, call=lambda module, x: module(x)[0])
    layer(f"{name}/last-only", make, TOKENS, call=lambda module, x: module(x)[1])
STATE = small(1, 9, 11)
layer("lstm/states", partial(nn.LSTM, 20, 11), TOKENS, STATE, STATE, call=lambda m, x, *s: m(x, s))
layer("gru/state", partial(nn.GRU, 20, 11), TOKENS, STATE)
layer("rnn/relu", partial(nn.RNN, 20, 11, nonlinearity="relu"), TOKENS, STATE)
layer("rnn/relu/packed", partial(nn.RNN, 20, 11, nonlinearity="relu"), TOKENS, call=packed)
layer("rnn_cell/relu", lambda: nn.RNNCell(6, 5, nonlinearity="relu"), real(3, 6))
for name, kind in {"lstm": nn.LSTMCell, "gru": nn.GRUCell, "rnn": nn.RNNCell}.items():
    layer(f"{name}_cell", partial(kind, 20, 11), real(9, 20), call=lambda m, x: m(x, m(x)))


def inferring(module, x):
    """In this mode, ops arrive before PyTorch has broken them up."""
    with torch.inference_mode():
        return module.eval()(x)


def small_network():
    return nn.Sequential(
        nn.Conv1d(6, 4, 3), nn.BatchNorm1d(4), nn.MaxPool1d(2), nn.Linear(17, 9), nn.Softmax(-1)
    )


layer("inference/network", small_network, constant(SIGNALS), call=inferring)
layer("inference/encoder_layer", encoder, constant(TOKENS), call=inferring)
layer("inference/lstm", partial(nn.LSTM, 20, 11), constant(TOKENS), call=inferring)
