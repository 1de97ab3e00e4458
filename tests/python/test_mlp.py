"""gemmgen.mlp, against FP64 autograd of the same block in PyTorch."""

import functools
import math

import gemmgen
import pytest
import torch
import torch.nn.functional as F
from gemmgen import _forms, _steps
from torch.utils.checkpoint import checkpoint
from torch.utils.flop_counter import FlopCounterMode

ROWS, WIDTH, INNER = (3, 11), 40, 72


def stock(x, up, down, up_bias=None, down_bias=None, *, activation):
    y = F.linear(x, up, up_bias)
    halves = y.chunk(2, -1) if activation in _steps.GATES else (y,)
    return F.linear(_forms.FUNCTIONS[activation](*halves), down, down_bias)


def block(activation, dtype=torch.bfloat16, biased=True):
    wide = INNER * (1 + (activation in _steps.GATES))
    tensors = [torch.randn(*ROWS, WIDTH), torch.randn(wide, WIDTH) / 6, torch.randn(24, INNER) / 8]
    tensors += [torch.randn(wide), torch.randn(24)] * biased
    return [each.to(dtype).requires_grad_() for each in tensors]


def results(function, tensors, activation):
    y = function(*tensors, activation=activation)
    grad = torch.linspace(-1, 1, y.numel()).roll(7).view(y.shape).bfloat16().to(y.dtype)
    return [y, *torch.autograd.grad(y, [each for each in tensors if each.requires_grad], grad)]


def assert_as_close_as_stock(ours, tensors, activation):
    exact = [each.detach().double().requires_grad_(each.requires_grad) for each in tensors]
    rivals = results(stock, tensors, activation), results(stock, exact, activation)
    for mine, theirs, true in zip(ours, *rivals, strict=True):
        assert mine.dtype == theirs.dtype and mine.shape == true.shape
        assert (mine - true).norm() <= 1.25 * (theirs - true).norm()


@pytest.mark.parametrize("activation", _steps.ACTIVATIONS)
def test_gradients_are_as_close_as_pytorchs_and_repeat(activation):
    tensors = block(activation, biased=activation not in ("silu", "geglu"))
    ours = results(gemmgen.mlp, tensors, activation)
    assert_as_close_as_stock(ours, tensors, activation)
    assert all(map(torch.equal, ours, results(gemmgen.mlp, tensors, activation)))


@pytest.mark.parametrize("activation", ["gelu_tanh", "swiglu"])
def test_a_step_is_six_products_and_pytorch_computes_no_activation(activation):
    tensors = block(activation)
    with FlopCounterMode(display=False) as ours:
        results(gemmgen.mlp, tensors, activation)
    with FlopCounterMode(display=False) as theirs:
        results(stock, tensors, activation)
    for_the_second_bias = 2 * math.prod(ROWS) * len(tensors[4])
    assert ours.get_total_flops() == theirs.get_total_flops() + for_the_second_bias
    assert {str(op) for op in ours.get_flop_counts()["Global"]} == {
        f"gemmgen._{name}" for name in ("linear", "mlp_activate", "mlp_differentiate")
    }


def kept_bytes(function, tensors, activation):
    kept = {}

    def note(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
        function(*tensors, activation=activation)
    return sum(kept.values())


@pytest.mark.parametrize("activation", ["relu", "gelu_tanh", "swiglu"])
@pytest.mark.parametrize("frozen", [(), (0,), (1, 2), (0, 1, 3)])
def test_frozen_parts_and_what_is_kept(activation, frozen):
    tensors = [each.requires_grad_(i not in frozen) for i, each in enumerate(block(activation))]
    if 3 not in frozen:
        assert_as_close_as_stock(results(gemmgen.mlp, tensors, activation), tensors, activation)
    assert kept_bytes(gemmgen.mlp, tensors, activation) <= kept_bytes(stock, tensors, activation)


@pytest.mark.parametrize("activation", ["gelu_tanh", "swiglu"])
def test_checkpoints_compiling_and_autocast_give_the_same_bits(activation, device):
    tensors = block(activation)
    plain = results(gemmgen.mlp, tensors, activation)

    def checkpointed(*given, **keywords):
        return checkpoint(gemmgen.mlp, *given, use_reentrant=False, **keywords)

    for function in checkpointed, torch.compile(gemmgen.mlp, fullgraph=True, backend="aot_eager"):
        assert all(map(torch.equal, plain, results(function, tensors, activation)))
    wide = [each.detach().float().requires_grad_() for each in tensors]
    cast = results(torch.autocast(device, torch.bfloat16)(gemmgen.mlp), wide, activation)
    assert all(torch.equal(a.float(), b.float()) for a, b in zip(plain, cast, strict=True))


def test_what_cannot_be_fused_is_still_right():
    for dtype in torch.float32, torch.float64:
        tensors = block("swiglu", dtype)
        torch.testing.assert_close(*(results(f, tensors, "swiglu") for f in (gemmgen.mlp, stock)))
    x, *rest = block("gelu_erf")
    empty = [x[:0].detach().requires_grad_(), *rest]
    torch.testing.assert_close(*(results(f, empty, "gelu_erf") for f in (gemmgen.mlp, stock)))
    with torch.no_grad():
        ours, theirs = (f(x, *rest, activation="gelu_erf") for f in (gemmgen.mlp, stock))
    torch.testing.assert_close(ours, theirs, atol=0.03, rtol=0.02)


def test_mistakes_are_named():
    x, up, down, up_bias, _ = block("relu")
    with pytest.raises(ValueError, match="activation is 'gelu'; it takes relu, gelu_tanh"):
        gemmgen.mlp(x, up, down, activation="gelu")
    with pytest.raises(ValueError, match=r"needs an up_weight \[2 \* I, H\]"):
        gemmgen.mlp(x, up, down, activation="swiglu")
    with pytest.raises(ValueError, match=r"down_bias has the shape \(72,\), not \(24,\)"):
        gemmgen.mlp(x, up, down, None, up_bias, activation="relu")


@pytest.mark.parametrize("activation", ["relu", "tanh", "gelu_tanh", "swiglu"])
def test_second_derivatives(activation):
    def penalised(*tensors, function, activation):
        y = function(*tensors, activation=activation)
        (of_x,) = torch.autograd.grad(y.square().sum(), tensors[0], create_graph=True)
        return of_x

    tensors = block(activation)
    exact = [each.detach().double().requires_grad_() for each in tensors]
    ours, theirs, true = (
        results(functools.partial(penalised, function=function), given, activation)
        for function, given in ((gemmgen.mlp, tensors), (stock, tensors), (stock, exact))
    )
    for mine, rival, wanted in zip(ours, theirs, true, strict=True):
        assert (mine - wanted).norm() <= 1.5 * (rival - wanted).norm()


@pytest.mark.parametrize("activation", ["gelu_tanh", "swiglu"])
def test_weights_stored_the_other_way_get_gradients_stored_so(activation):
    tensors = block(activation)
    tensors[1:3] = [each.detach().t().contiguous().t().requires_grad_() for each in tensors[1:3]]
    ours = results(gemmgen.mlp, tensors, activation)
    assert_as_close_as_stock(ours, tensors, activation)
    assert [each.stride() for each in ours[2:4]] == [each.stride() for each in tensors[1:3]]
