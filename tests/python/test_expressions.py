"""Expressions, as text and as traced functions, against PyTorch."""

import random

import gemmgen
import pytest
import torch
import torch.nn.functional as F
from gemmgen import _derivatives, _trace
from on_model import ON_MODEL
from torch.fx.experimental.proxy_tensor import make_fx

UNARY = {
    **{
        name: getattr(torch, name)
        for name in ("abs", "exp", "log", "sqrt", "rsqrt", "erf", "sin", "cos")
    },
    **{name: getattr(torch, name) for name in ("relu", "sigmoid", "tanh")},
    "silu": F.silu,
    "gelu_erf": F.gelu,
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "-": torch.neg,
}
INFIX = {"+": torch.add, "-": torch.sub, "*": torch.mul, "/": torch.div}
COMPARISONS = {
    "<": torch.lt,
    "<=": torch.le,
    ">": torch.gt,
    ">=": torch.ge,
    "==": torch.eq,
    "!=": torch.ne,
}
FORMS = [
    *[(name + "({})", function) for name, function in UNARY.items()],
    *[(f"({{}} {sign} {{}})", function) for sign, function in INFIX.items()] * 4,
    *[
        (f"({{}} {sign} {{}})", lambda a, b, f=f: f(a, b).to(a.dtype))
        for sign, f in COMPARISONS.items()
    ],
    ("min({}, {})", torch.minimum),
    ("max({}, {})", torch.maximum),
    ("pow({}, {})", torch.pow),
    ("pow({}, 2)", lambda x: x**2),
    ("pow({}, 3)", lambda x: x**3),
    ("clamp({}, {}, {})", torch.clamp),
    ("where({} > 0.5, {}, {})", lambda test, a, b: torch.where(test > 0.5, a, b)),
]
STEPS, COLUMNS = 8, 192


def draw(rng, names, depth):
    """A text, and the same as a function of a dict of tensors."""
    if depth == 0 or (depth < 3 and rng.random() < 0.2):
        if rng.random() < 0.8:
            name = rng.choice(names)
            return name, lambda values: values[name]
        number = rng.choice([0.5, 1, 2, 1.75, 3e-1])
        return str(number), lambda values: torch.full_like(values["x"], number)
    form, function = rng.choice(FORMS)
    texts, parts = zip(*[draw(rng, names, depth - 1) for _ in range(form.count("{}"))], strict=True)
    return form.format(*texts), lambda values: function(*(part(values) for part in parts))


def draw_with_temporary(rng):
    first_text, first = draw(rng, ["x", "in_0"], 1)
    text, rest = draw(rng, ["x", "in_0", "t"], 3)
    definition = (
        f"t = x + {first_text}; "
        if "t" in text.translate(str.maketrans("(),", "   ")).split()
        else ""
    )
    return definition + text, lambda x, g: rest(
        {"x": x, "in_0": g, "t": x + first({"x": x, "in_0": g})}
    )


def check_rows(cases):
    """One kernel takes them all: each step changes one row. Returns the share that was compared."""
    steps = []
    for row, (text, _) in enumerate(cases):
        *temporaries, result = text.split(";")
        steps.append({"expr": ";".join([*temporaries, f"where(row == {row}, {result}, x)"])})
    inputs = {
        "row": "row",
        **({"in_0": "column"} if any("in_0" in text for text, _ in cases) else {}),
    }
    kernel = gemmgen.compile(
        {
            "dtype": "f32",
            "family": "simt",
            "tile": {"block": [8, 32, 8], "thread": [1, 1]},
            "shape": {"m": len(cases), "k": 1},
            "inputs": inputs,
            "epilogue": steps,
        }
    )
    x, gain = 2 * torch.randn(COLUMNS), torch.randn(COLUMNS)
    given = {"row": torch.arange(len(cases)).float(), "in_0": gain}
    rows = kernel(torch.ones(len(cases), 1), x[:, None].T, **{name: given[name] for name in inputs})
    compared = 0
    for (text, function), ours in zip(cases, rows, strict=True):
        exact = function(x.double(), gain.double())
        # Near a jump or a pole, or on a steep slope, rounding alone decides.
        others = [
            function(x, gain).double(),
            *[function(x.double() * f, gain.double()) for f in (1 - 1e-6, 1 + 1e-6)],
        ]
        steady = torch.stack(
            [each.isclose(exact, 2e-5, 2e-5, equal_nan=True) for each in others]
        ).all(0)
        torch.testing.assert_close(
            ours.double()[steady],
            exact[steady],
            rtol=5e-4,
            atol=5e-4,
            equal_nan=True,
            msg=lambda said, text=text: f"{text}: {said}",
        )
        compared += (steady & exact.isfinite()).sum().item()
    return compared / rows.numel()


