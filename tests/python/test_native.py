"""The operators in C, and their rules."""

import subprocess
import sys
import warnings

import gemmgen
import pytest
import torch
import torch.nn.functional as F
from gemmgen import _library, _native, _stacking, _steps
from torch import nn
from torch.func import grad, hessian, jacrev, vmap
from torch.utils import cpp_extension
from torch.utils.flop_counter import FlopCounterMode

F32 = torch.float32
SWIGLU = _steps.code_of("swiglu")


def test_our_prototypes_are_pytorchs():
    source = """
        #define torch our_table
        #include "python/native/shim.h"
        #undef torch
        #include <torch/csrc/inductor/aoti_torch/c/shim.h>
        #include <type_traits>
        #define SAME(result, name, ...) \\
          static_assert(std::is_same_v<decltype(&aoti_torch_##name), decltype(Shim::name)>, #name);
        CORE_FUNCTIONS(SAME) CUDA_FUNCTIONS(SAME)
    """
    includes = [f"-I{path}" for path in (".", *cpp_extension.include_paths())]
    command = ["g++", "-std=c++20", "-fsyntax-only", "-DUSE_CUDA", *includes, "-xc++", "-"]
    subprocess.run(command, input=source, text=True, check=True)


def stacked_layers(integers, widths, stack, biased=True):
    weights = [nn.Parameter(integers(n, 32), requires_grad=False) for n in widths]
    biases = [nn.Parameter(integers(n), requires_grad=False) if biased else None for n in widths]
    if stack:
        _stacking.stack(weights)
        _stacking.stack(biases if biased else [])
    else:  # Fresh tensors can lie back to back by chance.
        weights = [F.pad(weight, (0, 0, 0, 1))[:-1] for weight in weights]
    layers = list(zip(weights, biases, strict=True))
    return layers, [*(each for layer in layers for each in layer), None, None][:6]


@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize(
    ("widths", "rows", "stack", "expected"),
    [
        ((16, 16, 16), 5, True, [(3, 16)]),
        ((32, 8, 8), 1, True, [(1, 48)]),
        ((32, 8, 8), 5, True, [(1, 32), (2, 8)]),
        ((16, 24), 5, True, [(1, 16), (1, 24)]),
        ((16, 16, 16), 5, False, [(1, 16)] * 3),
    ],
)
def test_layers_on_one_input(integers, launches, widths, rows, stack, expected, biased):
    layers, arguments = stacked_layers(integers, widths, stack, biased)
    x = integers(1, rows, 32)
    plain = [F.linear(x, *layer) for layer in layers]
    apart = _native.split(x, *arguments, 0, True)[: len(widths)]
    assert all(map(torch.equal, apart, plain)) and all(each.is_contiguous() for each in apart)
    assert [(launch.batch, launch.n) for launch in launches] == expected
    launches.clear()
    assert torch.equal(_native.stacked(x, *arguments, 0, 0), torch.cat(plain, -1))
    assert len(launches) == (1 if stack else len(widths))
    assert all(map(torch.equal, _native.split(x, *arguments, 0, False), plain))


@pytest.mark.parametrize("stack", [False, True])
def test_a_gate_on_two_weights(integers, stack):
    (gate, up), arguments = stacked_layers(integers, (16, 16), stack)
    x = integers(3, 32)
    expected = F.silu(F.linear(x, *gate).float()) * F.linear(x, *up)
    torch.testing.assert_close(_native.stacked(x, *arguments, 0, SWIGLU), expected.bfloat16())


def test_opcheck(integers):
    _, arguments = stacked_layers(integers, (16, 16), False)
    x = integers(2, 3, 32)
    for operator, given in [
        (_native.linear, (x, *arguments[:2], integers(2, 3, 16), 0, False, 0)),
        (_native.linear, (x, integers(32, 16), None, None, SWIGLU, True, 0)),
        (_native.stacked, (x, *arguments, 0, 0)),
        (_native.stacked, (x, *arguments, 0, SWIGLU)),
    ]:
        assert set(torch.library.opcheck(operator, given).values()) == {"SUCCESS"}


def test_no_tensor_outlives_a_call_that_fails_or_succeeds(integers):
    x, weight, bias = integers(4, 64)[:, ::2], integers(16, 32), integers(16)
    before = [each._use_count() for each in (x, weight, bias)]
    _native.linear(x, weight, bias, None, 0, False, 0)
    for wrong in [
        (x, weight, bias, x, 0, False, 0),
        (x, weight, bias, None, 0, True, 0),
        (x, weight, bias.double(), None, 0, False, 0),
        (x, weight, bias, None, 99, False, 0),
        (x, weight, bias, None, 0, False, 1 << 30),
    ]:
        with pytest.raises(RuntimeError, match=r"^(Value|Type|Gemmgen)Error: "):
            _native.linear(*wrong)
    assert [each._use_count() for each in (x, weight, bias)] == before


def test_an_output_that_does_not_fit_is_out_of_memory(integers):
    with pytest.raises(torch.OutOfMemoryError):
        gemmgen.linear(integers(1 << 30, 0), integers(1 << 30, 0))


def test_too_many_steps_are_refused(integers):
    with pytest.raises(gemmgen.GemmgenError, match="9 steps"):
        gemmgen.linear(integers(2, 8), integers(8, 8), epilogue=["relu"] * 9)


