"""optimize puts gemmgen.mlp in the place of two-layer blocks that learn."""

import contextlib
import copy

import gemmgen
import pytest
import torch
import transformers
from gemmgen import _blocks, _mlp_kernels
from torch import nn
from transformers.models.gpt2.modeling_gpt2 import GPT2MLP
from transformers.models.llama.modeling_llama import LlamaMLP
from transformers.models.phi3.modeling_phi3 import Phi3MLP

WIDTH, INNER, TOKENS = 32, 48, 24
SIZES = {"hidden_size": WIDTH, "intermediate_size": INNER, "num_attention_heads": 2}
MAKERS = {
    "gpt2": lambda: GPT2MLP(INNER, transformers.GPT2Config(n_embd=WIDTH, resid_pdrop=0.0)),
    "llama": lambda: LlamaMLP(transformers.LlamaConfig(**SIZES)),
    "phi3": lambda: Phi3MLP(transformers.Phi3Config(**SIZES)),
    "sequence": lambda: nn.Sequential(nn.Linear(WIDTH, INNER), nn.GELU(), nn.Linear(INNER, WIDTH)),
}


@pytest.fixture
def fused_backwards(monkeypatch):
    seen, original = [], _mlp_kernels.differentiate
    monkeypatch.setattr(_blocks, "LEAST_TOKENS", TOKENS)
    monkeypatch.setattr(_mlp_kernels, "differentiate", lambda *a: seen.append(1) or original(*a))
    return seen


def pair(name, dtype=torch.bfloat16, **options):
    plain = MAKERS[name]().to(dtype)
    ours = copy.deepcopy(plain)
    gemmgen.optimize(ours, **options)
    return plain, ours


def gradients(model, x, context=contextlib.nullcontext):
    x = x.detach().requires_grad_()
    with context():
        y = model(x)
    y.float().square().sum().backward()
    return [y, x.grad, *(each.grad for each in model.parameters())]


@pytest.mark.parametrize("under_autocast", [False, True])
@pytest.mark.parametrize("name", MAKERS)
def test_a_block_learns_as_well_as_before(name, under_autocast, fused_backwards, device):
    dtype = torch.float32 if under_autocast else torch.bfloat16
    plain, ours = pair(name, dtype)
    x = torch.randn(2, TOKENS // 2, WIDTH, dtype=dtype)
    true = gradients(copy.deepcopy(plain).double(), x.double())

    def context():
        return torch.autocast(device, torch.bfloat16, enabled=under_autocast)

    both = (gradients(model, x, context) for model in (ours, plain))
    for mine, theirs, wanted in zip(*both, true, strict=True):
        assert mine.dtype == theirs.dtype
        assert (mine - wanted).norm() <= 1.5 * (theirs - wanted).norm()
    assert len(fused_backwards) == 1


def test_what_would_notice_keeps_its_calls(fused_backwards):
    x, outputs = torch.randn(TOKENS, WIDTH, dtype=torch.bfloat16), []
    _, hooked = pair("llama")
    hooked.down_proj.register_forward_hook(lambda *given: outputs.append(given[2]))
    gradients(hooked, x)
    gradients(pair("llama", batch_invariant=True)[1], x)
    gradients(pair("llama")[1], x[1:])
    _, moved = pair("llama")
    moved.up_proj.weight.data = moved.up_proj.weight.data.clone()
    gradients(moved, x)
    assert len(outputs) == 1 and not fused_backwards


def test_weights_that_adjoin_by_chance_are_fused_too(fused_backwards):
    model = MAKERS["llama"]().bfloat16()
    size = model.up_proj.weight.nbytes
    segment = torch.empty(2 * size, dtype=torch.uint8).untyped_storage()
    for start, weight in (0, model.gate_proj.weight), (size, model.up_proj.weight):
        moved = weight.new_empty(0).set_(segment[start : start + size], 0, weight.shape)
        weight.data = moved.copy_(weight.detach())
    gemmgen.optimize(model)
    gradients(model, torch.randn(TOKENS, WIDTH, dtype=torch.bfloat16))
    assert fused_backwards


def test_a_weight_that_changes_before_the_backward_is_noticed(fused_backwards):
    _, ours = pair("llama")
    y = ours(torch.randn(TOKENS, WIDTH, dtype=torch.bfloat16, requires_grad=True))
    with torch.no_grad():
        ours.up_proj.weight.mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()
    assert fused_backwards


@pytest.mark.parametrize("name", MAKERS)
def test_the_output_may_be_changed_in_place(name, fused_backwards):
    x = torch.randn(2, TOKENS, WIDTH, dtype=torch.bfloat16)
    models = pair(name)
    for model in models:
        model(x).add_(x).square().sum().backward()
    theirs, ours = ([each.grad for each in model.parameters()] for model in models)
    torch.testing.assert_close(ours, theirs, rtol=0.05, atol=0.3)
    assert fused_backwards
