import gemmgen
import pytest
import torch


def test_a_dict_with_an_expression():
    kernel = gemmgen.compile(
        {
            "dtype": torch.float32,
            "inputs": {"gain": "column", "cap": "scalar"},
            "epilogue": [
                "bias",
                {"clamp": [-float("inf"), 2]},
                "leaky_relu",
                {"expr": "cap * tanh(x * gain)"},
                "bias",
            ],
        }
    )
    a, w, bias, gain, cap = (
        torch.randn(5, 8),
        torch.randn(6, 8),
        torch.randn(6),
        torch.randn(6),
        torch.tensor(3.0),
    )
    expected = (
        cap * (torch.nn.functional.leaky_relu((a @ w.T + bias).clamp(max=2), 0.1) * gain).tanh()
        + gain
    )

    def call():
        return kernel(a, w.T, bias=bias, leaky_relu=0.1, gain=gain, cap=cap, bias_2=gain)

    torch.testing.assert_close(call(), expected)
    assert torch.equal(torch.compile(call, fullgraph=True, backend="aot_eager")(), call())
    with pytest.raises(
        TypeError, match=r"takes the arguments \['bias', 'leaky_relu', 'bias_2', 'gain', 'cap'\]"
    ):
        kernel(a, w.T, bias=bias)


def test_a_file_with_variants(tmp_path, integers):
    path = tmp_path / "my layer.yaml"
    path.write_text("dtype: f16\nshape: {m: 1..4, n: 32, k: 64}\nvariants: {dtype: [f16, bf16]}\n")
    kernel = gemmgen.compile(path)
    assert kernel.names == ("my_layer_f16", "my_layer_bf16")
    assert gemmgen.compile(str(path)) is kernel
    a, w = integers(3, 64), integers(32, 64)
    assert torch.equal(kernel(a, w.T), a @ w.T)
    with pytest.raises(gemmgen.GemmgenError, match="needs m from 1 to 4, not 5"):
        kernel(integers(5, 64), w.T)


def test_mistakes_are_pointed_at():
    with pytest.raises(
        gemmgen.SpecError, match=r"spec:3:3: error: unknown key 'stagse'; did you mean 'stages'"
    ):
        gemmgen.compile({"dtype": "bf16", "stagse": 3})
    with pytest.raises(gemmgen.SpecError, match="runs only on sm_90a"):
        gemmgen.compile({"dtype": "bf16", "family": "wgmma"}, arch="sm_80")
    with pytest.raises(FileNotFoundError):
        gemmgen.compile("missing.yaml")


def test_variants_with_different_expressions_are_refused():
    variants = [{"name": f"by_{n}", "epilogue": [{"expr": f"x * {n}"}]} for n in (2, 3)]
    with pytest.raises(gemmgen.SpecError, match="must have the same epilogue"):
        gemmgen.compile({"dtype": "f32", "family": "simt", "tile": "16x64x8", "variants": variants})