@pytest.mark.parametrize("epilogue", [(), {"scale": 2}])
@pytest.mark.parametrize("recording", [False, True])
def test_the_flop_counter(integers, epilogue, recording):
    x, weight = integers(2, 3, 32), integers(16, 32).requires_grad_(recording)
    with FlopCounterMode(display=False) as counter:
        gemmgen.linear(x, weight, epilogue=epilogue)
    assert counter.get_total_flops() == 2 * 6 * 16 * 32


@pytest.mark.parametrize("dims", [(1, None, None), (None, 0, None), (0, 0, 0), (None, None, 0)])
@pytest.mark.parametrize("batch", [(), (2,)])
def test_vmap(integers, dims, batch):
    def grown(shape, dim):
        return shape if dim is None else (*shape[:dim], 3, *shape[dim:])

    shapes = [(*batch, 5, 8), (*batch, 8, 6), (6,)]
    given = [integers(*grown(*pair), dtype=F32) for pair in zip(shapes, dims, strict=True)]
    ours = vmap(lambda a, b, bias: gemmgen.matmul(a, b, epilogue={"bias": bias}), dims)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert torch.equal(ours(*given), vmap(lambda a, b, bias: a @ b + bias, dims)(*given))


def test_vmap_over_inputs_is_one_launch(integers, launches):
    weight = integers(16, 32)
    vmap(lambda x: gemmgen.linear(x, weight))(integers(7, 2, 32))
    assert [(launch.batch, launch.m) for launch in launches] == [(1, 14)]


def test_vmap_over_scales(integers):
    x, weight, scales = integers(2, 32), integers(16, 32), torch.tensor([1.0, 2, 4])
    got = vmap(lambda scale: gemmgen.linear(x, weight, weight_scale=scale))(scales)
    assert torch.equal(got, F.linear(x, weight) * scales.bfloat16()[:, None, None])


@pytest.mark.parametrize(
    "transform", [grad, hessian, lambda f, at: jacrev(grad(f, at), at)], ids=["grad", "hess", "rev"]
)
@pytest.mark.parametrize("argument", range(3))
def test_torch_func(integers, transform, argument):
    given = [integers(*shape, dtype=F32) for shape in [(2, 4), (3, 4), (3,)]]
    ours, theirs = (
        transform(lambda *each, f=f: f(*each).square().sum(), argument)(*given)
        for f in (gemmgen.linear, F.linear)
    )
    assert torch.equal(ours, theirs)


def test_autocast_reaches_the_functions(integers, device):
    x, weight = integers(4, 32, dtype=F32), integers(16, 32, dtype=F32)
    with torch.autocast(device, dtype=torch.bfloat16):
        expected = F.linear(x, weight)
        for got in gemmgen.linear(x, weight), gemmgen.matmul(x, weight.T, epilogue={"scale": 1}):
            torch.testing.assert_close(got, expected, rtol=0, atol=0)
        assert gemmgen.linear(x, weight, compute="tf32").dtype == F32


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_scales_as_checkpoints_ship_them(integers, dtype):
    x, weight = (integers(rows, 32, dtype=torch.float8_e4m3fn) for rows in (4, 16))
    half, rows = torch.tensor(0.5, dtype=dtype), 2 ** integers(16, 1, dtype=dtype)
    got = gemmgen.linear(
        x, weight, input_scale=half, weight_scale=rows, out_scale=half, out_dtype=F32
    )
    assert torch.equal(got, F.linear(x.float(), weight.float() * rows) / 4)


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ((9, 4, 1, 8), (4, 8, 6), [(4, 9)]),
        ((4, 9, 2, 8), (4, 1, 8, 6), [(4, 18)]),
        ((5, 1, 2, 8), (3, 8, 6), [(3, 10)]),
        ((2, 3, 8), (7, 2, 8, 6), [(7, 3)] * 2),
    ],
)
def test_a_broadcast_operand_is_not_copied(integers, launches, left, right, expected):
    a, b = integers(*left, dtype=F32), integers(*right, dtype=F32)
    got = gemmgen.matmul(a, b)
    assert torch.equal(got, a @ b) and got.is_contiguous()
    assert [(launch.batch, launch.m) for launch in launches] == expected
    assert all(0 <= launch.b - b.data_ptr() < b.nbytes for launch in launches)


def test_the_scalar_kernel_warns_once_with_the_cure(device):
    program = f"""
import sys; sys.path.append("tests/python")
import warnings, on_model, gemmgen, torch
warnings.simplefilter("always")
warnings.showwarning = lambda message, *_: print(message)
x = torch.ones(4, 32, device="{device}")
for compute in "tf32", "exact", "exact":
    gemmgen.linear(x, x.bfloat16(), compute=compute)
"""
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert said.returncode == 0 and said.stdout.count("only the scalar kernel") == 1
    assert 'Pass compute="tf32"' in said.stdout


def test_the_backward_makes_no_promise_of_constant_weights(integers, launches):
    x, weight = integers(4, 32).requires_grad_(), integers(16, 32).requires_grad_()
    gemmgen.linear(x, weight, constant_weights=True).sum().backward()
    assert [launch.flags for launch in launches] == [_library.CONSTANT_WEIGHTS, 0, 0]
