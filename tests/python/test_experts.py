import gemmgen
import pytest
import torch
from gemmgen import Gate, _native
from torch.utils.flop_counter import FlopCounterMode

GPT_OSS = Gate("silu", True, 1.5, 1.702, 1)


def make(tokens=9, count=5, top_k=2, hidden=32, inner=24, dtype=torch.bfloat16):
    return {
        "x": torch.randn(tokens, hidden).to(dtype),
        "gate_up": (torch.randn(count, 2 * inner, hidden) / hidden**0.5).to(dtype),
        "down": (torch.randn(count, hidden, inner) / inner**0.5).to(dtype),
        "top_k_index": torch.randint(count, (tokens, top_k)),
        "top_k_weights": torch.rand(tokens, top_k),
    }


def with_biases(layer):
    return layer | {
        f"{name}_bias": torch.randn(layer[name].shape[:2]).to(layer["x"].dtype)
        for name in ("gate_up", "down")
    }


def swiglu(both):
    g, u = both.chunk(2, -1)
    return g * torch.sigmoid(g) * u


def gpt_oss(both):
    g, u = both[:, ::2].clamp(max=1.5), both[:, 1::2].clamp(-1.5, 1.5)
    return g * torch.sigmoid(1.702 * g) * (u + 1)


def geglu(both):
    g, u = both.chunk(2, -1)
    return torch.nn.functional.gelu(g, approximate="tanh") * u


def by_loop(layer, gate=swiglu):
    def project(name, expert, rows):
        bias = layer.get(f"{name}_bias")
        return rows @ layer[name][expert].double().T + (0 if bias is None else bias[expert])

    index, out = layer["top_k_index"], torch.zeros(layer["x"].shape, dtype=torch.float64)
    for expert in index[(index >= 0) & (index < len(layer["down"]))].unique().tolist():
        tokens, slots = torch.where(index == expert)
        rows = project(
            "down", expert, gate(project("gate_up", expert, layer["x"][tokens].double()))
        )
        out = out.index_add(0, tokens, rows * layer["top_k_weights"][tokens, slots, None])
    return out


def assert_near(got, wanted, share=2**-7):
    """Row by row, so that one wrong token shows."""
    scale = wanted.norm(dim=-1) + wanted.norm(dim=-1).mean()
    assert ((got - wanted).norm(dim=-1) <= share * scale).all()


@pytest.mark.parametrize(
    "sizes",
    [
        {},
        {"dtype": torch.float16},
        {"tokens": 1, "count": 40, "top_k": 10},
        {"tokens": 300, "count": 2, "hidden": 72, "inner": 136},
        {"tokens": 1500, "count": 3, "top_k": 7, "hidden": 8, "inner": 8},
        {"count": 1, "top_k": 1, "hidden": 13, "inner": 7},
        {"tokens": 100, "count": 1, "hidden": 16, "inner": 5120},  # Its rows are copied first.
        {"count": 1024, "hidden": 8, "inner": 8},
    ],
)
def test_the_layer_matches_a_loop_and_keeps_its_bits(sizes):
    layer = make(**sizes)
    out = gemmgen.experts(**layer)
    assert_near(out, by_loop(layer))
    if sizes.get("count") != 1024:  # The CPU model is slow at that.
        assert torch.equal(
            out, gemmgen.experts(**layer | {"top_k_index": layer["top_k_index"].int()})
        )


@pytest.mark.parametrize(
    ("gate", "formula"),
    [(Gate(), swiglu), (Gate("gelu_tanh"), geglu), (GPT_OSS, gpt_oss), (geglu, geglu)],
)
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("inner", [24, 13])
def test_gates_biases_and_layouts(gate, formula, transposed, inner):
    layer = with_biases(make(inner=inner))
    for name in ("gate_up", "down") * transposed:
        layer[name] = layer[name].mT.contiguous().mT
    assert_near(gemmgen.experts(**layer, gate=gate), by_loop(layer, formula))


def with_absent_experts():
    layer = with_biases(make(tokens=6, count=4, top_k=3))
    layer["top_k_index"] = torch.tensor(
        [[1, 1, 2], [4, -1, 2**32 + 1], [2, 9, 1], [2, 2, 2], [-(2**40), 1, 4], [1, 2, 4]]
    )
    for name in "gate_up", "down", "gate_up_bias":
        layer[name][[0, 3]] = float("nan")
    layer["x"][1] = float("nan")
    return layer


def test_an_expert_that_is_elsewhere_or_unpicked_adds_nothing():
    layer = with_absent_experts()
    layer["top_k_weights"][1] = layer["down_bias"][0] = float("nan")
    out = gemmgen.experts(**layer)
    assert out[1].eq(0).all()
    assert_near(out, by_loop(layer))


