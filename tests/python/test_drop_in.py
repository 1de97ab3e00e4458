"""A swapped layer against nn.Linear: the same result, or the same error."""

import copy
import io
import pickle
import threading

import gemmgen
import pytest
import torch
from gemmgen import _device, _library
from torch import func, fx, nn
from torch.autograd import forward_ad
from torch.nn.utils import parametrizations, prune
from torch.utils.checkpoint import checkpoint

F32, BF16 = torch.float32, torch.bfloat16


def filled(*shape, dtype=F32):
    """Exact in any order of summation, and the same for both layers."""
    values = torch.arange(torch.Size(shape).numel()) * 7 % 5 - 2
    return values.reshape(shape).to(dtype)


def make_layer(swapped, **settings):
    layer = nn.Linear(8, 6)
    layer.load_state_dict({"weight": filled(6, 8), "bias": filled(6)})
    if swapped:
        gemmgen.swap_linear(layer, **settings)
    return layer


def with_parameter(layer, name, value):
    setattr(layer, name, nn.Parameter(value))
    return layer


def gradients(layer, output, *others):
    return torch.autograd.grad(output.square().sum(), [*layer.parameters(), *others])


def trained(layer, x):
    return gradients(layer, layer(x.requires_grad_()), x)


def second_order(layer):
    x = filled(3, 8).requires_grad_()
    return gradients(layer, torch.autograd.grad(layer(x).square().sum(), x, create_graph=True)[0])


def under_autocast(layer, x):
    with torch.autocast(_device.KIND, dtype=BF16):
        output = layer(x)
    return output, gradients(layer, output)


def added_in_place(layer):
    layer = with_parameter(with_parameter(layer, "weight", filled(8, 8)), "bias", filled(8))
    x = filled(3, 8).requires_grad_()
    h = x * 1
    h += layer.requires_grad_(False)(h)
    return torch.autograd.grad(h.sum(), x)


def saved_shapes(layer):
    shapes = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: shapes.append(t.numel()), print):
        layer.requires_grad_(False)(filled(3, 8).requires_grad_())
    return torch.tensor(shapes)


def dual(layer):
    with forward_ad.dual_level():
        return tuple(forward_ad.unpack_dual(layer(forward_ad.make_dual(filled(8), filled(8)))))


def reloaded(module):
    file = io.BytesIO()
    torch.jit.save(module, file)
    return torch.jit.load(io.BytesIO(file.getvalue()))


def exported(layer, strict):
    program = torch.export.export(layer, (filled(3, 8),), strict=strict)
    assert "gemmgen." not in program.graph_module.code
    return program.module()(filled(3, 8))


def hooked(layer):
    layer.register_forward_pre_hook(lambda _, given: given[0] + 1)
    layer.register_forward_hook(lambda *given: given[2] * 2)
    layer.register_full_backward_hook(lambda _, of_input, of_output: (of_input[0] * 3,))
    return trained(layer, filled(3, 8))


def in_a_thread(layer):
    found, x = [], filled(3, 8)
    thread = threading.Thread(target=lambda: found.append(layer(x)))
    thread.start()
    thread.join()
    return found


def nested(layout):
    return torch.nested.nested_tensor([filled(2, 8), filled(3, 8)], layout=layout)


def batched_gradients(layer):
    x = filled(3, 8).requires_grad_()
    return torch.autograd.grad(layer(x), x, filled(2, 3, 6), is_grads_batched=True)


class Tagged(torch.Tensor):
    pass


SERVED = {
    "a vector": lambda layer: trained(layer, filled(8)),
    "four dimensions": lambda layer: trained(layer, filled(2, 1, 3, 8)),
    "no rows": lambda layer: trained(layer, filled(0, 2, 8)),
    "turned": lambda layer: trained(layer, filled(8, 3).T),
    "permuted": lambda layer: trained(layer, filled(3, 2, 8).transpose(0, 1)),
    "expanded": lambda layer: layer(filled(1, 8).expand(4, 8)),
    "negated lazily": lambda layer: layer(torch._neg_view(filled(3, 8))),
    "FP16": lambda layer: trained(layer.half(), filled(3, 8).half()),
    "no bias": lambda layer: (setattr(layer, "bias", None), trained(layer, filled(3, 8)))[1],
    "a turned weight": lambda layer: trained(
        with_parameter(layer, "weight", filled(8, 6).T), filled(3, 8)
    ),
    "by keyword": lambda layer: layer(input=filled(3, 8)),
    "inference mode": lambda layer: torch.inference_mode()(layer)(filled(3, 8)),
    "an output changed in place": lambda layer: gradients(layer, layer(filled(2, 3, 8)).relu_()),
    "second order": second_order,
    "batched gradients": batched_gradients,
    "autocast": lambda layer: under_autocast(layer, filled(3, 8)),
    "autocast of mixed types": lambda layer: under_autocast(layer, filled(3, 8).half()),
    "frozen, added in place": added_in_place,
    "frozen keeps no input": saved_shapes,
    "hooks": hooked,
    "checkpointed": lambda layer: gradients(
        layer, checkpoint(layer, filled(3, 8), use_reentrant=False)
    ),
    "pruned": lambda layer: trained(prune.l1_unstructured(layer, "weight", 9), filled(3, 8)),
    "spectral norm": lambda layer: parametrizations.spectral_norm(layer)(filled(3, 8)),
    "other parameters": lambda layer: func.functional_call(
        layer, {"weight": filled(6, 8) + 1}, filled(3, 8)
    ),
    "copied": lambda layer: copy.deepcopy(layer)(filled(3, 8)),
    "pickled": lambda layer: pickle.loads(pickle.dumps(layer))(filled(3, 8)),
    "a thread": in_a_thread,
}