def test_random_expressions():
    rng = random.Random(1)
    shares = [
        check_rows([draw_with_temporary(rng) for _ in range(STEPS)]) for _ in range(200 // STEPS)
    ]
    assert sum(shares) / len(shares) > 0.7


def in_place(y, g):
    z = y * 1
    z += g
    z *= z
    return F.relu(z - 1, inplace=True).clamp_(max=3)


TRACED = [
    lambda y, g: y * torch.sigmoid(1.702 * y) * g,
    lambda y, g: 30 * torch.tanh(y / 30),
    lambda y, g: F.relu(y).square(),
    lambda y, g: F.softplus(4 * y, beta=2) + F.mish(y),
    lambda y, g: F.elu(y, 0.5) - F.softsign(g * y),
    lambda y, g: F.hardswish(y) + F.relu6(3 * y),
    lambda y, g: F.leaky_relu(y, 0.2) + F.hardtanh(y) / F.hardsigmoid(y + 9),
    lambda y, g: torch.where((y > g) & ~(y > 2), 1 - y, 2**y),
    lambda y, g: y.masked_fill((y < -1) | (y >= 1), 7.0) + y.where(y != 0, g),
    lambda y, g: 0.5 * y * (1 + torch.erf(y * 0.7071)) + y**4,
    lambda y, g: torch.add(g, y, alpha=3) - torch.sub(g, y, alpha=0.5),
    lambda y, g: (y.abs() + 1) ** -0.5 + (y * y + 1).reciprocal() + 2 / (y.exp() + 1),
    lambda y, g: F.gelu(y) - F.gelu(-y, approximate="tanh") + F.silu(y),
    lambda y, g: torch.maximum(y, g) * torch.clamp(y, min=-1) * y.sin() * y.cos(),
    lambda y, g: F.dropout(g - y, training=False).clamp(-float("inf"), 1),
    in_place,
]


@pytest.mark.parametrize("first", range(0, len(TRACED), STEPS))
def test_traced_functions(first):
    gain = torch.ones(COLUMNS)

    def text_of(function):
        traced, _ = _trace.trace(
            lambda y: function(y, gain), (1, COLUMNS), torch.float32, gain.device
        )
        return _trace.expr_of(traced.nodes)

    assert check_rows([(text_of(each), each) for each in TRACED[first : first + STEPS]]) > 0.95


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda y: y.softmax(-1), "`softmax`"),
        (lambda y: y - torch.mean(y), "`mean`"),
        (lambda y: F.layer_norm(y, (8,)), "`layer_norm`"),
        (lambda y: y if y > 0 else -y, "use torch.where"),
        (lambda y: y @ y, "`matmul`"),
        (lambda y: y[0], "only the two halves"),
        (lambda y: y.chunk(4, -1)[0], "two halves"),
        (lambda y: y.to(torch.int32), "takes float32"),
        (lambda y: F.dropout(y), "dropout in training"),
        (lambda y: (y, y), "one tensor"),
        (lambda y: y > 0, "bool tensor"),
        (lambda y: y * float("nan"), "finite numbers"),
        (lambda y: torch.ones(8).add_(y), "another tensor"),
        (lambda y: sum((y * torch.ones(8) for _ in range(5)), y), "at most 4 tensors"),
    ],
)
def test_what_cannot_be_traced_is_named(function, message):
    with pytest.raises(gemmgen.TraceError, match=message):
        gemmgen.linear(torch.ones(2, 4), torch.ones(8, 4), epilogue=function)


def close_to(ours, exact):
    torch.testing.assert_close(ours.double(), exact, rtol=2**-8, atol=1e-3)


