"""optimize, on modules as people write them."""

import copy
import functools
import importlib.util
import io
import pickle

import gemmgen
import pytest
import torch
import torch.nn.functional as F
from gemmgen import _activations
from torch import nn

WIDTH = 32
NEEDS_TORCHSCRIPT = pytest.mark.skipif(
    not hasattr(torch.jit, "script"), reason="this PyTorch has no TorchScript"
)


class Layers(nn.Module):
    def __init__(self, act=None):
        super().__init__()
        self.a, self.b, self.c = (nn.Linear(WIDTH, WIDTH) for _ in range(3))
        self.act = nn.SiLU() if act is None else act


class Gate(Layers):
    def forward(self, x):
        return self.c(self.act(self.a(x)) * self.b(x))


class GateInSteps(Layers):
    def forward(self, x):
        up = self.b(x)
        gate = self.a(x)
        gate = F.gelu(gate, approximate="tanh")
        x = up * gate
        return self.c(x)


class Chunks(Layers):
    def forward(self, x):
        both = self.a(x)
        gate, both = both.chunk(2, dim=-1)
        return both * self.act(gate)


class InBranchesAndHelpers(Layers):
    def helper(self, x):
        return torch.nn.functional.relu(self.b(x + 1))

    def forward(self, x, times=2, *, scale=0.5):
        for _ in range(times):
            if not self.training:
                x = self.a(x)
                x = self.act(x)
        return self.helper(x) * scale + self.c(x + 2).tanh()


class Attention(Layers):
    def forward(self, x):
        q = self.a(x).view(-1, 8)
        rows = x.shape[0]
        k, v = self.b(x).view(-1, 8), self.c(x).view(-1, 8)
        return (q * k + v).view(rows, -1)


class GroupedAttention(Layers):
    def __init__(self):
        super().__init__()
        self.b, self.c = nn.Linear(WIDTH, 8), nn.Linear(WIDTH, 8)

    def forward(self, x):
        q = self.a(x).view(-1, 8).transpose(0, 1)
        k = self.b(x).view(-1, 8).transpose(0, 1)
        v = self.c(x).view(-1, 8).transpose(0, 1)
        return q.T @ (k * v)


class NeedsContiguousOutputs(GroupedAttention):
    def forward(self, x):
        q, k, v = self.a(x), self.b(x), self.c(x)
        return torch.cat([q.view(-1), k.view(-1), v.view(-1)])


def doubled(method):
    @functools.wraps(method)
    def wrapper(*arguments):
        return 2 * method(*arguments)

    return wrapper


class Decorated(Layers):
    @doubled
    @doubled
    def forward(self, x):
        return self.act(self.a(x))


class Inherits(Gate):
    def forward(self, x):
        return super().forward(x) + self.act(self.c(x))


class ReadsThePreActivation(Layers):
    def forward(self, x):
        h = self.a(x)
        y = self.act(h)
        return y + h


class ReadsItOnTheNextLap(Layers):
    def forward(self, x):
        h = x
        for _ in range(2):
            x = x + h
            h = self.a(x)
            x = self.act(h)
        return x


class ReadsItInAClosure(Layers):
    def forward(self, x):
        def later():
            return h

        h = self.a(x)
        y = self.act(h)
        return y + later()


class RebindsTheInput(Layers):
    def forward(self, x):
        x = self.a(x)
        y = self.b(x)
        x = x * 2
        return y + self.c(x)


class ChangesTheInput(Layers):
    def forward(self, x):
        x = x.clone()
        y = self.a(x)
        x.mul_(2)
        return y + self.b(x)


class ChangesTheInputByAnAlias(Layers):
    def forward(self, x):
        x = x.clone()
        alias = x[:1]
        y = self.a(x)
        alias += 1
        return y + self.b(x)


class CallsConditionally(Layers):
    def forward(self, x):
        return self.a(x) + (self.b(x) if self.training else 0)


class TakesTheWeight(Layers):
    def forward(self, x):
        return F.linear(self.a(x), self.b.weight, self.b.bias) + self.c(x * 2)


def sequence():
    return nn.Sequential(
        nn.Linear(WIDTH, WIDTH), nn.GELU(), nn.Linear(WIDTH, WIDTH), nn.PReLU(), nn.Linear(WIDTH, 8)
    )


def pair(make):
    plain = make().bfloat16().eval()
    fused = copy.deepcopy(plain)
    return plain, fused, gemmgen.optimize(fused)


def assert_agree(fused, plain, x=None):
    x = torch.randn(5, WIDTH, dtype=torch.bfloat16) if x is None else x
    torch.testing.assert_close(fused(x), plain(x), rtol=0.02, atol=0.02)


