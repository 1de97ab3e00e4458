"""Fuses gemmgen's layers in the graphs that Inductor compiles. It leaves other graphs alone."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import fx
from torch._guards import detect_fake_mode
from torch._inductor import config
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files
from torch._subclasses.fake_tensor import unset_fake_temporarily
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

from gemmgen import _activations, _native, _steps

aten = torch.ops.aten
_CAST = torch.ops.prims.convert_element_type.default


class Layer(NamedTuple):
    """The arguments of gemmgen::_linear."""

    input: fx.Node
    weight: fx.Node
    bias: fx.Node | None
    residual: fx.Node | None
    activation: int
    by_rows: bool
    flags: int


def _layer_of(node: Any) -> Layer | None:
    is_ours = isinstance(node, fx.Node) and node.target is _native.linear
    return Layer(*node.args) if is_ours else None


def _bare_layer_of(node: Any) -> Layer | None:
    layer = _layer_of(node)
    return layer if layer and not layer.activation and layer.residual is None else None


def _are_alike(first: Any, second: Any) -> bool:
    one, other = (getattr(node, "meta", {}).get("val") for node in (first, second))
    return (
        isinstance(one, torch.Tensor)
        and isinstance(other, torch.Tensor)
        and (one.dtype, one.device, one.dim()) == (other.dtype, other.device, other.dim())
        and statically_known_true(sym_eq(one.shape, other.shape))
    )


def _only_user(node: fx.Node, target: Any) -> fx.Node | None:
    return next(
        (user for user in node.users if len(node.users) == 1 and user.target is target), None
    )


def _insert(before: fx.Node, target: Any, *arguments: Any) -> fx.Node:
    with before.graph.inserting_before(before):
        node = before.graph.call_function(target, arguments)
    values = fx.map_arg(arguments, lambda each: each.meta["val"])
    with detect_fake_mode(values):  # type: ignore[union-attr]
        node.meta["val"] = target(*values)
    return node


def _erase(node: fx.Node) -> None:
    """With the nodes that only it needed, back to the layers."""
    inputs = [] if _layer_of(node) else node.all_input_nodes
    node.graph.erase_node(node)
    for each in inputs:
        if not each.users and each.op == "call_function" and not each._erased:
            _erase(each)


def _replace(old: fx.Node, target: Any, *arguments: Any) -> None:
    old.replace_all_uses_with(_insert(old, target, *arguments))
    _erase(old)


def _evaluate(node: fx.Node, start: fx.Node, values: dict[fx.Node, Any]) -> Any:
    """The node's value for the probe, or None if it is not elementwise in `start` alone."""
    if not all(each in values for each in node.all_input_nodes):
        return None
    if node.target is _CAST:  # Only between the layer's type and the one that steps work in.
        harmless = node.args[1] in (torch.float32, start.meta["val"].dtype)
        return values[node.all_input_nodes[0]] if harmless else None
    target: Any = node.target
    if torch.Tag.pointwise not in getattr(target, "tags", ()) or node.is_impure():
        return None
    return target(
        *fx.map_arg(node.args, values.__getitem__), **fx.map_arg(node.kwargs, values.__getitem__)
    )


def _activation_after(start: fx.Node) -> tuple[fx.Node, str] | None:
    """Its last node and its step, if nothing else reads `start` or a value on the way.

    Activations arrive in pieces that differ between versions, so they are run, not matched.
    """
    found, waiting, node = None, set(start.users), start
    with unset_fake_temporarily():
        values = {start: _activations.probe()}
        while waiting:
            node = node.next
            if node not in waiting:
                continue
            values[node] = _evaluate(node, start, values)
            if values[node] is None:
                break
            waiting.remove(node)
            if not waiting and _are_alike(node, start):
                step = _activations.step_that_gives(values[node])
                found = (node, step) if step else found
            waiting.update(node.users)
    return found


def _gate_after(start: fx.Node) -> tuple[fx.Node, Any, int] | None:
    """For activation(start) * other: the product, the other factor, and the gate's code."""
    last, step = _activation_after(start) or (start, "")
    product = _only_user(last, aten.mul.Tensor)
    in_fp32 = start.meta["val"].dtype is torch.float32  # Only the scalar kernel has such gates.
    if step not in _activations.GATES or not product or in_fp32:
        return None
    others: list[Any] = [each for each in product.args if each is not last]
    if not others or not _are_alike(others[0], last) or len(others[0].users) != 1:
        return None
    return product, others[0], _steps.code_of(_activations.GATES[step])


