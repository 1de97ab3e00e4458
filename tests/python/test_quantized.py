import gemmgen
import pytest
import torch
import torch.nn.functional as F
from checkpoints import compressed, stored
from test_experts import GPT_OSS, assert_near, by_loop, gpt_oss, make, swiglu, with_biases
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

FORMATS = ["int4", "mxfp4", "e4m3", "i8"]


def normal(*shape, dtype=torch.bfloat16):
    return torch.randn(shape).to(dtype)


def assert_identity_gives(weight, packed):
    eye = torch.eye(weight.shape[1], dtype=weight.dtype)
    assert torch.equal(packed.dequantize(weight.dtype), weight)
    for rows in slice(None), slice(-1, None), slice(25, 38):
        assert torch.equal(gemmgen.linear(eye[rows], packed), weight.T[rows])


@pytest.mark.parametrize(
    ("preset", "options"),
    [
        ("W4A16", {}),
        ("W4A16", {"dtype": torch.float16, "group_size": 64}),
        ("W4A16", {"k": 72, "n": 13, "group_size": None, "strategy": "channel"}),
        ("W4A16_ASYM", {"n": 21}),
        ("W4A16_ASYM", {"k": 96, "group_size": 32}),
        ("W8A16", {"k": 80, "group_size": None, "strategy": "channel"}),
        ("MXFP4A16", {"k": 96}),
        ("W8A8", {"k": 80}),
        ("FP8_DYNAMIC", {"k": 80}),
    ],
)
def test_compressed_tensors_weights_come_back_bit_for_bit(preset, options):
    tensors, weight = compressed(preset, **options)
    assert_identity_gives(weight, gemmgen.pack(tensors))


@pytest.mark.parametrize("layer", [*FORMATS, "int4_zero_points"])
def test_weights_saved_in_the_first_packing_keep_their_values(layer):
    # Users have files like this one, so it must never be written again.
    tensors, weight = stored(layer, "packed_v1")
    assert_identity_gives(weight, gemmgen.pack(tensors))


@pytest.mark.parametrize("format", ["gptq", "awq"])
def test_gptq_and_awq_weights_come_back_bit_for_bit(format):
    tensors, weight = stored(format)
    assert_identity_gives(weight, gemmgen.pack(tensors))
    assert torch.equal(gemmgen.pack(tensors, format).dequantize(), weight)


def test_gptq_zero_points_wrap_with_a_warning_and_the_second_format_has_no_offset():
    tensors, _ = stored("gptq")
    tensors["qzeros"].fill_(-1)
    with pytest.warns(UserWarning, match="stored as 15"):
        assert (gemmgen.pack(tensors).zero_points == 0).all()
    assert (gemmgen.pack(tensors, "gptq_v2").zero_points == 15).all()


def test_gpt_oss_weights_come_back_bit_for_bit():
    blocks = torch.randint(256, (2, 24, 3, 16), dtype=torch.uint8)
    scales = torch.randint(3, 250, (2, 24, 3), dtype=torch.uint8)
    weights = convert_moe_packed_tensors(blocks, scales).mT.to(blocks.device)
    assert torch.equal(gemmgen.pack({"blocks": blocks, "scales": scales}).dequantize(), weights)
    assert_identity_gives(weights[1], gemmgen.pack({"blocks": blocks[1], "scales": scales[1]}))


@pytest.mark.parametrize(
    ("preset", "options", "cause"),
    [
        ("NVFP4A16", {}, "NVFP4 is not served"),
        ("W8A16", {}, "8-bit weights in groups or blocks are not served"),
        ("W4A16", {"num_bits": 2}, "2-bit weights are not served"),
        ("W4A16", {"group_size": 16}, "groups of 16 are not served"),
    ],
)
def test_other_formats_are_refused_by_name(preset, options, cause):
    tensors, _ = compressed(preset, **options)
    with pytest.raises(ValueError, match=cause):
        gemmgen.pack(tensors)


@pytest.mark.parametrize(
    ("key", "change", "cause"),
    [
        ("g_idx", lambda each: each.roll(1), "act-order is not served"),
        ("qzeros", lambda each: each[:-1], r"qzeros is \[3, 8\]; it must be \[4, any\]"),
        ("qweight", lambda each: each.float(), "qweight is torch.float32"),
        ("qweight", lambda each: each[:4], "4 scales do not fit a row of 32"),
    ],
)
def test_tensors_that_do_not_fit_each_other_are_refused(key, change, cause):
    tensors, _ = stored("gptq")
    with pytest.raises(ValueError, match=cause):
        gemmgen.pack(tensors | {key: change(tensors[key])})


@pytest.mark.parametrize(
    ("format", "options", "share", "error"),
    [
        ("int4", {}, 0.26, 0.12),
        ("int4", {"group_size": 32, "zero_points": True}, 0.3, 0.09),
        ("mxfp4", {}, 0.27, 0.12),
        ("e4m3", {}, 0.51, 0.03),
        ("i8", {}, 0.51, 0.01),
    ],
)
def test_rounding_is_near_and_small(format, options, share, error):
    weight = normal(48, 512)
    packed = gemmgen.pack(weight, format, **options)
    assert packed.nbytes < share * weight.nbytes
    assert (packed.dequantize() - weight).float().norm() < error * weight.float().norm()
    assert not gemmgen.pack(weight * 0, format, **options).dequantize().any()


