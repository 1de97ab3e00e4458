"""A module's methods as syntax trees."""

import ast
import functools
import inspect
import linecache
import types
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from torch import nn


def _holds(cell: types.CellType, value: object) -> bool:
    try:
        return cell.cell_contents is value
    except ValueError:  # It is empty.
        return False


def _wrapped_by(function: types.FunctionType) -> types.FunctionType | None:
    """The function that a decorator's wrapper holds in its closure."""
    inner = getattr(function, "__wrapped__", None)
    held = isinstance(inner, types.FunctionType) and any(
        _holds(cell, inner) for cell in function.__closure__ or ()
    )
    return inner if held else None


def undecorated(function: types.FunctionType) -> types.FunctionType:
    inner = _wrapped_by(function)
    return undecorated(inner) if inner else function


def _variant(
    old: types.FunctionType, code: types.CodeType, closure: tuple[types.CellType, ...] | None
) -> types.FunctionType:
    new = types.FunctionType(code, old.__globals__, old.__name__, old.__defaults__, closure)
    new.__kwdefaults__ = old.__kwdefaults__
    functools.update_wrapper(new, old)
    return new


def with_code(function: types.FunctionType, code: types.CodeType) -> types.FunctionType:
    """A copy of the function and of its decorators' wrappers, with this code innermost."""
    inner = _wrapped_by(function)
    if not inner:
        return _variant(function, code, function.__closure__)
    new = types.CellType(with_code(inner, code))
    cells = tuple(new if _holds(cell, inner) else cell for cell in function.__closure__ or ())
    return _variant(function, function.__code__, cells)


def methods_of(kind: type) -> dict[str, types.FunctionType]:
    """`forward`, and the methods that it may reach."""
    found: dict[str, types.FunctionType] = {}
    pending = ["forward"]
    while pending:
        name = pending.pop()
        method = inspect.getattr_static(kind, name, None)
        inherited = method is getattr(nn.Module, name, None)
        if name not in found and isinstance(method, types.FunctionType) and not inherited:
            found[name] = method
            pending += undecorated(method).__code__.co_names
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
        """The code that the tree now spells."""
        live = self.function.__code__
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They were given when the file was imported.
            file = compile(self.file, live.co_filename, "exec", dont_inherit=True)
        place = live.co_name, live.co_firstlineno
        return next((c for c in _nested(file) if (c.co_name, c.co_firstlineno) == place), None)


def read(function: types.FunctionType) -> Method | None:
    """None if there is no source, or if it is not the code that runs."""
    live = function.__code__
    try:
        file = ast.parse("".join(linecache.getlines(live.co_filename, function.__globals__)))
        for node in ast.walk(file):
            if isinstance(node, ast.FunctionDef) and node.name == live.co_name and live.co_argcount:
                first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
                method = Method(function, file, node)
                if first_line == live.co_firstlineno and method.compile() == live:
                    return method
    except SyntaxError:
        pass
    return None


@functools.cache
def layers_only_read(kind: type) -> set[str]:
    """The attributes whose `weight` the module's code takes, and that it uses in no other way."""
    functions = [undecorated(method) for method in methods_of(kind).values()]
    if not any("weight" in each.__code__.co_names for each in functions):
        return set()
    taken, used = set[str](), set[str]()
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
