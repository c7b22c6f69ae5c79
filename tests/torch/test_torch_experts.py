"""The grouped matrix multiplication, and transformers' mixtures of experts."""

import copy

import pytest
import torch
from pinned.sparse import GROUPS, grouped

import samebits
import samebits.torch
from samebits.torch._gate import pytorchs_kernels

pytestmark = pytest.mark.filterwarnings("ignore")
samebits.torch.enable(cuda=True)
PLACES = pytest.mark.parametrize("place", ["cpu", "cuda"])


@PLACES
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize("form", GROUPS)
def test_grouped_products_and_gradients_are_pytorchs(form, dtype, place):
    *shapes, ends = GROUPS[form]
    torch.manual_seed(60)
    # Sums of small whole numbers are exact in any order.
    inputs = [torch.randint(-2, 3, shape).float() for shape in shapes]

    def results(place):
        a, b = (x.to(place, copy=True).requires_grad_() for x in inputs)
        y = grouped(a, b, ends, dtype)
        dy = (torch.arange(y.numel()) % 3 - 1).view(y.shape).to(y)
        return [x.cpu() for x in (y, *torch.autograd.grad(y, (a, b), dy))]

    with pytorchs_kernels():
        expected = results("cpu")
    torch.testing.assert_close(results(place), expected, rtol=0, atol=0)


@PLACES
def test_groups_may_have_any_strides_and_leave_rows_over(place):
    a = torch.randn(7, 10, device=place)[:, ::2].requires_grad_()
    b = torch.randn(2, 3, 5, device=place).mT
    y = torch._grouped_mm(a, b, torch.tensor([2, 5], dtype=torch.int32, device=place))
    assert torch.equal(y, torch.cat([a[:2] @ b[0], a[2:5] @ b[1], a.new_zeros(2, 3)]))
    y.sum().backward()
    assert a.grad[:5].all() and not a.grad[5:].any()


@PLACES
@pytest.mark.parametrize("ends", [[3, 2], [2, 9], [-1, 4], [4], None], ids=str)
def test_bad_ends_of_groups_are_an_error(ends, place):
    a, b = torch.ones(4, 4, device=place), torch.ones(2, 4, 4, device=place)
    with pytest.raises(samebits.Error):
        grouped(a, b, ends, torch.float32).cpu()


def small_mixture(kind):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 16, "intermediate_size": 24, "vocab_size": 40, "num_hidden_layers": 1}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1}
    experts = {"num_local_experts": 5}
    if kind == "qwen2_moe":
        experts = {"num_experts": 5, "moe_intermediate_size": 8}
        experts["shared_expert_intermediate_size"] = 8
    options = {"num_experts_per_tok": 2, "initializer_range": 0.2, "eos_token_id": None}
    config = transformers.AutoConfig.for_model(kind, **sizes, **heads, **experts, **options)
    torch.manual_seed(60)
    return transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")


def trained_and_sampled(model, words):
    optimizer, losses = torch.optim.SGD(model.parameters(), 0.1), []
    for _ in range(2):
        optimizer.zero_grad()
        result = model(words, labels=words, output_router_logits=True)
        result.loss.backward()
        optimizer.step()
        losses += [result.loss, result.aux_loss]
    made = model.eval().generate(words[:1], max_new_tokens=3, do_sample=False)
    return [x.detach().cpu() for x in (made, *losses, *model.parameters())]


@pytest.mark.parametrize("kind", ["mixtral", "qwen2_moe"])
def test_a_mixture_of_experts_has_one_result_and_it_is_pytorchs(kind):
    model, words = small_mixture(kind), torch.randint(40, (2, 9))
    on_cpu, on_device = (
        trained_and_sampled(copy.deepcopy(model).to(place), words.to(place))
        for place in ("cpu", "cuda")
    )
    assert samebits.torch.digest(on_cpu) == samebits.torch.digest(on_device)
    with pytorchs_kernels():
        expected = trained_and_sampled(model, words)
    torch.testing.assert_close(on_cpu, expected, rtol=1e-4, atol=1e-5)