def test_a_function_is_one_launch_and_is_compiled_once(integers, launches):
    x, w, bias, gain = integers(2, 5, 64), integers(80, 64) / 8, integers(80), integers(80)

    def quick_gelu(y):
        return y * torch.sigmoid(1.702 * y) * gain

    kernel = gemmgen.kernel_for(x, w, bias, epilogue=quick_gelu)
    assert "sigmoid" in kernel.spec and all("sigmoid" in each for each in kernel.sources.values())
    for _ in range(2):
        gain = integers(80)
        launches.clear()
        ours = gemmgen.linear(x, w, bias, epilogue=quick_gelu)
        assert len(launches) == 1
        close_to(ours, quick_gelu(F.linear(x.double(), w.double(), bias.double())))
    assert gemmgen.kernel_for(x[0, :1], w, bias, epilogue=quick_gelu) is kernel


def test_only_the_kernel_that_a_call_takes_is_compiled(integers, monkeypatch, tmp_path):
    def epilogue(y):
        return y.relu() * 1.625

    monkeypatch.setenv("GEMMGEN_CACHE", str(tmp_path))
    x, w = integers(5, 64), integers(80, 64) / 8
    assert len(gemmgen.kernel_for(x, w, epilogue=epilogue).names) > 10
    assert not any(tmp_path.iterdir())
    close_to(gemmgen.linear(x, w, epilogue=epilogue), epilogue(x.double() @ w.double().T))
    assert sum(each.is_file() for each in tmp_path.rglob("*")) == 1 + ON_MODEL  # And the model's.


@pytest.mark.parametrize("pre_dispatch", [False, True])
def test_only_a_tracer_gets_the_public_operator(integers, monkeypatch, pre_dispatch):
    def layer(x, w):
        return gemmgen.linear(x, w, epilogue=lambda y: y.relu() * 1.375)

    operands = integers(5, 64), integers(80, 64)
    graph = make_fx(layer, pre_dispatch=pre_dispatch)(*operands)
    assert torch.ops.gemmgen.gemm.default in [node.target for node in graph.graph.nodes]
    monkeypatch.setattr(_derivatives, "gemm", None)
    assert torch.equal(layer(*operands), graph(*operands))


def test_a_gate_of_ones_own(integers):
    def clamped_gate(y):
        gate, up = y.chunk(2, dim=-1)
        gate = gate.clamp(max=7)
        return gate * torch.sigmoid(1.702 * gate) * (up.clamp(-7, 7) + 1)

    x, w = integers(9, 64), integers(96, 64) / 8
    close_to(gemmgen.linear(x, w, epilogue=clamped_gate), clamped_gate(x.double() @ w.double().T))


def test_a_function_has_pytorchs_gradients():
    x, w = torch.randn(3, 8), torch.randn(5, 8, requires_grad=True)
    ours, theirs = gemmgen.linear(x, w, epilogue=lambda y: y.sin() * y), F.linear(x, w)
    gradients = [torch.autograd.grad(each.sum(), w) for each in (ours, theirs.sin() * theirs)]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize(
    "epilogue",
    [
        "gelu_erf",
        "gelu_tanh",
        ["silu", {"clamp": [-0.1, 3.3]}],
        {"leaky_relu": 0.1},
    ],
)
def test_steps_in_place_give_the_bits_of_the_slower_loop(integers, epilogue):
    """The sums are exact, and FP32 output takes the loop."""
    x, w, bias = integers(136, 256), integers(384, 256) / 16, torch.randn(384).bfloat16()
    in_place, looped = (
        gemmgen.linear(x, w, bias, epilogue=epilogue, out_dtype=dtype)
        for dtype in (torch.bfloat16, torch.float32)
    )
    assert torch.equal(in_place, looped.bfloat16())


def test_a_function_keeps_batch_invariance():
    x, weight = torch.randn(40, 1024).bfloat16(), torch.randn(48, 1024).bfloat16()
    settings = {"batch_invariant": True, "out_dtype": torch.float32, "epilogue": lambda y: y * y}
    few, all_rows = (gemmgen.linear(rows, weight, **settings) for rows in (x[:2], x))
    assert torch.equal(few, all_rows[:2])
