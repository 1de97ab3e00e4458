"""transformers' models, optimized. On a GPU the benchmark's have their real widths."""

import gemmgen
import pytest
import torch
from benchmarks import models

SMALL = {"hidden_size": 64, "intermediate_size": 128, "num_attention_heads": 4, "vocab_size": 99}
GROUPED = {"num_key_value_heads": 2, "pad_token_id": 0}

# The launches for one block and several tokens, and those outside the blocks.
FAMILIES = {
    "llama": (GROUPED, 4, 0),
    "qwen2": (GROUPED, 4, 0),
    "gemma": ({**GROUPED, "head_dim": 16}, 4, 0),
    "phi3": (GROUPED, 4, 0),
    "gpt2": ({}, 4, 0),
    "opt": ({"ffn_dim": 128, "word_embed_proj_dim": 64}, 4, 0),
    "bert": ({}, 4, 1),
    "vit": ({"image_size": 32}, 4, 1),
}


def small(family):
    model = models.build({"model_type": family, **SMALL, **FAMILIES[family][0]}, 1)
    given = torch.randn(2, 3, 32, 32).bfloat16() if family == "vit" else torch.randint(99, (2, 7))
    return model, given


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_each_family_is_fused_and_as_close_to_fp32_as_before(launches, family):
    model, given = small(family)
    contenders, in_fp32 = models.make_contenders(model)
    errors = models.errors_of(contenders, in_fp32, given)
    assert errors["ours"] <= 1.05 * errors["stock"]
    assert len(launches) == sum(FAMILIES[family][1:])
    report = gemmgen.optimize(contenders["ours"])
    assert not report.left and any("fused with" in how for how in report.running.values())


@pytest.mark.parametrize("name", models.CONFIGS)
@torch.no_grad()
def test_real_widths_are_as_close_to_fp32_as_before(gpu, name):
    contenders, in_fp32 = models.make_contenders(models.build(models.CONFIGS[name], 2))
    for _, given in models.inputs_for(in_fp32):
        errors = models.errors_of(contenders, in_fp32, given)
        assert errors["ours"] <= 1.1 * errors["stock"]


@pytest.mark.parametrize("family", ["llama", "gpt2"])
def test_save_pretrained_gives_the_stock_model(tmp_path, family):
    contenders, _ = models.make_contenders(small(family)[0])
    for name, model in contenders.items():
        model.save_pretrained(tmp_path / name)
    for file in "config.json", "model.safetensors":
        assert (tmp_path / "ours" / file).read_bytes() == (tmp_path / "stock" / file).read_bytes()
