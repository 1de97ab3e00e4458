"""An optimized model under torch.compile."""

import copy

import gemmgen
import pytest
import torch
import torch.nn.functional as F
from gemmgen import _graph_pass, _native, _steps
from torch import nn
from torch._inductor import config

WIDTH = 32


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.k, self.v = (nn.Linear(WIDTH, n) for n in (WIDTH, 16, 16))
        self.out, self.gate, self.up, self.down, self.spelt, self.kept = (
            nn.Linear(WIDTH, WIDTH) for _ in range(6)
        )
        self.halves, self.drop = nn.Linear(WIDTH, 2 * WIDTH), nn.Dropout(0.0)

    def forward(self, x):
        q, k, v = (layer(x).view(-1, 16) for layer in (self.q, self.k, self.v))
        x = x + self.drop(self.out((q.view(-1, 2, 16) * (k + v)[:, None]).view(x.shape)))
        x = x + self.down(F.silu(self.gate(x)) * self.up(x))
        h = self.spelt(x)
        x = 0.5 * h * (1 + torch.tanh(0.7978845608 * (h + 0.044715 * torch.pow(h, 3.0))))
        gate, up = self.halves(x).chunk(2, -1)
        h = self.kept(F.gelu(gate, approximate="tanh") * up)
        return F.gelu(h) - h


@pytest.fixture
def compiled_calls(monkeypatch):
    """gemmgen's operators in each graph, after the pass."""
    graphs, fuse = [], _graph_pass.fuse

    def describe(node):
        if node.target is _native.stacked:
            return f"stacked {_steps.NAMES[node.args[-1] - 1] if node.args[-1] else ''}".strip()
        layer = _graph_pass.Layer(*node.args)
        step = _steps.NAMES[layer.activation - 1] if layer.activation else "bare"
        return "residual" if layer.residual is not None else step

    def record(graph):
        fuse(graph)
        ours = (_native.linear, _native.stacked)
        graphs.append([describe(node) for node in graph.nodes if node.target in ours])

    monkeypatch.setattr(_graph_pass, "fuse", record)
    torch._dynamo.reset()
    with (
        config.patch(fx_graph_cache=False),
        torch._functorch.config.patch(enable_autograd_cache=False),
    ):
        yield graphs


def pair(dynamic):
    plain = Block().bfloat16().eval()
    fused = copy.deepcopy(plain)
    gemmgen.optimize(fused)
    return plain, torch.compile(fused, fullgraph=True, dynamic=dynamic)


@torch.no_grad()
def test_inference_is_fused_with_its_residuals(compiled_calls):
    plain, compiled = pair(True)
    for rows in 3, 5:
        x = torch.randn(2, rows, WIDTH, dtype=torch.bfloat16)
        torch.testing.assert_close(compiled(x), plain(x), rtol=0.02, atol=0.02)
    assert compiled_calls == [
        ["stacked", "residual", "stacked swiglu", "residual", "gelu_tanh", "geglu", "bare"]
    ]


def test_training_keeps_what_its_backward_needs(compiled_calls):
    plain, compiled = pair(False)
    x = torch.randn(2, 3, WIDTH, dtype=torch.bfloat16)
    ours, theirs = (
        torch.autograd.grad(model(x).sum(), list(model.parameters())) for model in (compiled, plain)
    )
    torch.testing.assert_close(ours, theirs, rtol=0.05, atol=0.05)
    assert "gelu_tanh" not in compiled_calls[0] and len(compiled_calls[1]) > 10


def test_an_earlier_pass_still_runs_and_ours_is_added_once():
    seen = []
    with config.patch(post_grad_custom_pre_pass=seen.append):
        _graph_pass.install()
        _graph_pass.install()
        config.post_grad_custom_pre_pass(graph := torch.fx.Graph())
        assert seen == [graph] and config.post_grad_custom_pre_pass.uuid() is None


@pytest.mark.parametrize(
    "transform",
    [
        lambda layer: torch.func.vmap(lambda x: layer(x)),
        lambda layer: lambda x: torch.func.jvp(layer, (x,), (x,))[1],
        lambda layer: torch.func.grad(lambda x: layer(x).float().square().sum()),
        lambda layer: torch.autocast(layer.weight.device.type, dtype=torch.float16)(layer.forward),
    ],
)
def test_transforms_and_autocast_inside_a_compiled_function(integers, transform):
    plain, x = nn.Linear(8, 8).bfloat16(), integers(3, 8)
    swapped = copy.deepcopy(plain)
    gemmgen.swap_linear(swapped)
    torch._dynamo.reset()
    compiled = torch.compile(transform(swapped), fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(compiled(x), transform(plain)(x))
