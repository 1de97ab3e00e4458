"""Every step's gradient, against FP64 autograd of the same in PyTorch."""

import contextlib
import random

import gemmgen
import pytest
import torch
import torch.nn.functional as F
from gemmgen import _steps
from torch.utils.checkpoint import checkpoint

BF16, F16, F32 = torch.bfloat16, torch.float16, torch.float32
ROWS, N, K = (2, 8), 64, 32


def gate(activation):
    return lambda y: activation(y[..., : y.shape[-1] // 2]) * y[..., y.shape[-1] // 2 :]


def gelu_tanh(y):
    return F.gelu(y, approximate="tanh")


IN_PYTORCH = {
    "bias": torch.add,
    "relu": F.relu,
    "leaky_relu": F.leaky_relu,
    "clamp": lambda y, limits: y.clamp(*limits),
    "scale": torch.mul,
    "scale_rows": torch.mul,
    "scale_columns": torch.mul,
    "residual": torch.add,
    "gelu_tanh": gelu_tanh,
    "gelu_erf": F.gelu,
    "silu": F.silu,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "swiglu": gate(F.silu),
    "geglu": gate(gelu_tanh),
}
NUMBERS = {"leaky_relu": 0.25, "clamp": (-0.75, 1.25), "scale": -1.5}


def make_case(names, dtype):
    """The tensors, and the layer as a function of them: ours, and PyTorch's."""
    tensors, places, width = [torch.randn(*ROWS, K), torch.randn(N, K) / K**0.5], {}, N
    for index, name in enumerate(names):
        width //= 2 if name in _steps.GATES else 1
        shapes = {"bias": (width,), "scale_columns": (width,), "scale_rows": (*ROWS, 1)}
        if shape := (shapes | {"residual": (*ROWS, width)}).get(name):
            places[index] = len(tensors)
            tensors.append(torch.randn(shape))

    def steps(given):
        for index, name in enumerate(names):
            yield name, given[places[index]] if index in places else NUMBERS.get(name)

    def ours(*given):
        return gemmgen.linear(*given[:2], epilogue=[{name: it} for name, it in steps(given)])

    def theirs(*given):
        y = F.linear(*given[:2])
        for name, argument in steps(given):
            y = IN_PYTORCH[name](y, *[argument] * (argument is not None))
        return y

    return [each.to(dtype) for each in tensors], ours, theirs


def gradients(function, tensors, dtype=None):
    leaves = [each.detach().to(dtype or each.dtype).requires_grad_() for each in tensors]
    y = function(*leaves)
    grad = (torch.arange(y.numel()) * 7 % 11 - 4).reshape(y.shape).to(y.dtype)
    return torch.autograd.grad(y, leaves, grad)


def errors_of(function, theirs, tensors):
    exact = gradients(theirs, tensors, torch.float64)
    pairs = zip(gradients(function, tensors), exact, strict=True)
    return torch.stack([(got - true).norm() / true.norm().clamp(1e-30) for got, true in pairs])


def assert_as_close_as_pytorch(tensors, ours, theirs):
    """Returns both errors. In one small case, either side may be a rounding luckier."""
    errors = errors_of(ours, theirs, tensors), errors_of(theirs, theirs, tensors)
    assert (errors[0] <= errors[1] + torch.finfo(tensors[0].dtype).eps / 2).all(), errors
    return errors


def test_every_step_is_tried():
    assert tuple(IN_PYTORCH) == _steps.BUILT_IN


@pytest.mark.parametrize("dtype", [BF16, F16])
@pytest.mark.parametrize("name", IN_PYTORCH)
def test_a_step(name, dtype):
    tensors, ours, theirs = make_case(["bias", name], dtype)
    assert_as_close_as_pytorch(tensors, ours, theirs)
    assert all(map(torch.equal, gradients(ours, tensors), gradients(ours, tensors)))
    assert torch.equal(ours(*tensors), ours(*[each.clone().requires_grad_() for each in tensors]))


def test_random_lists_of_steps():
    errors = []
    for seed in range(100):
        rng = random.Random(seed)
        plain = [name for name in IN_PYTORCH if name not in _steps.GATES]
        names = rng.choices(plain, k=rng.randint(1, 5))
        if rng.random() < 0.3:
            names.insert(rng.randint(0, len(names)), rng.choice(["swiglu", "geglu"]))
        errors.append(torch.stack(assert_as_close_as_pytorch(*make_case(names, BF16))))
    ours, theirs = torch.cat(errors, 1).median(1).values
    assert ours <= theirs


def assert_same_gradients(ours, theirs, tensors):
    wanted = gradients(theirs, tensors)
    torch.testing.assert_close(gradients(ours, tensors), wanted, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("shapes", [[(), ()], [ROWS, (N,)], [(*ROWS, 1), (N, 1)]])
def test_scales(shapes):
    def ours(x, w, bias, of_x, of_w, last):
        scales = {"input_scale": of_x, "weight_scale": of_w, "out_scale": last}
        return gemmgen.linear(x, w, bias, epilogue="relu", **scales)

    def theirs(x, w, bias, of_x, of_w, last):
        x = x * (of_x.reshape(*ROWS, 1) if of_x.dim() else of_x)
        return F.linear(x, w * of_w.reshape(-1, 1), bias).relu() * last

    tensors = make_case(["bias"], F32)[0] + [torch.rand(each) + 0.5 for each in (*shapes, (1,))]
    assert_same_gradients(ours, theirs, tensors)


def test_sums_beyond_fp16_that_a_step_brings_back():
    x, w = (torch.full(shape, 64.0, dtype=F16) for shape in [(4, K), (8, K)])
    epilogue = [{"scale": 2**-17}, "silu"]
    assert_as_close_as_pytorch(
        [x, w],
        lambda x, w: gemmgen.linear(x, w, epilogue=epilogue, out_dtype=F32) * 2**10,
        lambda x, w: F.silu(F.linear(x.double(), w.double()) * 2**-17) * 2**10,
    )


def test_a_compiled_specs_expressions():
    kernel = gemmgen.compile(
        {
            "dtype": "f32",
            "family": "simt",
            "tile": "16x64x8",
            "inputs": {"gain": "column", "cap": "scalar"},
            "epilogue": [
                "bias",
                {"expr": "t = x * gain; where(t > 0, 3 * tanh(t / 3), -pow(t, 2))"},
                {"gate_expr": "min(x, cap) * sigmoid(up) + (x < up)"},
                "residual",
            ],
        }
    )

    def ours(x, w, bias, gain, cap, residual):
        return kernel(x, w.T, bias=bias, gain=gain, cap=cap, residual=residual)

    def theirs(x, w, bias, gain, cap, residual):
        t = F.linear(x, w, bias) * gain
        y, up = torch.where(t > 0, 3 * torch.tanh(t / 3), -(t**2)).chunk(2, -1)
        return torch.minimum(y, cap) * up.sigmoid() + (y < up) + residual

    others = [torch.randn(N), torch.tensor(0.5), torch.randn(*ROWS, N // 2)]
    assert_same_gradients(ours, theirs, make_case(["bias"], F32)[0] + others)


SETTINGS = {
    "compiled": lambda f: torch.compile(f, backend="aot_eager", fullgraph=True),
    "checkpointed": lambda f: lambda *given: checkpoint(f, *given, use_reentrant=False),
    "mapped": lambda f: lambda x, *rest: torch.vmap(lambda x: f(x, *rest))(x),
}
LISTS = [["bias", "relu"], ["bias", "swiglu", "scale_columns"]]


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("names", LISTS, ids="+".join)
def test_settings(names, setting):
    torch.compiler.reset()
    tensors, ours, theirs = make_case(names, F32)
    assert_same_gradients(SETTINGS[setting](ours), theirs, tensors)


@pytest.mark.parametrize("names", LISTS, ids="+".join)
def test_second_gradients_and_gradients_for_each_sample(names):
    tensors, ours, theirs = make_case(names, F32)

    def penalty(layer):
        def function(*given):
            return torch.autograd.grad(layer(*given).square().sum(), given[0], create_graph=True)[0]

        return lambda *given: function(*given) / 64

    def by_sample(layer):
        loss = torch.func.grad(lambda w, x: layer(x, w, *tensors[2:]).square().sum())
        return torch.vmap(loss, (None, 0))(tensors[1], tensors[0])

    assert_same_gradients(penalty(ours), penalty(theirs), tensors)
    torch.testing.assert_close(by_sample(ours), by_sample(theirs), rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("context", [torch.autograd.graph.save_on_cpu, contextlib.nullcontext])
def test_only_a_steps_tensor_learns(context):
    (x, w, gain), ours, theirs = make_case(["silu", "scale_columns"], F32)
    with context():
        assert_same_gradients(lambda g: ours(x, w, g), lambda g: theirs(x, w, g), [gain])


@pytest.mark.parametrize(("name", "products"), [("relu", 3), ("gelu_tanh", 4)])
def test_the_sums_are_made_again_only_where_the_result_does_not_tell(launches, name, products):
    tensors, ours, _ = make_case(["bias", name], BF16)
    gradients(ours, tensors)
    assert len(launches) == products


def test_a_missing_gradient_says_so(integers):
    x, w = integers(2, 256).requires_grad_(), integers(8, 256)
    blocks = {"input_scale": torch.ones(2, 2), "weight_scale": torch.ones(1, 2)}
    with pytest.raises(NotImplementedError, match="no gradient for scales by blocks"):
        gemmgen.linear(x, w, **blocks).sum().backward()
    with pytest.raises(NotImplementedError, match="no gradient for FP8"):
        gemmgen.linear(x, w.to(torch.float8_e4m3fn)).sum().backward()
