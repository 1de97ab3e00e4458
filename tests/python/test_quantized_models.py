import copy
import weakref

import gemmgen
import pytest
import torch
import transformers
from checkpoints import calibrate, stored
from safetensors.torch import load_file, save_file
from test_expert_models import KINDS, build, distance, experts_of
from torch import nn
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

DOWN = "model.layers.0.mlp.down_proj"
CONFIGS = {
    "llama": {"hidden_size": 128, "intermediate_size": 128, "num_hidden_layers": 1},
    "gpt2": {"n_embd": 64, "n_layer": 1},
}


def language_model(kind="llama"):
    config = transformers.AutoConfig.for_model(
        kind, **CONFIGS[kind], num_attention_heads=2, vocab_size=64, initializer_range=0.1
    )
    return transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()


@torch.no_grad()
def run(model):
    return model(torch.arange(10).view(2, 5))[0].float()


def restored(model):
    model = copy.deepcopy(model)
    gemmgen.restore(model)
    return model


@pytest.mark.parametrize(
    ("format", "options", "error"),
    [
        ("int4", {}, 0.4),
        ("int4", {"group_size": 32, "zero_points": True}, 0.3),
        ("mxfp4", {}, 0.4),
        ("e4m3", {}, 0.1),
        ("i8", {}, 0.04),
        ("i8", {"int8_inputs": True}, 0.05),
    ],
)
def test_a_model_is_rounded_and_its_weights_are_freed(format, options, error):
    model = language_model()
    before, old = run(model), weakref.ref(model.get_submodule(DOWN).weight)
    report = gemmgen.quantize(model, format, **options)
    assert old() is None
    assert report.left == {"lm_head": "skip names it"}
    assert len(report.running) == 7 and report.running[DOWN].startswith(f"in {format}")
    assert distance(run(model), before) < error
    assert distance(run(model), run(restored(model))) < 0.04


def test_each_quantised_layer_is_one_launch(launches):
    model = language_model()
    gemmgen.quantize(model)
    run(model)
    assert [(each.m, each.n, each.k) for each in launches] == [(10, 128, 128)] * 7


def test_transposed_layers_are_rounded_and_tied_ones_left():
    model = language_model("gpt2")
    shapes = {key: each.shape for key, each in model.state_dict().items()}
    report = gemmgen.quantize(model, skip=[])
    assert "tied" in report.left["lm_head"] and len(report.running) == 4
    assert {key: each.shape for key, each in restored(model).state_dict().items()} == shapes
    assert distance(run(model), run(restored(model))) < 0.02


@pytest.mark.parametrize("format", ["int4", "mxfp4", "e4m3", "i8"])
def test_what_is_saved_loads_with_the_same_bits(format, tmp_path, device):
    model, other, path = language_model(), language_model(), tmp_path / "model.safetensors"
    gemmgen.quantize(model, format)
    save_file(model.state_dict(), path)
    gemmgen.load_quantized(other, load_file(path, device))
    assert torch.equal(run(other), run(model))
    other = language_model()
    gemmgen.quantize(other, format)
    other.load_state_dict(load_file(path, device))
    assert torch.equal(run(other), run(model))
    torch.save(model, tmp_path / "whole.pt")
    assert torch.equal(run(torch.load(tmp_path / "whole.pt", weights_only=False)), run(model))


def test_a_later_packing_is_refused_and_the_model_stays():
    model, other = language_model(), language_model()
    gemmgen.quantize(model)
    tensors, before = model.state_dict(), run(other)
    tensors[f"{DOWN}.weight_packing"][0] = 2
    with pytest.raises(ValueError, match=f"{DOWN}: its packing has version 2"):
        gemmgen.load_quantized(other, tensors)
    assert torch.equal(run(other), before)
    with pytest.raises(RuntimeError, match="this layer's version"):
        model.load_state_dict(tensors)


@pytest.mark.parametrize("format", ["gptq", "awq"])
def test_a_checkpoint_fills_a_model_that_has_no_weights_yet(format):
    tensors, weight = stored(format)
    model = nn.ModuleDict({"up": nn.Linear(128, 64, bias=False, device="meta")})
    gemmgen.load_quantized(model, {f"up.{key}": each for key, each in tensors.items()})
    assert torch.equal(model.up(torch.eye(128, dtype=torch.float16)), weight.T)


def test_act_order_is_refused_with_its_layer():
    tensors, _ = stored("gptq")
    tensors["g_idx"] = tensors["g_idx"].roll(1)
    model = nn.ModuleDict({"up": nn.Linear(128, 64, bias=False)})
    with pytest.raises(ValueError, match="up: act-order"):
        gemmgen.load_quantized(model, {f"up.{key}": each for key, each in tensors.items()})