@pytest.mark.parametrize(
    ("make_layer", "gate", "formula"),
    [(make, Gate(), swiglu), (with_absent_experts, Gate(offset=1), None)],
)
def test_gradients_match_a_loops(make_layer, gate, formula):
    layer = make_layer()
    leaves = [each.requires_grad_() for each in layer.values() if each.is_floating_point()]
    out, grad = gemmgen.experts(**layer, gate=gate), torch.randn(layer["x"].shape).bfloat16()
    wanted = by_loop(layer, formula or gate)
    assert_near(out, wanted)
    right = torch.autograd.grad(wanted, leaves, grad.double())
    for ours, theirs in zip(torch.autograd.grad(out, leaves, grad), right, strict=True):
        assert_near(ours.double(), theirs.double(), 2**-6)


@pytest.mark.parametrize(("tokens", "hidden", "inner"), [(3, 200, 72), (200, 128, 128)])
def test_fp8_weights_with_block_scales(tokens, hidden, inner):
    layer, scales = make(tokens, 3, 2, hidden, inner), {}
    exact = dict(layer)
    for name in "gate_up", "down":
        count, n, k = layer[name].shape
        scale = scales[f"{name}_scale"] = 2.0 ** torch.randint(
            -6, -2, (count, -(-n // 128), -(-k // 128))
        )
        layer[name] = torch.randn(count, n, k).to(torch.float8_e4m3fn)
        spread = scale.repeat_interleave(128, 1).repeat_interleave(128, 2)
        exact[name] = layer[name].float() * spread[:, :n, :k]
    assert_near(gemmgen.experts(**layer, **scales), by_loop(exact), 2**-4)


def test_no_tokens_and_leading_dimensions():
    assert gemmgen.experts(**make(tokens=0)).shape == (0, 32)
    layer = make(tokens=6)
    folded = {
        name: each if each.dim() == 3 else each.unflatten(0, (2, 3)) for name, each in layer.items()
    }
    assert torch.equal(gemmgen.experts(**folded).flatten(0, 1), gemmgen.experts(**layer))


def test_batch_invariant_tokens_keep_their_bits():
    layer = make(tokens=200, count=2)
    few = {name: each if each.dim() == 3 else each[:3] for name, each in layer.items()}
    whole, part = (gemmgen.experts(**each, batch_invariant=True) for each in (layer, few))
    assert torch.equal(whole[:3], part)


def test_a_graph_follows_any_later_routing(gpu):
    layer = make(tokens=300, count=8, hidden=256, inner=128)
    gemmgen.experts(**layer)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        out = gemmgen.experts(**layer)
    for low, high in (7, 8), (0, 8), (-3, 12), (8, 9):
        layer["top_k_index"].random_(low, high)
        graph.replay()
        assert_near(out, by_loop(layer))


def test_it_compiles_and_is_counted():
    layer = make()
    compiled = torch.compile(gemmgen.experts, fullgraph=True, backend="aot_eager")
    with FlopCounterMode(display=False) as counter:
        out = gemmgen.experts(**layer)
    assert counter.get_total_flops() == 2 * 18 * 3 * 32 * 24
    assert torch.equal(compiled(**layer), out)
    x = layer["x"].requires_grad_()
    grads = [torch.autograd.grad(f(**layer).sum(), x)[0] for f in (compiled, gemmgen.experts)]
    assert_near(*grads)


def test_the_sort_is_stable():
    index = torch.randint(-1, 7, (700, 3))
    ends, tokens, rows = _native.sort(index, 6)
    experts = torch.where(index < 0, 6, index).flatten()
    slots = experts.argsort(stable=True)
    assert torch.equal(ends, experts.bincount().cumsum(0)[:6].int())
    assert torch.equal(tokens, (slots // 3).int())
    assert torch.equal(rows.flatten(), torch.where(experts < 6, slots.argsort(), -1).int())


@pytest.mark.parametrize(
    ("name", "change", "error", "message"),
    [
        ("x", lambda t: t.float(), TypeError, "x is torch.float32"),
        ("x", lambda t: t.tolist(), TypeError, "x must be a tensor"),
        ("down", lambda t: t.mT, ValueError, r"down is \[5, 24, 32\]; it must be \[E, 32, I\]"),
        ("gate_up", lambda t: t[:4], ValueError, r"gate_up is \[4, 48, 32\]; it must be \[5, 48"),
        ("gate_up", lambda t: t.half(), TypeError, "gate_up is torch.float16"),
        ("down", lambda t: t.to(torch.float8_e4m3fn), TypeError, "down_scale"),
        ("top_k_index", lambda t: t.float(), TypeError, "top_k_index is torch.float32"),
        ("top_k_index", lambda t: t[1:], ValueError, r"top_k_index is \[8, 2\]"),
        ("top_k_weights", lambda t: t[:, :1], ValueError, r"top_k_weights is \[9, 1\]"),
        ("down_bias", lambda t: t[0], ValueError, r"down_bias is \[32\]; it must be \[5, 32\]"),
    ],
)
def test_a_mistake_is_named(name, change, error, message):
    layer = with_biases(make())
    with pytest.raises(error, match=message):
        gemmgen.experts(**layer | {name: change(layer[name])})
