"""Specs that save a value or sum it, and the activations' slopes."""

import gemmgen
import pytest
import torch
import torch.nn.functional as F
from gemmgen import _forms

PLAIN = ("relu", "gelu_tanh", "gelu_erf", "silu", "sigmoid", "tanh")


@pytest.fixture(scope="module")
def kernel():
    steps = ["bias", "save", "relu", "column_sums", {"row_sums": "x * x * gain"}]
    return gemmgen.compile(
        {"dtype": {"a": "bf16", "out": "f32"}, "inputs": {"gain": "column"}, "epilogue": steps}
    )


@pytest.mark.parametrize("leading", [(70,), (2, 5), (), (0,)])
def test_each_step_gives_its_output_in_turn(kernel, integers, leading):
    a, w, bias, gain = integers(*leading, 24), integers(50, 24), integers(50), integers(50)
    before = F.linear(a.float(), w.float(), bias.float())
    after = before.relu()
    expected = after, before, after.reshape(-1, 50).sum(0), (after * after * gain).sum(-1)
    torch.testing.assert_close(kernel(a, w.T, bias=bias, gain=gain), expected, rtol=0, atol=0)


def test_the_outputs_are_the_same_compiled(kernel):
    a, w, bias = (torch.randn(size).bfloat16() for size in ((9, 24), (50, 24), 50))

    def call():
        return kernel(a, w.T, bias=bias, gain=bias)

    compiled = torch.compile(call, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(), call(), rtol=0, atol=0)


def test_mistakes_are_named(kernel, integers):
    a, w, bias = integers(4, 24), integers(50, 24), integers(50)
    with pytest.raises(ValueError, match=r"gain has the shape \(49,\), not 1 x 50"):
        kernel(a, w.T, bias=bias, gain=bias[1:])
    with pytest.raises(ValueError, match="needs a spec of its own"):
        gemmgen.linear(a, w, epilogue="save")
    with pytest.raises(NotImplementedError, match="no gradient for a spec with a second output"):
        kernel(a.requires_grad_(), w.T, bias=bias, gain=bias)
    with pytest.raises(gemmgen.SpecError, match="must come after 'swiglu'"):
        gemmgen.compile({"dtype": "bf16", "epilogue": ["row_sums", "swiglu"]})


def test_the_slopes_are_autograds():
    steps = [{"save": f"{name}_slope(z)"} for name in PLAIN]
    kernel = gemmgen.compile({"dtype": "f32", "inputs": {"z": "matrix"}, "epilogue": steps})
    z = torch.cat([torch.linspace(-12, 12, 2001), torch.tensor([-1e30, -90, 90, 1e30])])[None]
    _, *slopes = kernel(torch.ones(1, 1), torch.ones(z.shape[1], 1).T, z=z)
    for name, slope in zip(PLAIN, slopes, strict=True):
        exact = z.double().requires_grad_()
        _forms.FUNCTIONS[name](exact).sum().backward()
        torch.testing.assert_close(slope.double(), exact.grad, rtol=0, atol=4e-6)


def test_a_slope_has_a_gradient_of_its_own():
    kernel = gemmgen.compile({"dtype": "f32", "epilogue": [{"expr": "tanh_slope(x)"}]})
    a, w = torch.randn(5, 4, requires_grad=True), torch.randn(3, 4)
    ours, theirs = kernel(a, w.T), 1 - (a @ w.T).tanh() ** 2
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), a) for y in (ours, theirs)))


def test_two_layers_chain_in_fp8():
    fp8 = {"dtype": "e4m3", "scales": "block"}
    first = gemmgen.compile({**fp8, "epilogue": ["swiglu", "quantise"]})
    second = gemmgen.compile(fp8)
    x, gate_up, down = (
        torch.randn(size).to(torch.float8_e4m3fn) for size in ((3, 7, 160), (768, 160), (48, 384))
    )
    hidden, scales = first(x, gate_up.T)
    gate, up = F.linear(x.float(), gate_up.float()).chunk(2, -1)
    exact = F.silu(gate) * up
    largest = exact.unflatten(-1, (3, 128)).abs().amax(-1)
    torch.testing.assert_close(scales, largest / 448, rtol=4e-3, atol=0)
    restored = hidden.float() * scales.repeat_interleave(128, -1)
    assert (restored - exact).norm() < 2**-5 * exact.norm()
    expected = F.linear(restored, down.float())
    assert (second(hidden, down.T, a_scale=scales) - expected).norm() < 2**-8 * expected.norm()