def _can_stack(first: Layer, second: Layer) -> bool:
    same_call = first.input is second.input and first.flags == second.flags
    return same_call and not (first.by_rows or second.by_rows)


def _drop_copy(node: fx.Node) -> None:
    """Dropout leaves one behind in eval mode."""
    copy = _only_user(node, aten.clone.default)
    if copy and copy.meta["val"].is_contiguous():
        copy.replace_all_uses_with(node)
        node.graph.erase_node(copy)


def _fuse_gate(node: fx.Node) -> None:
    gate = _bare_layer_of(node)
    found = gate and _gate_after(node)
    up = found and _bare_layer_of(found[1])
    if gate and found and up and _can_stack(gate, up):
        _replace(found[0], _native.stacked, *gate[:3], *up[1:3], None, None, gate.flags, found[2])


def _fuse_halves(node: fx.Node) -> None:
    layer, split = _bare_layer_of(node), _only_user(node, aten.split.Tensor)
    if not layer or not split:
        return
    halves = {each.args[1]: each for each in split.users if each.target is operator.getitem}
    along_n = split.args[2:] in ((-1,), (node.meta["val"].dim() - 1,))
    if along_n and len(split.meta["val"]) == len(halves) == len(split.users) == 2:
        found = _gate_after(halves[0])
        if found and found[1] is halves[1]:
            _replace(found[0], _native.linear, *layer._replace(activation=found[2]))


def _fuse_activation(node: fx.Node) -> None:
    layer = _bare_layer_of(node)
    if layer and (found := _activation_after(node)):
        _replace(found[0], _native.linear, *layer._replace(activation=_steps.code_of(found[1])))


def _fuse_residual(node: fx.Node) -> None:
    layer, total = _bare_layer_of(node), _only_user(node, aten.add.Tensor)
    if not layer or not total or total.kwargs:
        return
    others: list[Any] = [each for each in total.args if each is not node]
    # With any other, the sum would have other strides.
    if others and _are_alike(others[0], node) and others[0].meta["val"].is_contiguous():
        _replace(total, _native.linear, *layer._replace(residual=others[0]))


def _stack(group: list[fx.Node]) -> None:
    layers = [Layer(*node.args) for node in group]  # type: ignore[arg-type]
    parameters = [*(each for layer in layers for each in layer[1:3]), None, None][:6]
    whole = _insert(group[0], _native.stacked, layers[0].input, *parameters, layers[0].flags, 0)
    start = 0
    for node in group:
        end = start + node.meta["val"].shape[-1]
        _replace(node, aten.slice.Tensor, whole, -1, start, end)
        start = end


def _fuse_siblings(graph: fx.Graph) -> None:
    """Up to three layers in a row on one input. Their readers then take strided slices."""
    if graph.find_nodes(op="call_function", target=aten.as_strided.default):
        return
    groups: list[list[fx.Node]] = [[]]
    for node in filter(_layer_of, graph.nodes):
        layer, first = _bare_layer_of(node), groups[-1] and _layer_of(groups[-1][0])
        movable = (
            layer
            and isinstance(node.meta["val"].shape[-1], int)
            and all(each is None or each.op == "placeholder" for each in layer[1:3])
        )
        if not (layer and first and movable and _can_stack(first, layer) and len(groups[-1]) < 3):
            groups.append([])
        if movable:
            groups[-1].append(node)
    for group in groups:
        if len(group) > 1:
            _stack(group)


def fuse(graph: fx.Graph) -> None:
    for rule in _drop_copy, _fuse_gate, _fuse_halves, _fuse_activation, _fuse_residual:
        for node in graph.find_nodes(op="call_function", target=_native.linear):
            if not node._erased:
                rule(node)
    _fuse_siblings(graph)


class _Pass(CustomGraphPass):
    def __init__(self, earlier: list[Callable[[fx.Graph], object]]) -> None:
        self.earlier = earlier

    def __call__(self, graph: fx.Graph) -> None:
        for each in (*self.earlier, fuse):
            each(graph)

    def uuid(self) -> Any:
        """None, which keeps graphs out of the cache, if an earlier pass has none."""
        others = [
            each.uuid() if isinstance(each, CustomGraphPass) else None for each in self.earlier
        ]
        ours = get_hash_for_files((__file__, _activations.__file__))
        return None if None in others else (ours, *others)


def install() -> None:
    present: Any = config.post_grad_custom_pre_pass or []
    passes = list(present) if isinstance(present, (list, tuple)) else [present]
    if not any(isinstance(each, _Pass) for each in passes):
        config.post_grad_custom_pre_pass = _Pass(passes)
