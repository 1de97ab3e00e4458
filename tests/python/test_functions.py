import gemmgen
import pytest
import torch
import torch.nn.functional as F
from gemmgen import _derivatives, _library

F32, E4M3 = torch.float32, torch.float8_e4m3fn


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((5, 24), (24, 9)),
        ((24,), (24, 9)),
        ((5, 24), (24,)),
        ((24,), (24,)),
        ((2, 3, 5, 24), (24, 9)),
        ((3, 5, 24), (3, 24, 9)),
        ((2, 1, 5, 24), (3, 24, 9)),
        ((24,), (3, 24, 9)),
        ((0, 24), (24, 9)),
        ((5, 0), (0, 9)),
        ((0, 5, 24), (0, 24, 9)),
    ],
)
def test_shapes_are_those_of_torch_matmul(integers, left, right):
    a, b = integers(*left), integers(*right)
    assert torch.equal(gemmgen.matmul(a, b), (a.float() @ b.float()).bfloat16())


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[:16, :16].T,
        lambda x: x[3:19, 5:21],
        lambda x: x[::2, ::2],
        lambda x: x[::2, :16],
        lambda x: x[:1, :16].expand(16, 16),
        lambda x: x[:16, :1].expand(16, 16),
        lambda x: x.as_strided((16, 16), (1, 1)),
    ],
)
def test_any_view_is_taken(integers, view):
    a, b, residual = (view(integers(32, 32, dtype=F32)) for _ in range(3))
    assert torch.equal(gemmgen.matmul(a, b, epilogue={"residual": residual}), a @ b + residual)


@pytest.mark.parametrize("epilogue", [(), {"scale": 1}])
def test_a_slice_of_stacked_weights_is_not_copied(integers, launches, epilogue):
    x, weight = integers(4, 32), integers(48, 64)[16:, 32:]
    assert torch.equal(gemmgen.linear(x, weight, epilogue=epilogue), F.linear(x, weight))
    assert [launch.b for launch in launches] == [weight.data_ptr()]


def test_each_step_matches_pytorch():
    x, w = torch.randn(2, 3, 16), torch.randn(12, 16) / 4
    rows, columns, matrix = torch.randn(2, 3), torch.randn(12), torch.randn(3, 12)
    y = F.linear(x, w)
    cases = [
        ("relu", y.relu()),
        ({"leaky_relu": 0.2}, F.leaky_relu(y, 0.2)),
        (("clamp", -1, 0.5), y.clamp(-1, 0.5)),
        ([("scale", 3), "tanh"], (3 * y).tanh()),
        (("sigmoid", "silu"), F.silu(y.sigmoid())),
        ("gelu_erf", F.gelu(y)),
        (["gelu_tanh", ("clamp", (0, 1))], F.gelu(y, approximate="tanh").clamp(0, 1)),
        ({"scale_rows": rows}, y * rows[..., None]),
        (("scale_columns", columns), y * columns),
        ([{"residual": matrix}], y + matrix),
        (
            [{"bias": columns}, "swiglu", {"bias": columns[:6]}],
            F.silu((y + columns)[..., :6]) * (y + columns)[..., 6:] + columns[:6],
        ),
        ("geglu", F.gelu(y[..., :6], approximate="tanh") * y[..., 6:]),
    ]
    for epilogue, expected in cases:
        torch.testing.assert_close(gemmgen.linear(x, w, epilogue=epilogue), expected)


def test_fp8_with_each_kind_of_scale(integers):
    x, w = integers(2, 3, 300, dtype=E4M3), integers(200, 300, dtype=E4M3)
    of_x, of_w = 2.0 ** integers(2, 3, 3, dtype=F32), 2.0 ** integers(2, 3, dtype=F32)
    whole_x = x.float() * of_x.repeat_interleave(128, -1)[..., :300]
    whole_w = w.float() * of_w.repeat_interleave(128, 0).repeat_interleave(128, 1)[:200, :300]
    expected = F.linear(whole_x, whole_w)
    torch.testing.assert_close(
        gemmgen.linear(x, w, input_scale=of_x, weight_scale=of_w, out_dtype=F32), expected
    )
    torch.testing.assert_close(
        gemmgen.matmul(x, w.T, a_scale=of_x, b_scale=of_w.T, out_dtype=F32), expected
    )
    rows, half = 2.0 ** integers(200, dtype=F32), torch.tensor(0.5)
    got = gemmgen.linear(x, w, input_scale=half, weight_scale=rows, out_scale=half, out_dtype=E4M3)
    assert torch.equal(
        got.float(), (F.linear(x.float(), w.float()) * rows / 4).clamp(-448, 448).to(E4M3).float()
    )


