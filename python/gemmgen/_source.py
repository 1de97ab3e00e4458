"""A module's methods as syntax trees."""

import ast
import inspect
import types
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from torch import nn


def methods_of(kind: type[nn.Module]) -> dict[str, types.FunctionType]:
    """`forward`, and the methods that it may reach."""
    found: dict[str, types.FunctionType] = {}
    pending = ["forward"]
    while pending:
        name = pending.pop()
        method = inspect.getattr_static(kind, name, None)
        inherited = method is getattr(nn.Module, name, None)
        if name not in found and isinstance(method, types.FunctionType) and not inherited:
            found[name] = method
            pending += getattr(inspect.unwrap(method), "__code__", method.__code__).co_names
    return found


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)


@dataclass
class Method:
    function: types.FunctionType
    file: ast.Module  # Compiling all of it keeps the method's closure and its future imports.
    tree: ast.FunctionDef

    @property
    def receiver(self) -> str:
        return self.function.__code__.co_varnames[0]

    def attribute_in(self, node: ast.AST) -> str | None:
        """The name in `self.name`."""
        match node:
            case ast.Attribute(ast.Name(owner), name) if owner == self.receiver:
                return name
        return None

    def compile(self) -> types.CodeType | None:
        live = self.function.__code__
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They were given when the file was imported.
            file = compile(self.file, live.co_filename, "exec", dont_inherit=True)
        place = live.co_name, live.co_firstlineno
        return next((c for c in _nested(file) if (c.co_name, c.co_firstlineno) == place), None)

    def rebuild(self) -> types.FunctionType:
        """The function that the tree now spells. The original is untouched."""
        ast.fix_missing_locations(self.tree)
        old, code = self.function, self.compile()
        assert code is not None
        new = types.FunctionType(
            code, old.__globals__, old.__name__, old.__defaults__, old.__closure__
        )
        new.__kwdefaults__, new.__annotations__ = old.__kwdefaults__, old.__annotations__
        new.__dict__.update(old.__dict__)
        return new


def read(function: types.FunctionType) -> Method | None:
    """None if there is no source, or if it is not the code that runs."""
    live = function.__code__
    try:
        file = ast.parse("".join(inspect.findsource(function)[0]))
        for node in ast.walk(file):
            if isinstance(node, ast.FunctionDef) and node.name == live.co_name and live.co_argcount:
                first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
                method = Method(function, file, node)
                if first_line == live.co_firstlineno and method.compile() == live:
                    return method
    except (OSError, SyntaxError):
        pass
    return None


def layers_only_read(kind: type[nn.Module]) -> set[str]:
    """The attributes whose `weight` the module's code takes, and that it uses in no other way."""
    functions = [inspect.unwrap(method) for method in methods_of(kind).values()]
    functions = [each for each in functions if isinstance(each, types.FunctionType)]
    if not any("weight" in each.__code__.co_names for each in functions):
        return set()
    taken, used = set(), set()
    for function in functions:
        method = read(function)
        if method is None:
            used.update(function.__code__.co_names)
            continue
        for parent in ast.walk(method.tree):
            for name in filter(None, map(method.attribute_in, ast.iter_child_nodes(parent))):
                part = isinstance(parent, ast.Attribute) and parent.attr in ("weight", "bias")
                (taken if part else used).add(name)
    return taken - used