def test_a_large_weight_is_rounded_in_parts_to_the_same_values(monkeypatch):
    for weight in normal(75, 200), normal(3, 20, 200):
        whole = gemmgen.pack(weight, zero_points=True).dequantize()
        with monkeypatch.context() as patch:
            patch.setattr(gemmgen._rounding, "_AT_ONCE", 1000)
            assert torch.equal(gemmgen.pack(weight, zero_points=True).dequantize(), whole)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("shape", [(3, 1, 200), (200,), (70, 200), (0, 200), (5, 13)])
def test_a_layer_takes_any_input(format, shape):
    x, bias, packed = normal(*shape), normal(27), gemmgen.pack(normal(27, shape[-1]), format)
    weight = packed.dequantize(torch.float32).double()
    assert_near(gemmgen.linear(x, packed, bias), F.linear(x.double(), weight, bias.double()))


@pytest.mark.parametrize("format", FORMATS)
def test_steps_gates_and_another_output_type(format):
    x, bias, packed = normal(9, 160), normal(64), gemmgen.pack(normal(64, 160) / 8, format)
    sums = F.linear(x.double(), packed.dequantize(torch.float32).double(), bias.double())
    assert_near(gemmgen.linear(x, packed, bias, epilogue=["swiglu"]), swiglu(sums))
    assert_near(gemmgen.linear(x, packed, bias, epilogue=lambda y: y.relu() * 2), sums.relu() * 2)
    assert_near(gemmgen.linear(x, packed, bias, out_dtype=torch.float32), sums, 2**-16)


def test_the_input_and_the_bias_have_gradients():
    x, bias = normal(2, 3, 64).requires_grad_(), normal(24).requires_grad_()
    packed, grad = gemmgen.pack(normal(24, 64)), normal(2, 3, 24)
    got = torch.autograd.grad(gemmgen.linear(x, packed, bias), (x, bias), grad)
    wanted = torch.autograd.grad(F.linear(x, packed.dequantize(), bias), (x, bias), grad)
    torch.testing.assert_close(got, wanted)


def test_steps_on_quantised_weights_have_gradients():
    tensors = [normal(*shape).requires_grad_() for shape in [(2, 3, 64), (24,), (3, 12)]]
    (x, bias, residual), packed, grad = tensors, gemmgen.pack(normal(24, 64) / 8), normal(2, 3, 12)
    ours = gemmgen.linear(x, packed, bias, epilogue=["swiglu", {"residual": residual}])
    exact = [each.detach().double().requires_grad_() for each in tensors]
    wanted = swiglu(F.linear(exact[0], packed.dequantize().double(), exact[1])) + exact[2]
    assert_near(ours, wanted)
    for got, true in zip(
        torch.autograd.grad(ours, tensors, grad),
        torch.autograd.grad(wanted, exact, grad.double()),
        strict=True,
    ):
        assert_near(got, true)


def test_bad_calls_name_their_cause():
    weight = normal(24, 40)
    packed = gemmgen.pack(weight)
    with pytest.raises(ValueError, match="cannot be multiplied"):
        gemmgen.linear(normal(1, 48), packed)
    with pytest.raises(TypeError, match=r"but the weight is for torch\.bfloat16"):
        gemmgen.linear(weight.half(), packed)
    with pytest.raises(TypeError, match="has its own scales"):
        gemmgen.linear(weight, packed, weight_scale=torch.ones(1))
    with pytest.raises(ValueError, match="mxfp4 needs bfloat16"):
        gemmgen.pack(weight.half(), "mxfp4")
    with pytest.raises(ValueError, match="NaN or Inf"):
        gemmgen.pack(weight / 0)
    with pytest.raises(ValueError, match="it takes int4, mxfp4, e4m3, i8"):
        gemmgen.pack(weight, "nf4")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(("gate", "formula"), [(gemmgen.Gate(), swiglu), (GPT_OSS, gpt_oss)])
@pytest.mark.parametrize("tokens", [1, 70])
def test_experts_take_packed_weights(format, gate, formula, tokens):
    layer = with_biases(make(tokens, count=3, hidden=96, inner=48))
    packed = {name: gemmgen.pack(layer[name], format) for name in ("gate_up", "down")}
    dense = {name: each.dequantize(torch.float32) for name, each in packed.items()}
    assert_near(gemmgen.experts(**layer | packed, gate=gate), by_loop(layer | dense, formula))


def test_the_input_of_packed_experts_has_a_gradient():
    layer = make()
    layer["x"].requires_grad_()
    packed = {name: gemmgen.pack(layer[name]) for name in ("gate_up", "down")}
    dense = {name: each.dequantize() for name, each in packed.items()}
    outputs = gemmgen.experts(**layer | packed), by_loop(layer | dense)
    assert_near(*(torch.autograd.grad(each.sum(), layer["x"])[0] for each in outputs), 2**-6)


def test_int8_sums_are_exact():
    full = torch.full((1, 1041), 127, dtype=torch.int8)
    out = gemmgen.linear(full, full)
    assert (out.dtype, out.item()) == (torch.int32, 16790289)
    a, b = (torch.randint(-128, 128, each, dtype=torch.int8) for each in ((17, 80), (80, 24)))
    assert torch.equal(gemmgen.matmul(a, b).double(), a.double() @ b.double())


def test_rows_are_rounded_to_int8_and_scaled_back():
    x, weight = normal(2, 5, 200), normal(24, 200)
    x[0, 0] = 0
    (codes, scales), (b, b_scales) = gemmgen.quantize_rows(x), gemmgen.quantize_rows(weight)
    assert codes.abs().amax(-1).flatten().tolist() == [0] + [127] * 9
    assert ((codes * scales - x).abs() <= 0.501 * scales).all()
    out = gemmgen.linear(codes, b, input_scale=scales, weight_scale=b_scales)
    assert_near(out, (codes * scales).double() @ (b * b_scales).double().T)
