import copy

import gemmgen
import pytest
import torch
from torch import nn


def test_swapping_keeps_parameters_ties_and_subclasses():
    class Own(nn.Linear):
        pass

    model = nn.Sequential(nn.Linear(8, 8), nn.Sequential(nn.Linear(8, 8, bias=False)), Own(8, 4))
    model[1][0].weight = model[0].weight
    x, keys = torch.randn(3, 8), list(model.state_dict())
    before = model(x)
    expected = torch.autograd.grad(before.sum(), model.parameters())
    assert gemmgen.swap_linear(model) == 2
    assert [type(model[0]), type(model[2])] == [gemmgen.Linear, Own]
    assert list(model.state_dict()) == keys and model[1][0].weight is model[0].weight
    assert not model[0].constant_weights
    torch.testing.assert_close(model(x), before)
    torch.testing.assert_close(torch.autograd.grad(model(x).sum(), model.parameters()), expected)


def test_a_swapped_layer_obeys_autocast(device):
    layer = gemmgen.Linear(8, 8)
    with torch.autocast(device, dtype=torch.bfloat16):
        assert layer(torch.randn(2, 8)).dtype == torch.bfloat16


@torch.no_grad()
def test_a_swapped_llama_is_as_close_to_fp32_as_before(device):
    """On a GPU with Llama-3 8B's layer sizes; on the CPU model with a 32nd of them."""
    transformers = pytest.importorskip("transformers")
    part = 1 if device == "cuda" else 32
    config = transformers.LlamaConfig(
        hidden_size=4096 // part,
        intermediate_size=14336 // part,
        num_attention_heads=32,
        num_key_value_heads=8,
        num_hidden_layers=2,
        vocab_size=128256 // part**2,
    )
    plain = transformers.LlamaForCausalLM(config).bfloat16().eval()
    swapped, tokens = copy.deepcopy(plain), torch.randint(config.vocab_size, (2, 8))
    assert gemmgen.swap_linear(swapped, constant_weights=True) == 2 * 7 + 1
    exact = copy.deepcopy(plain).float()(tokens).logits
    errors = [(model(tokens).logits - exact).norm() for model in (plain, swapped)]
    assert errors[1] <= 1.05 * errors[0]
