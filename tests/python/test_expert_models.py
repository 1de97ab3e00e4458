import copy

import gemmgen
import pytest
import torch
import transformers
from gemmgen import _expert_modules

SMALL = {
    "hidden_size": 64,
    "intermediate_size": 48,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": 32,
    "vocab_size": 64,
    "num_experts_per_tok": 4,
    "initializer_range": 0.2,
}
KINDS = {
    "qwen3_moe": {"num_experts": 4, "moe_intermediate_size": 40},
    "mixtral": {"num_local_experts": 4},
    "gpt_oss": {"num_local_experts": 4},
}


def build(kind, **settings):
    config = transformers.AutoConfig.for_model(kind, **SMALL, **KINDS[kind])
    return transformers.AutoModel.from_config(config, **settings).eval().bfloat16()


def experts_of(model):
    return model.layers[0].mlp.experts


def distance(got, exact):
    return float((got.float() - exact).norm() / exact.norm())


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_is_as_close_to_fp32_as_stock(kind):
    stock, tokens = build(kind), torch.randint(64, (2, 9))
    ours, exact = copy.deepcopy(stock), copy.deepcopy(stock).float()
    exact.set_experts_implementation("eager")
    assert gemmgen.optimize(ours).running["layers.0.mlp.experts"] == "as one layer of experts"
    with torch.no_grad():
        errors = [distance(each(tokens)[0], exact(tokens)[0]) for each in (ours, stock)]
    assert errors[0] < 1.25 * errors[1]
    grad = torch.randn(2, 9, 64)
    for each in ours, stock, exact:
        (each(tokens)[0] * grad).sum().backward()
    for name, parameter in experts_of(exact).named_parameters():
        grads = [experts_of(each).get_parameter(name).grad for each in (ours, stock)]
        assert distance(grads[0], parameter.grad) < 1.5 * distance(grads[1], parameter.grad)


def test_the_experts_take_two_grouped_launches_with_a_gate_of_their_own(launches):
    model = build("mixtral")
    experts_of(model)._apply_gate = lambda both: both[:, :48] * both[:, 48:].relu()
    tokens = torch.randint(64, (1, 5))
    with torch.no_grad():
        before = model(tokens)[0]
        assert "its own gate" in gemmgen.optimize(model).running["layers.0.mlp.experts"]
        assert distance(model(tokens)[0], before.float()) < 0.03
    assert [(each.m, each.n) for each in launches if each.batch == 4] == [(20, 96), (20, 64)]


def test_gpt_osss_gate_is_found():
    gate = _expert_modules.gate_of(experts_of(build("gpt_oss")))
    assert gate == gemmgen.Gate("silu", True, 7.0, 1.702, 1.0)


def test_fp32_is_left_to_transformers_and_restore_undoes_the_switch():
    model, tokens = build("mixtral").float(), torch.randint(64, (1, 5))
    way, keys = model.config._experts_implementation, list(model.state_dict())
    before = model(tokens)[0]
    assert gemmgen.optimize(model).left["layers.0.mlp.experts"] == "its weights are torch.float32"
    assert model.config._experts_implementation == "gemmgen"
    assert "gemmgen" not in model.config.to_json_string() and list(model.state_dict()) == keys
    torch.testing.assert_close(model(tokens)[0], before, rtol=1e-3, atol=1e-3)
    gemmgen.restore(model)
    assert model.config._experts_implementation == way


def test_a_model_can_be_loaded_onto_gemmgen():
    gemmgen.register_experts()
    model = build("qwen3_moe", experts_implementation="gemmgen")
    with torch.no_grad():
        assert model(torch.randint(64, (1, 5)))[0].isfinite().all()
    assert experts_of(model)._gemmgen_gate == gemmgen.Gate()
