"""Small PyTorch work for torch_device.py, whose time goes into calling ops more than into their
arithmetic. Shapes, data and learning rates change from step to step, as in ordinary scripts.

As in torch_work.py, nothing here knows whether samebits is enabled.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count, cycle

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.optim import Adam, AdamW, Optimizer
from torch.optim.lr_scheduler import LinearLR
from torch_work import Loss, Step, Work, fill_weights, floats, indices, narrow_layers, training

VOCABULARY, BATCHES = 4096, 64
TRANSFORMER = {
    "vocab_size": VOCABULARY,
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
}
# This is the default of Hugging Face's Trainer.
FUSED_ADAMW = partial(AdamW, lr=1e-4, fused=True)


@dataclass(frozen=True)
class SmallWork:
    """A round has a fixed number of steps, so that both sides get the same shapes in it."""

    work: Work
    steps_per_round: int


def scheduled_training(
    model: nn.Module, device: str, optimizer_of: Callable[..., Optimizer], loss_of: Loss
) -> Step:
    """The step returns the loss, and the clipped gradient of the first parameter."""
    fill_weights(model, device)
    optimizer, first = optimizer_of(model.parameters()), next(model.parameters())
    schedule = LinearLR(optimizer, start_factor=1, end_factor=0.1, total_iters=100_000)
    train = training(model, optimizer, loss_of, clips=True)

    def step() -> list[Tensor]:
        results = train()
        schedule.step()
        assert first.grad is not None
        return [*results, first.grad]

    return step


def bert_with_new_lengths(device: str) -> Step:
    """A batch has 8 padded texts. Its length is from 8 to 71, and recurs only after 64 steps."""
    from transformers import BertConfig, BertForSequenceClassification

    model = BertForSequenceClassification(BertConfig.from_dict({**TRANSFORMER, "num_labels": 77}))
    lengths = cycle((8 + np.random.default_rng(0).permutation(BATCHES)).tolist())
    labels = indices(device, 77, 8)

    def loss_of() -> Tensor:
        length = next(lengths)
        mask = torch.from_numpy(np.arange(length) < length - np.arange(8)[:, None]).long()
        tokens = indices(device, VOCABULARY, 8, length)
        loss: Tensor = model(tokens, attention_mask=mask.to(device), labels=labels).loss
        return loss

    return scheduled_training(model, device, FUSED_ADAMW, loss_of)


def mixture_of_experts(device: str, **settings: object) -> Step:
    """Each of 4 x 32 tokens goes to 2 of 8 experts. By default the loss includes the router's."""
    from transformers import MixtralConfig, MixtralForCausalLM

    routing = {"num_local_experts": 8, "num_experts_per_tok": 2, "output_router_logits": True}
    attention = {"num_key_value_heads": 2, "use_cache": False}
    model = MixtralForCausalLM(
        MixtralConfig.from_dict(TRANSFORMER | routing | attention | settings)
    )
    batches = cycle(indices("cpu", VOCABULARY, BATCHES, 4, 32))

    def loss_of() -> Tensor:
        tokens = next(batches).to(device)
        loss: Tensor = model(tokens, labels=tokens).loss
        return loss

    return scheduled_training(model, device, FUSED_ADAMW, loss_of)


def eager_experts(device: str) -> Step:
    """A Python loop runs each expert on its own tokens, and the router has no loss."""
    return mixture_of_experts(device, experts_implementation="eager", output_router_logits=False)


def top_p_sampling(device: str) -> Step:
    """Samples 24 tokens after a prompt that is longer than every text before it.

    The two sides sample different tokens. So the step returns the logits of the first one, and the
    number of its candidates.
    """
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 256, "intermediate_size": 688, "num_hidden_layers": 4}
    config = LlamaConfig.from_dict(TRANSFORMER | sizes | {"num_key_value_heads": 2})
    model, new_tokens = LlamaForCausalLM(config).eval(), 24
    fill_weights(model, device)
    lengths = count(8, new_tokens)
    settings = {"min_new_tokens": new_tokens, "max_new_tokens": new_tokens, "pad_token_id": 0}
    outputs = {"return_dict_in_generate": True, "output_logits": True, "output_scores": True}

    def step() -> list[Tensor]:
        prompt = indices(device, VOCABULARY, 1, next(lengths))
        text = model.generate(prompt, do_sample=True, top_p=0.9, **settings, **outputs)
        return [text.logits[0], text.scores[0].isfinite().sum()]

    return step


def acting_policy(device: str) -> Step:
    """The observation comes from NumPy, and the action goes back to Python."""
    actor = narrow_layers()
    fill_weights(actor, device)
    observations = cycle(floats("cpu", BATCHES, 8).numpy())

    def step() -> list[Tensor]:
        with torch.no_grad():
            logits = actor(torch.as_tensor(next(observations), device=device))
            policy = torch.distributions.Categorical(logits=logits)
            action = policy.sample()
            policy.log_prob(action)
        action.item()
        return [policy.probs]

    return step


def narrow_network(device: str) -> Step:
    model = narrow_layers()
    x, targets = floats(device, 64, 8), floats(device, 64, 4)
    adam = partial(Adam, lr=3e-4)
    return scheduled_training(model, device, adam, lambda: F.mse_loss(model(x), targets))


WORK = {
    # The first step and all rounds together must take at most BATCHES steps.
    "BERT with new lengths": SmallWork(bert_with_new_lengths, steps_per_round=8),
    "top-p sampling": SmallWork(top_p_sampling, steps_per_round=1),
    "acting policy": SmallWork(acting_policy, steps_per_round=300),
    "64-wide network": SmallWork(narrow_network, steps_per_round=100),
    "eager experts": SmallWork(eager_experts, steps_per_round=5),
    "mixture of experts": SmallWork(mixture_of_experts, steps_per_round=5),
}
ON_THE_DEVICE = {f"small, {name}": work for name, work in WORK.items()}
ON_THE_CPU = {f"small on the cpu, {name}": work for name, work in WORK.items()}
