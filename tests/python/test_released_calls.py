"""Calls as the first release's users wrote them. Each must keep working as it stands."""

import gemmgen
import pytest
import torch


def assert_equal(result, expected):
    torch.testing.assert_close(result, expected.to(result.dtype), rtol=0, atol=0)


def test_matmul_with_every_keyword(integers):
    a, b, residual = integers(2, 3, 32), integers(32, 16), integers(2, 3, 16)
    rows, columns = integers(3), integers(16)
    result = gemmgen.matmul(
        a=a,
        b=b,
        epilogue=[
            {"scale_rows": rows},
            {"scale_columns": columns},
            {"residual": residual},
            {"leaky_relu": 0.5},
            ("clamp", -60, 60),
            {"scale": 2},
        ],
        out_dtype=torch.float32,
        alpha=0.5,
        a_scale=None,
        b_scale=None,
        out_scale=None,
        compute="exact",
        constant_weights=False,
        batch_invariant=True,
    )
    expected = 0.5 * a.float() @ b.float() * rows[:, None] * columns + residual
    assert_equal(result, 2 * torch.nn.functional.leaky_relu(expected, 0.5).clamp(-60, 60))


def test_linear_with_every_keyword(integers):
    x, weight = (integers(rows, 32, dtype=torch.float8_e4m3fn) for rows in (4, 16))
    bias, two = integers(16), torch.tensor(2.0)
    result = gemmgen.linear(
        input=x,
        weight=weight,
        bias=bias,
        epilogue="relu",
        out_dtype=torch.float32,
        input_scale=two,
        weight_scale=torch.full((16,), 0.25),
        out_scale=two,
        compute="fast_fp8",
        constant_weights=False,
        batch_invariant=False,
    )
    assert_equal(result, 2 * (0.5 * x.float() @ weight.float().T + bias).relu())


def test_the_operator_by_its_own_name(integers):
    a, b, bias = integers(1, 4, 32), integers(1, 32, 16), integers(1, 1, 16)
    bias_then_relu, per_column = [1, 2], [3]
    arguments = (bias_then_relu, [0.0] * 4, per_column, [False], torch.float32, 1.0, 0, "")
    result = torch.ops.gemmgen.gemm(a, b, [bias], None, None, None, *arguments)
    assert_equal(result, (a.float() @ b.float() + bias).relu())


def test_a_swapped_model_trains_and_keeps_its_state(integers):
    model = torch.nn.Sequential(torch.nn.Linear(32, 16, dtype=torch.bfloat16))
    model.load_state_dict({"0.weight": integers(16, 32), "0.bias": integers(16)})
    assert gemmgen.swap_linear(model, constant_weights=False, batch_invariant=True) == 1
    layer, x = model[0], integers(4, 32)
    assert isinstance(layer, gemmgen.Linear)
    assert layer.batch_invariant and not layer.constant_weights
    assert list(model.state_dict()) == ["0.weight", "0.bias"]
    model(x).sum().backward()
    assert_equal(layer.weight.grad, x.float().sum(0).expand(16, 32))


def test_a_compiled_spec(integers):
    spec = {
        "name": "gained",
        "dtype": {"a": "bf16", "out": "f32"},
        "shape": {"m": "1..16", "n": 16, "k": 32},
        "inputs": {"gain": "column"},
        "epilogue": ["bias", {"expr": "x * gain"}],
    }
    kernel = gemmgen.compile(spec, arch=None if torch.cuda.is_available() else "sm_90a")
    assert isinstance(kernel, gemmgen.Kernel) and kernel.names == ("gained",)
    x, weight, bias, gain = integers(4, 32), integers(16, 32), integers(16), integers(16)
    result = kernel(x, weight.T, bias=bias, gain=gain)
    assert_equal(result, (x.float() @ weight.float().T + bias) * gain)
    with pytest.raises(gemmgen.GemmgenError):
        kernel(integers(17, 32), weight.T, bias=bias, gain=gain)
    with pytest.raises(gemmgen.SpecError):
        gemmgen.compile({"dtype": "bf17"}, arch="sm_90a")
