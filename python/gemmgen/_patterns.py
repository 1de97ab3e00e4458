"""Which expressions of a method are layers, activations and gates."""

import ast
import functools
import types
from collections.abc import Mapping
from dataclasses import dataclass

import torch

from gemmgen import _activations
from gemmgen._blocks import Block
from gemmgen._fusions import Activated, Activation, Fusion, Gated, Halved
from gemmgen._source import Method

Match = tuple[Fusion, ast.expr]  # And its input.


@dataclass(frozen=True)
class Patterns:
    method: Method
    layers: frozenset[str]
    activations: Mapping[str, str]  # The module's attributes that are steps.

    def layer_call(self, node: ast.AST) -> tuple[str, ast.expr] | None:
        match node:
            case ast.Call(callee, [input], []) if not isinstance(input, ast.Starred):
                name = self.method.attribute_in(callee)
                return (name, input) if name in self.layers else None
        return None

    def _global(self, node: ast.expr) -> object:
        code = self.method.function.__code__
        match node:
            case ast.Name(name) if (
                name not in code.co_varnames + code.co_cellvars + code.co_freevars
            ):
                return self.method.function.__globals__.get(name)
            case ast.Attribute(owner, name) if isinstance(
                found := self._global(owner), types.ModuleType
            ):
                return getattr(found, name, None)
        return None

    def _activation_call(self, node: ast.expr) -> tuple[Activation, ast.expr] | None:
        match node:
            case ast.Call(ast.Attribute(input, "relu" | "sigmoid" | "tanh" as step), [], []):
                return Activation(step, function=getattr(torch, step)), input
            case ast.Call(callee, [input], keywords):
                name = self.method.attribute_in(callee)
                if name and name in self.activations and not keywords:
                    return Activation(self.activations[name], name), input
                constants = {
                    each.arg: each.value.value
                    for each in keywords
                    if each.arg and isinstance(each.value, ast.Constant)
                }
                function = self._global(callee)
                if len(constants) == len(keywords) and callable(function):
                    found = _activations.step_of_function(function, constants)
                    bound = functools.partial(function, **constants)
                    return (Activation(found, function=bound), input) if found else None
        return None

    def activated(self, node: ast.expr) -> Match | None:
        activation = self._activation_call(node)
        layer = activation and self.layer_call(activation[1])
        return (Activated((layer[0],), activation[0]), layer[1]) if activation and layer else None

    def block(self, node: ast.expr) -> Match | None:
        down = self.layer_call(node)
        found = down and (self.gated(down[1]) or self.activated(down[1]))
        if not down or not found or not isinstance(first := found[0], Activated):
            return None
        return Block(first.layers, first, down[0]), found[1]

    def _halves(self, first: ast.expr, second: ast.expr) -> tuple[str, ast.expr] | None:
        """The layer, if these are the two chunks of one call's output."""
        match first, second:
            case (
                ast.Subscript(ast.Call(ast.Attribute(whole, "chunk")) as call, ast.Constant(0)),
                ast.Subscript(same, ast.Constant(1)),
            ) if same is call:
                given = [*call.args, *(keyword.value for keyword in call.keywords)]
                return self.layer_call(whole) if [*map(ast.unparse, given)] == ["2", "-1"] else None
        return None

    def gated(self, node: ast.expr) -> Match | None:
        if not (isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)):
            return None
        for first, second in (node.left, node.right), (node.right, node.left):
            found = self._activation_call(first)
            if not found or found[0].step not in _activations.GATES:
                continue
            if layer := self._halves(found[1], second):
                return Halved((layer[0],), found[0]), layer[1]
            match self.layer_call(found[1]), self.layer_call(second):
                case (str(gate), ast.Name(x) as input), (str(up), ast.Name(y)) if x == y:
                    return Gated((gate, up), found[0]), input
        return None