@pytest.mark.parametrize("batch", [(), (3,)])
def test_gradients_of_the_product_bias_and_residual(integers, batch):
    tensors = [
        integers(*shape, dtype=F32).requires_grad_()
        for shape in [(2, 1, 5, 8), (*batch, 8, 6), (6,), (5, 6)]
    ]
    a, b, bias, residual = tensors
    ours = gemmgen.matmul(a, b, alpha=2, epilogue=[{"bias": bias}, {"residual": residual}])
    grad = integers(*ours.shape, dtype=F32)
    expected = torch.autograd.grad(2 * a @ b + bias + residual, tensors, grad)
    assert all(map(torch.equal, torch.autograd.grad(ours, tensors, grad), expected))
    assert torch.equal(
        *(torch.autograd.grad(f(a, b).sum(), b)[0] for f in (gemmgen.matmul, torch.matmul))
    )


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_the_backward_of_an_fp32_output_may_use_the_tensor_cores(integers, monkeypatch, dtype):
    x, w = (integers(*shape, dtype=dtype).requires_grad_() for shape in [(24, 64), (40, 64)])
    y = gemmgen.linear(x, w, out_dtype=F32)
    grad = integers(*y.shape, dtype=F32)
    expected = torch.autograd.grad(F.linear(x.float(), w.float()), (x, w), grad)
    calls, product = [], _derivatives._product
    monkeypatch.setattr(
        _derivatives, "_product", lambda *given: calls.append(given) or product(*given)
    )
    assert all(map(torch.equal, torch.autograd.grad(y, (x, w), grad), expected))
    assert [
        left.dtype == right.dtype or bool(flags & _library.COMPUTE_FLAGS["tf32"])
        for left, right, *_, flags in calls
    ] == [True, True]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, w: gemmgen.matmul(x, w), r"\(4, 8\) and \(6, 8\) cannot be multiplied"),
        (lambda x, w: gemmgen.linear(x.double(), w.double()), "a is torch.float64"),
        (lambda x, w: gemmgen.linear(x, w, x[0]), r"bias has the shape \(8,\)"),
        (lambda x, w: gemmgen.linear(x, w, epilogue="gelu"), "unknown epilogue step 'gelu'"),
        (lambda x, w: gemmgen.linear(x, w, epilogue="leaky_relu"), "takes 1 number"),
        (lambda x, w: gemmgen.linear(x, w, epilogue="bias"), "needs a tensor"),
        (lambda x, w: gemmgen.linear(x, w, epilogue=("clamp", 2, 1)), "which is empty"),
        (lambda x, w: gemmgen.linear(x, w[:5], epilogue="swiglu"), "N is 5"),
        (lambda x, w: gemmgen.linear(x, w, weight_scale=torch.ones(5)), "it has 5 x 1"),
        (lambda x, w: gemmgen.linear(x, w, input_scale=torch.ones(4).double()), "scale has a type"),
        (lambda x, w: gemmgen.linear(x, w, compute="fast"), "compute is 'fast'"),
    ],
)
def test_mistakes_are_named(integers, call, message):
    with pytest.raises((ValueError, TypeError, gemmgen.GemmgenError), match=message):
        call(integers(4, 8), integers(6, 8))


@pytest.mark.parametrize("epilogue", [(), {"scale": 1}])
def test_the_promise_is_dropped_for_a_copy_of_the_weights(integers, launches, epilogue):
    weight = integers(8, 16)
    for view in (weight[:, :8], weight[:, ::2]):
        gemmgen.linear(integers(1, 8), view, constant_weights=True, epilogue=epilogue)
    with torch.autocast("cpu", dtype=torch.float16):
        gemmgen.linear(integers(1, 16), weight, constant_weights=True, epilogue=epilogue)
    assert [launch.flags for launch in launches] == [_library.CONSTANT_WEIGHTS, 0, 0]


def test_the_op_is_registered_properly(integers):
    a, b, bias = (
        integers(*shape, dtype=F32).requires_grad_() for shape in [(1, 4, 8), (1, 8, 6), (1, 1, 6)]
    )
    results = torch.library.opcheck(
        torch.ops.gemmgen.gemm,
        (a, b, [bias], None, None, None, [1], [0.0, 0.0], [3], [False], F32, 1.0, 0, ""),
    )
    assert set(results.values()) == {"SUCCESS"}


def test_torch_compile_needs_no_graph_break(integers):
    def layers(x, w, bias):
        return gemmgen.linear(x + 1, w, bias, epilogue=[{"leaky_relu": 0.5}, "swiglu"]) * 2

    compiled = torch.compile(layers, fullgraph=True, dynamic=True)
    for rows in (3, 5):
        arguments = (
            integers(rows, 8, dtype=F32),
            integers(12, 8, dtype=F32),
            integers(12, dtype=F32),
        )
        assert torch.equal(compiled(*arguments), layers(*arguments))


def test_a_cuda_graph_replays_the_call(gpu, integers):
    x, w, graph = integers(4, 257), integers(64, 257), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = gemmgen.linear(x, w, out_dtype=F32)
    x.copy_(integers(4, 257))
    graph.replay()
    assert torch.equal(y, F.linear(x.float(), w.float()))
