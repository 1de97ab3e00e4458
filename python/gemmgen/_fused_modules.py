"""Gives a module a subclass of its class, whose methods call fusions."""

import functools
import itertools
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import torch
from torch import nn
from torch.nn.utils import parametrize

from gemmgen import _activations, _modules, _source, _stacking
from gemmgen._blocks import Block
from gemmgen._fusions import Activated, Activation, Fusion
from gemmgen._patterns import Patterns
from gemmgen._rewriting import Rewriter


class Recipe(NamedTuple):
    base: Any
    children: tuple[str, ...]
    layers: frozenset[str]
    activations: tuple[tuple[str, str], ...]  # Each attribute, and its step.


class Fused(nn.Module):
    """Goes before the module's own class among the subclass's bases."""

    _gemmgen_recipe: ClassVar[Recipe]
    _gemmgen_fusions: ClassVar[tuple[Fusion, ...]]

    def _apply(self, fn: Callable[..., Any], recurse: bool = True) -> Any:
        result = super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        _for_each_stack(self, _stacking.stack)
        return result

    def __reduce_ex__(self, protocol: Any) -> Any:
        return _blank, (self._gemmgen_recipe,), self.__getstate__()  # type: ignore[no-untyped-call]

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        _for_each_stack(self, _stacking.stack)


def _for_each_stack(module: Fused, action: Callable[[list[torch.Tensor]], None]) -> None:
    """A layer that is in several groups lies with the first."""
    placed = set[str]()
    for fusion in module._gemmgen_fusions:
        if len(fusion.layers) > 1 and placed.isdisjoint(fusion.layers):
            placed.update(fusion.layers)
            for parameters in fusion.parameters(module):
                action(parameters)


def _run_sequence(self: Any, input: torch.Tensor) -> torch.Tensor:
    if not torch.jit.is_scripting():  # type: ignore[attr-defined]
        # A slice of a Sequential has its class, but other children.
        children = tuple(self._modules)
        if children == self._gemmgen_recipe.children:
            for name, fusion in self._gemmgen_sequence:
                input = self._modules[name](input) if fusion is None else fusion(self, input)
            return input
    for module in self:
        input = module(input)
    return input


def _sequence_members(recipe: Recipe, fusions: list[Fusion]) -> dict[str, Any]:
    steps = dict(recipe.activations)
    activated = {
        layer: Activated((layer,), Activation(steps[after], after))
        for layer, after in itertools.pairwise(recipe.children)
        if layer in recipe.layers and after in steps
    }
    fused: dict[str, Fusion] = {**activated}
    taken = {fusion.activation.attribute for fusion in activated.values()}
    for layer, down in zip(recipe.children, recipe.children[2:], strict=False):
        # A layer with an activation of its own stays with that.
        if layer in activated and down in recipe.layers and down not in activated:
            fused[layer] = Block((layer,), activated[layer], down)
            taken.add(down)
    fusions += fused.values()
    sequence = tuple((name, fused.get(name)) for name in recipe.children if name not in taken)
    return {"forward": _run_sequence, "_gemmgen_sequence": sequence}


def _rewritten_methods(recipe: Recipe, fusions: list[Fusion]) -> dict[str, Any]:
    members = {}
    for name, function in _source.methods_of(recipe.base).items():
        inner = _source.undecorated(function)
        if not recipe.layers.isdisjoint(inner.__code__.co_names) and (
            method := _source.read(inner)
        ):
            before = len(fusions)
            Rewriter(Patterns(method, recipe.layers, dict(recipe.activations)), fusions).rewrite()
            if len(fusions) > before and (code := method.compile()):
                members[name] = _source.with_code(function, code)
    return members


@functools.cache
def _class_for(recipe: Recipe) -> type[nn.Module]:
    """The base itself, if there is nothing to fuse."""
    base: type[nn.Module] = recipe.base
    fusions: list[Fusion] = []
    is_sequence = base.forward is nn.Sequential.forward
    members = (_sequence_members if is_sequence else _rewritten_methods)(recipe, fusions)
    if not fusions:
        return base
    members |= {"_gemmgen_recipe": recipe, "_gemmgen_fusions": tuple(fusions)}
    members |= {name: getattr(base, name) for name in ("__module__", "__qualname__", "__doc__")}
    try:
        return type(base.__name__, (Fused, base), members)
    except Exception:  # Its __init_subclass__ or its metaclass has rules of its own.
        return base


def _blank(recipe: Recipe) -> nn.Module:
    return object.__new__(_class_for(recipe))


def unfuse(module: nn.Module) -> None:
    if isinstance(module, Fused) and Fused in type(module).__bases__:
        _for_each_stack(module, _stacking.unstack)
        module.__dict__.pop("_gemmgen_activations", None)
        module.__class__ = module._gemmgen_recipe.base


def _takes_a_subclass(module: nn.Module, base: Any) -> bool:
    """Not where something else has made the module's class, or knows how it is made."""
    return (
        "forward" not in module.__dict__
        and not issubclass(base, Fused)
        and not parametrize.is_parametrized(module)
        and base.__reduce__ is object.__reduce__
        and base.__reduce_ex__ is object.__reduce_ex__
    )


def fuse(module: nn.Module) -> None:
    """For a module whose layers have been swapped."""
    layers = frozenset(n for n, child in module._modules.items() if _modules.is_swapped(child))
    own = Fused in type(module).__bases__
    base = type(module).__bases__[1] if own else type(module)
    if not layers or not _takes_a_subclass(module, base):
        return
    attributes = {**module.__dict__, **module._modules}
    steps = {
        name: step for name, each in attributes.items() if (step := _activations.step_of(each))
    }
    module.__class__ = _class_for(
        Recipe(base, tuple(module._modules), layers, tuple(steps.items()))
    )
    if isinstance(module, Fused):
        module.__dict__["_gemmgen_activations"] = {name: attributes[name] for name in steps}
        _for_each_stack(module, _stacking.stack)
