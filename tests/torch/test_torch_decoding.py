"""A token's logits do not depend on how a language model is asked for them."""

import pytest
import torch
import transformers

import samebits.torch
from samebits.torch._handlers.attention import SETTINGS

samebits.torch.enable(cuda=True)
LENGTH = 150  # past a block of queries, and several groups of lanes


@pytest.fixture(scope="module", params=[torch.float32, torch.bfloat16], ids=str)
def case(request):
    torch.manual_seed(0)
    sizes = {"hidden_size": 48, "intermediate_size": 300, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.LlamaConfig(vocab_size=99, initializer_range=0.2, **sizes, **heads)
    model = transformers.LlamaForCausalLM(config).to("cuda", request.param).requires_grad_(False)
    tokens = torch.randint(1, 99, (3, LENGTH), device="cuda")
    return model.eval(), tokens, model(tokens[:1]).logits[0]


def test_alone_and_in_a_batch(case):
    model, tokens, alone = case
    assert torch.equal(model(tokens).logits[0], alone)
    assert torch.equal(model(tokens[:, :37]).logits[0], alone[:37])


def test_with_a_cache(case):
    model, tokens, alone = case
    cache = model(tokens[:, : LENGTH - 25]).past_key_values
    for place in range(LENGTH - 25, LENGTH):
        logits = model(tokens[:, place, None], past_key_values=cache).logits
        assert torch.equal(logits[0, 0], alone[place])


def logits_after_padding(model, tokens, count):
    padded = torch.nn.functional.pad(tokens[:1], (count, 0))
    mask = (padded != 0).long()
    return model(padded, mask, (mask.cumsum(1) - 1).clamp(0)).logits[0, count:]


def test_left_padding_changes_nothing_under_the_option(case, monkeypatch):
    model, tokens, alone = case
    if alone.dtype is torch.float32:
        assert not torch.equal(logits_after_padding(model, tokens, 5), alone)
    monkeypatch.setattr(SETTINGS, "padding_invariant", False)  # restores it afterwards
    samebits.torch.enable(padding_invariant=True)
    for count in (1, 5, 131):
        assert torch.equal(logits_after_padding(model, tokens, count), alone)


def test_a_batch_of_prompts_generates_what_each_does_alone(case, monkeypatch):
    model, tokens, _ = case
    monkeypatch.setattr(SETTINGS, "padding_invariant", True)
    options = {"return_dict_in_generate": True, "output_logits": True}
    options |= {"min_new_tokens": 4, "max_new_tokens": 4}
    prompts = tokens[:2, :40].clone()
    prompts[0, :11] = 0
    together = model.generate(prompts, attention_mask=prompts != 0, pad_token_id=0, **options)
    alone = model.generate(prompts[:1, 11:], pad_token_id=0, **options)
    assert torch.equal(torch.stack(together.logits)[:, :1], torch.stack(alone.logits))


def with_a_sliding_window(kind, window):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "head_dim": 8}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "sliding_window": window}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=99, initializer_range=0.3, eos_token_id=None, **sizes, **heads
    )
    model = transformers.AutoModelForCausalLM.from_config(config)
    return model.cuda().eval().requires_grad_(False)


def generated(model, prompts, **options):
    options |= {"return_dict_in_generate": True, "output_logits": True, "max_new_tokens": 8}
    made = model.generate(prompts, attention_mask=prompts != 0, pad_token_id=0, **options)
    return made.sequences, torch.stack(made.logits, 1)


# The window begins to slide, crosses a matmul's block, starts anew after one, or is longer.
@pytest.mark.parametrize(("window", "length"), [(7, 3), (21, 253), (21, 273), (300, 520)])
@pytest.mark.parametrize(("kind", "cache"), [("mistral", "static"), ("gemma2", None)])
def test_with_a_sliding_cache(kind, cache, window, length):
    model, prompts = with_a_sliding_window(kind, window), torch.randint(1, 99, (2, length)).cuda()
    tokens, logits = generated(model, prompts, cache_implementation=cache)
    assert torch.equal(logits, model(tokens).logits[:, length - 1 : -1])


def test_a_sliding_cache_takes_several_tokens_at_once():
    model, tokens = with_a_sliding_window("gemma3_text", 21), torch.randint(1, 99, (2, 90)).cuda()
    cache = model(tokens[:, :50]).past_key_values
    logits = model(tokens[:, 50:], past_key_values=cache).logits
    assert torch.equal(logits, model(tokens).logits[:, 50:])


@pytest.mark.parametrize("length", [30, 290])
def test_left_padding_changes_nothing_in_a_sliding_cache_under_the_option(length, monkeypatch):
    model, prompts = with_a_sliding_window("mistral", 21), torch.randint(1, 99, (3, length)).cuda()
    paddings = 0, 5, length - 17
    for prompt, count in zip(prompts, paddings, strict=True):
        prompt[:count] = 0
    with monkeypatch.context() as patches:
        patches.setattr(SETTINGS, "padding_invariant", True)
        tokens, logits = generated(model, prompts)
    for row, count in enumerate(paddings):
        assert torch.equal(logits[row], model(tokens[None, row, count:]).logits[0, -9:-1])