# With each one's launches, and its layers that are fused.
MODULES = {
    Gate: (2, "ab"),
    GateInSteps: (2, "ab"),
    Chunks: (1, "a"),
    InBranchesAndHelpers: (4, "abc"),
    GroupedAttention: (1, "abc"),
    NeedsContiguousOutputs: (2, "abc"),
    Decorated: (1, "a"),
    Attention: (1, "abc"),
    sequence: (3, "0"),
    ReadsThePreActivation: (1, ""),
    ReadsItOnTheNextLap: (2, ""),
    ReadsItInAClosure: (1, ""),
    RebindsTheInput: (3, ""),
    ChangesTheInput: (2, ""),
    ChangesTheInputByAnAlias: (2, ""),
    CallsConditionally: (1, ""),
    TakesTheWeight: (2, ""),
}


@pytest.mark.parametrize("make", [*MODULES, Inherits])
def test_results_and_gradients_stay(make):
    plain, fused, _ = pair(make)
    with torch.no_grad():
        assert_agree(fused, plain)
        assert_agree(fused.train(), plain.train())
    if make in (ChangesTheInput, ChangesTheInputByAnAlias):
        return  # PyTorch has no gradient for these.
    x = torch.randn(5, WIDTH, dtype=torch.bfloat16)
    for model in plain, fused:
        model(x).sum().backward()
    ours, theirs = ([each.grad for each in model.parameters()] for model in (fused, plain))
    torch.testing.assert_close(ours, theirs, rtol=0.03, atol=0.1)


@pytest.mark.parametrize("make", MODULES)
@torch.no_grad()
def test_the_report_tells_what_is_launched(launches, make):
    _, fused, report = pair(make)
    fused(torch.randn(5, WIDTH, dtype=torch.bfloat16))
    named = "".join(name for name, how in report.running.items() if how != "alone")
    assert (len(launches), named) == MODULES[make]


@pytest.mark.parametrize("make", [Gate, Chunks])
@torch.no_grad()
def test_a_gate_in_fp32_is_not_given_to_the_scalar_kernel(launches, make):
    model = make()
    assert all(how.startswith("alone") for how in gemmgen.optimize(model).running.values())
    model(torch.randn(5, WIDTH))
    assert {launch.n for launch in launches} == {WIDTH}


def test_the_report_says_what_was_left_and_why():
    class Own(nn.Linear):
        pass

    model = nn.ModuleDict(
        {
            "blocks": nn.ModuleList([Gate(), Gate()]).bfloat16(),
            "own": Own(8, 8),
            "wide": nn.Linear(8, 8).double(),
            "taken": TakesTheWeight(),
            "wrapped": nn.Linear(8, 8),
        }
    )
    model["wrapped"].forward = model["wrapped"].forward
    report = gemmgen.optimize(model)
    assert list(report.left) == ["own", "wide", "taken.b", "wrapped"]
    text = " ".join(str(report).split())
    assert "Layers on gemmgen: 8 blocks.*.a (2) a and b, fused with swiglu: one launch" in text
    assert "wide its weight is torch.float64" in text


class Quick(nn.Module):
    def forward(self, x):
        return x * torch.sigmoid(1.702 * x)


class SpeltOut(nn.Module):
    def forward(self, x):
        return 0.5 * x * (1 + torch.tanh(0.7978845608 * x * (1 + 0.044715 * x * x)))


class Clipped(nn.Module):
    def forward(self, x):
        return F.gelu(x).clamp(max=1e4)


def test_an_activation_is_known_by_its_values():
    known = {SpeltOut(): "gelu_tanh", nn.GELU(): "gelu_erf", nn.ReLU(True): "relu", F.silu: "silu"}
    unknown = [Quick(), Clipped(), nn.ReLU6(), nn.RReLU(0, 0.1), nn.Softmax(-1), nn.GLU(), print]
    assert {each: _activations.step_of(each) for each in known} == known
    assert not any(map(_activations.step_of, unknown))


class Doubled(nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, x):
        return 2 * self.layer(x)