def save_compressed(preset, folder):
    compressors = pytest.importorskip("compressed_tensors.compressors")
    model = language_model()
    calibrate(model, preset)
    compressor = compressors.ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    model.save_pretrained(folder)
    compressor.update_config(folder)


@pytest.mark.parametrize("preset", ["W4A16", "W4A16_ASYM", "MXFP4A16", "W8A8", "FP8_DYNAMIC"])
def test_optimize_takes_a_model_loaded_from_a_checkpoint(preset, tmp_path, device):
    save_compressed(preset, tmp_path)
    stock, ours = (
        transformers.AutoModelForCausalLM.from_pretrained(tmp_path).to(device) for _ in range(2)
    )
    report = gemmgen.optimize(ours)
    assert not report.left and report.running[DOWN].startswith("in ")
    assert ("INT8 inputs" in report.running[DOWN]) == (preset == "W8A8")
    assert distance(run(ours), run(stock)) < (0.12 if "A16" not in preset else 0.02)
    assert torch.equal(ours.get_submodule(DOWN).weight, stock.get_submodule(DOWN).weight)
    direct = language_model()
    gemmgen.load_quantized(direct, load_file(tmp_path / "model.safetensors", device))
    assert torch.equal(direct.get_submodule(DOWN).weight, stock.get_submodule(DOWN).weight)


def test_optimize_leaves_a_layer_that_it_cannot_read_and_says_why(tmp_path, device):
    save_compressed("W8A16", tmp_path)
    model = transformers.AutoModelForCausalLM.from_pretrained(tmp_path).to(device)
    model.get_submodule(DOWN).weight_scale.data = torch.ones(128, 2, dtype=torch.bfloat16)
    assert "in groups or blocks are not served" in gemmgen.optimize(model).left[DOWN]


@pytest.mark.parametrize("kind", KINDS)
def test_experts_are_rounded_saved_and_restored(kind):
    model, other = build(kind), build(kind)
    assert gemmgen.quantize(model, "mxfp4").running["layers.0.mlp.experts"] == "in mxfp4"
    assert distance(run(model), run(restored(model))) < 0.03
    gemmgen.load_quantized(other, model.state_dict())
    assert torch.equal(run(other), run(model))


def test_a_gpt_oss_checkpoint_is_loaded():
    config = build("gpt_oss").config
    config.intermediate_size = 32
    stock, ours = (transformers.AutoModel.from_config(config).eval().bfloat16() for _ in range(2))
    tensors = stock.state_dict()
    for name in "gate_up_proj", "down_proj":
        key = f"layers.0.mlp.experts.{name}"
        count, k, n = tensors.pop(key).shape
        blocks = torch.randint(256, (count, n, k // 32, 16), dtype=torch.uint8)
        scales = torch.randint(120, 124, blocks.shape[:-1], dtype=torch.uint8)
        tensors |= {f"{key}_blocks": blocks, f"{key}_scales": scales}
        getattr(experts_of(stock), name).data.copy_(convert_moe_packed_tensors(blocks, scales))
    gemmgen.load_quantized(ours, tensors)
    assert distance(run(ours), run(stock)) < 0.03


def test_gradients_pass_through_frozen_layers():
    model = language_model()
    gemmgen.quantize(model)
    grads = []
    for each in model, restored(model):
        tokens = torch.arange(10).view(2, 5)
        each(tokens, labels=tokens).loss.backward()
        grads.append(each.model.embed_tokens.weight.grad.float())
    assert distance(*grads) < 0.03


def test_a_quantised_weight_cannot_be_written():
    layer = nn.Linear(64, 16, dtype=torch.bfloat16)
    gemmgen.quantize(layer)
    with pytest.raises(RuntimeError, match="cannot be written"):
        layer.weight.data += 1


@pytest.mark.parametrize("format", ["int4", "e4m3", "i8"])
def test_a_layer_follows_casts_and_compiles(format):
    layer, x = nn.Linear(64, 16, dtype=torch.bfloat16), torch.randn(3, 64)
    gemmgen.quantize(layer, format, int8_inputs=format == "i8")
    wanted = restored(layer).float()(x).detach()
    with torch.no_grad():
        for dtype in torch.float16, torch.float32, torch.bfloat16:
            assert distance(layer.to(dtype)(x.to(dtype)), wanted) < 0.02
        compiled = torch.compile(layer, fullgraph=True, backend="aot_eager")
        assert torch.equal(compiled(x.bfloat16()), layer(x.bfloat16()))
