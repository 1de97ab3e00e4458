"""FP8 weights with a scale for each 128 x 128, and the rounding of their inputs."""

import gemmgen
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from transformers.integrations.finegrained_fp8 import FP8Linear

E4M3 = torch.float8_e4m3fn
N, K = 200, 272


def dequantized(codes, scales):
    return codes.float() * scales.repeat_interleave(128, -1)[..., : codes.shape[-1]]


def checkpoint():
    """Each block has another magnitude, so that a misplaced scale shows."""
    scales = 2.0 ** -torch.arange(4, 10).view(2, 3)
    codes = (torch.randn(N, K) * 4).to(E4M3)
    exact = dequantized(codes, scales.repeat_interleave(128, 0)[:N])
    return {"weight": codes, "weight_scale_inv": scales}, exact


def distance(ours, exact):
    return ((ours.float() - exact).norm() / exact.norm()).item()


@pytest.mark.parametrize("shape", [(K,), (2, 5, K), (0, K), (37, 16)])
def test_each_block_of_a_row_gets_its_own_scale(shape):
    x = (torch.randn(shape) * torch.logspace(-3, 3, shape[-1])).bfloat16()
    codes, scales = gemmgen.quantize_blocks(x)
    blocks = F.pad(x.float(), (0, -shape[-1] % 128)).unflatten(-1, (-1, 128))
    torch.testing.assert_close(scales, blocks.abs().amax(-1) / 448)
    steps = dequantized(torch.ones_like(x), scales) / 512
    assert ((dequantized(codes, scales) - x).abs() <= torch.maximum(x.abs() / 16, steps)).all()


@pytest.mark.parametrize("name", ["weight_scale_inv", "weight_scale"])
def test_a_packed_weight_multiplies_the_rounded_input(name):
    tensors, exact = checkpoint()
    packed = gemmgen.pack({"weight": tensors["weight"], name: tensors["weight_scale_inv"]})
    assert torch.equal(packed.dequantize(torch.float32), exact)
    x, bias = torch.randn(2, 3, K).bfloat16(), torch.randn(N).bfloat16()
    expected = F.linear(dequantized(*gemmgen.quantize_blocks(x)), exact, bias.float())
    assert distance(gemmgen.linear(x, packed, bias), expected) < 0.003
    assert distance(gemmgen.linear(x, packed, bias, epilogue="relu"), expected.relu()) < 0.003
    y = gemmgen.linear(x.requires_grad_(), packed, epilogue="relu")
    (of_x,) = torch.autograd.grad(y.sum(), x)
    assert distance(of_x, (y > 0).float() @ exact) < 0.005


def loaded(block_size):
    tensors, exact = checkpoint()
    layer = FP8Linear(K, N, block_size=block_size, has_bias=True)
    layer.weight.data, layer.weight_scale_inv.data = tensors.values()
    layer.bias.data = torch.randn(N).bfloat16()
    return nn.Sequential(layer), exact


def test_optimize_takes_over_the_layers_of_transformers():
    model, exact = loaded((128, 128))
    assert gemmgen.optimize(model).running == {"0": "in e4m3, blocks of 128 x 128"}
    x, fresh = torch.randn(9, K).bfloat16(), nn.Sequential(nn.Linear(K, N, dtype=torch.bfloat16))
    gemmgen.load_quantized(fresh, model.state_dict())
    with torch.no_grad():
        y = model(x)
        assert distance(y, F.linear(x.float(), exact, model[0].bias.float())) < 0.04
        assert torch.equal(fresh(x), y)
        assert torch.equal(torch.compile(model, fullgraph=True, backend="aot_eager")(x), y)
    gemmgen.restore(model)
    assert torch.equal(model[0].weight, exact.bfloat16())


def test_other_blocks_and_lengths_are_refused_by_name():
    assert (
        "blocks of [100, 100] are not served" in gemmgen.optimize(loaded((100, 100))[0]).left["0"]
    )
    tensors, _ = checkpoint()
    with pytest.raises(ValueError, match="a multiple of 16, not 264"):
        gemmgen.pack(tensors | {"weight": tensors["weight"][:, :264]})
    with pytest.raises(gemmgen.GemmgenError, match="columns is 24"):
        gemmgen.quantize_blocks(torch.ones(3, 24, dtype=torch.bfloat16))