LEFT = {
    "FP64": lambda layer: trained(layer.double(), filled(3, 8).double()),
    "FP64 under autocast": lambda layer: under_autocast(layer.double(), filled(3, 8).double()),
    "complex": lambda layer: layer.to(torch.complex64)(filled(3, 8, dtype=torch.complex64)),
    "meta": lambda layer: torch.tensor(layer.to("meta")(filled(3, 8).to("meta")).shape),
    "nested": lambda layer: layer(nested(torch.strided)).unbind(),
    "jagged": lambda layer: layer(nested(torch.jagged)).unbind(),
    "a sparse input": lambda layer: layer(filled(3, 8).to_sparse()),
    "a sparse weight": lambda layer: with_parameter(layer, "weight", filled(6, 8).to_sparse_csr())(
        filled(3, 8)
    ),
    "a vector for a weight": lambda layer: (
        setattr(layer, "bias", None),
        with_parameter(layer, "weight", filled(8))(filled(3, 8)),
    )[1],
    "a broadcast bias": lambda layer: with_parameter(layer, "bias", filled(1))(filled(3, 8)),
    "a subclass": lambda layer: layer(filled(3, 8).as_subclass(Tagged)),
    "grad": lambda layer: func.grad(lambda x: layer(x).square().sum())(filled(3, 8)),
    "vmap": lambda layer: func.vmap(layer)(filled(2, 3, 8)),
    "hessian": lambda layer: func.hessian(lambda x: layer(x).square().sum())(filled(8)),
    "dual": dual,
    "fx": lambda layer: fx.symbolic_trace(nn.Sequential(layer))(filled(3, 8)),
    "script": lambda layer: reloaded(torch.jit.script(layer))(filled(3, 8)),
    "trace": lambda layer: reloaded(torch.jit.trace(layer, filled(3, 8), check_trace=False))(
        filled(5, 8)
    ),
    "export": lambda layer: exported(layer, False),
    "strict export": lambda layer: exported(layer, True),
}

REFUSED = {
    "a wrong width": lambda layer: layer(filled(3, 7)),
    "no dimensions": lambda layer: layer(filled()),
    "another type": lambda layer: layer(filled(3, 8, dtype=BF16)),
    "a bias of another type": lambda layer: with_parameter(layer, "bias", filled(6).half())(
        filled(3, 8)
    ),
    "no tensor": lambda layer: layer([1.0] * 8),
    "a changed input": lambda layer: (y := layer(x := filled(3, 8)), x.neg_(), y.sum().backward()),
}


def outcome(case, swapped):
    torch.manual_seed(0)
    if case in (LEFT["script"], LEFT["trace"]) and not hasattr(torch.jit, "script"):
        pytest.skip("this PyTorch has no TorchScript")
    return case(make_layer(swapped))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*SERVED, *LEFT])
def test_the_result_is_that_of_nn_linear(name):
    ours, theirs = (outcome({**SERVED, **LEFT}[name], swapped) for swapped in (True, False))
    assert type(ours) is type(theirs)
    torch.testing.assert_close(ours, theirs, check_stride=isinstance(ours, torch.Tensor))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [*SERVED, *LEFT])
def test_only_what_is_served_runs_on_gemmgen(launches, name):
    outcome({**SERVED, **LEFT}[name], True)
    assert bool(launches) == (name in SERVED)


@pytest.mark.parametrize("name", REFUSED)
def test_the_error_is_that_of_nn_linear(name):
    errors = []
    for swapped in True, False:
        with pytest.raises((RuntimeError, TypeError)) as caught:
            outcome(REFUSED[name], swapped)
        errors.append((caught.type, str(caught.value)[:60]))
    assert errors[0] == errors[1]


@pytest.fixture
def tf32():
    torch.set_float32_matmul_precision("high")
    yield
    torch.set_float32_matmul_precision("highest")


def test_fp32_is_left_to_tf32_unless_it_must_be_batch_invariant(launches, tf32):
    make_layer(True)(filled(3, 8))
    assert not launches
    make_layer(True, batch_invariant=True)(filled(3, 8))
    make_layer(True).bfloat16()(filled(3, 8, dtype=BF16))
    assert len(launches) == 2


def test_other_gpus_are_left_to_pytorch(launches, monkeypatch):
    monkeypatch.setattr(_device, "is_fast", lambda tensor: False)
    layer = make_layer(True)
    layer(filled(3, 8))
    assert not launches and "only on Hopper" in gemmgen.optimize(layer).left[""]


@pytest.mark.parametrize(
    ("change", "kept"),
    [
        (lambda layer: None, True),
        (parametrizations.weight_norm, False),
        (lambda layer: layer.register_forward_pre_hook(lambda *_: None), False),
        (lambda layer: setattr(layer, "_hf_hook", object()), False),
    ],
)
def test_the_promise_is_dropped_for_weights_that_are_written_at_each_call(launches, change, kept):
    layer = make_layer(True, constant_weights=True)
    change(layer)
    layer(filled(3, 8))
    assert [launch.flags for launch in launches] == [kept * _library.CONSTANT_WEIGHTS]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("batch_first", [False, True])
@torch.no_grad()
def test_the_count_is_of_layers_that_run(launches, batch_first):
    model = nn.TransformerEncoderLayer(16, 2, 32, batch_first=batch_first).eval()
    count = gemmgen.swap_linear(model)
    model(torch.randn(2, 3, 16))
    assert count == len(launches) == (0 if batch_first else 2)