@pytest.mark.parametrize("make", [Gate, Attention, Chunks])
@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.a.register_forward_hook(lambda *given: given[2] + 1),
        lambda model: model.act.register_forward_pre_hook(lambda _, given: given[0] + 1),
        lambda model: setattr(model, "a", Doubled(model.a)),
        lambda model: setattr(model, "act", nn.Tanh()),
        lambda model: setattr(model.a, "weight", nn.Parameter(model.a.weight * 2)),
        lambda model: setattr(model.b, "bias", None),
        lambda model: model.b.weight.mul_(2),
        lambda model: nn.utils.parametrize.register_parametrization(model.a, "weight", nn.Tanh()),
        lambda model: model.load_state_dict({n: -v for n, v in model.state_dict().items()}),
    ],
)
@torch.no_grad()
def test_later_changes_take_effect(make, change):
    plain, fused, _ = pair(make)
    change(plain)
    change(fused)
    assert_agree(fused, plain)


@torch.no_grad()
def test_a_changed_or_sliced_sequence():
    plain, fused, _ = pair(sequence)
    assert_agree(fused[1:], plain[1:])
    assert_agree(fused[:2], plain[:2])
    plain[1] = fused[1] = nn.Tanh()
    assert_agree(fused, plain)
    assert_agree(fused.append(nn.ReLU()), plain.append(nn.ReLU()))


def test_the_state_dict_is_as_it_was_and_there_is_no_second_copy(tmp_path):
    safetensors = pytest.importorskip("safetensors.torch")
    plain = Attention().bfloat16()
    fused = copy.deepcopy(plain)
    parameters = list(fused.parameters())
    gemmgen.optimize(fused)
    assert all(a is b for a, b in zip(fused.parameters(), parameters, strict=True))
    assert fused.b.weight.data_ptr() == fused.a.weight.data_ptr() + fused.a.weight.nbytes
    assert all(each.untyped_storage().nbytes() == each.nbytes for each in parameters)
    files = io.BytesIO(), io.BytesIO()
    for model, file in zip((plain, fused), files, strict=True):
        torch.save(model.state_dict(), file)
    assert files[0].getvalue() == files[1].getvalue()
    safetensors.save_file(fused.state_dict(), tmp_path / "model.safetensors")
    loaded = safetensors.load_file(tmp_path / "model.safetensors")
    torch.testing.assert_close(loaded, plain.state_dict(), rtol=0, atol=0, check_device=False)


@pytest.mark.parametrize(
    "remake",
    [
        copy.deepcopy,
        lambda model: pickle.loads(pickle.dumps(model)),
        lambda model: model.float().bfloat16(),
        lambda model: (gemmgen.optimize(model), model)[1],
    ],
)
@torch.no_grad()
def test_a_model_stays_fused(launches, remake):
    plain, fused, _ = pair(Gate)
    assert_agree(remake(fused), plain)
    assert len(launches) == 2


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("make", [Gate, Attention, sequence])
@pytest.mark.parametrize(
    "convert",
    [
        pytest.param(lambda model, x: torch.jit.script(model), marks=NEEDS_TORCHSCRIPT),
        pytest.param(
            lambda m, x: torch.jit.trace(m, x, check_trace=False), marks=NEEDS_TORCHSCRIPT
        ),
        lambda model, x: torch.fx.symbolic_trace(model),
        lambda model, x: torch.export.export(model, (x,)).module(),
    ],
)
@torch.no_grad()
def test_a_fused_model_converts_to_plain_pytorch(launches, make, convert):
    plain, fused, _ = pair(make)
    x = torch.randn(5, WIDTH, dtype=torch.bfloat16)
    assert torch.equal(convert(fused, x)(x), plain(x)) and not launches


class Final(Gate):
    def __init_subclass__(cls):
        raise TypeError("this takes no subclass")


@pytest.mark.parametrize("make", [Final, lambda: torch.fx.symbolic_trace(Gate())])
@torch.no_grad()
def test_a_class_with_rules_of_its_own_is_only_swapped(make):
    plain, fused, report = pair(make)
    assert set(report.running.values()) == {"alone"}
    assert_agree(pickle.loads(pickle.dumps(fused)), plain)


def test_restore():
    plain, fused, _ = pair(Gate)
    gemmgen.restore(fused)
    for ours, theirs in zip(fused.modules(), plain.modules(), strict=True):
        assert type(ours) is type(theirs) and vars(ours).keys() == vars(theirs).keys()
    assert all(each.untyped_storage().resizable() for each in fused.parameters())


def test_code_that_is_no_longer_in_its_file_is_not_rewritten(tmp_path):
    path = tmp_path / "edited.py"
    source = "import torch\nclass M(torch.nn.Module):\n  def forward(s, x): return s.a(x).relu() + "
    path.write_text(source + "1\n")
    spec = importlib.util.spec_from_file_location("edited", path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    path.write_text(source + "2\n")
    model = module.M()
    model.a = nn.Linear(8, 8)
    assert gemmgen.optimize(model).running == {"a": "alone"}
