"""Puts fusions in the place of the expressions that they stand for, in a method's syntax tree.

Tracing would freeze the method's branches and settings, and fails on most attention code. Here all
but those expressions stays as it was written.
"""

import ast
import copy
from collections.abc import Callable, Iterator

from gemmgen._fusions import Fusion, Together
from gemmgen._patterns import Match, Patterns

Block = list[ast.stmt]

_SIMPLE = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Return, ast.Expr)
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
# What is inside these may be evaluated later, often or never.
_DEFERRED = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_CONDITIONAL = (*_DEFERRED, ast.IfExp, ast.BoolOp, ast.Compare)
_HARMLESS_ATTRIBUTES = ("shape", "size", "dim", "ndim", "dtype", "device")
MOST_STATEMENTS = 4  # That feed one fusion, before the one that ends it.


def _blocks(node: ast.AST) -> Iterator[Block]:
    for field in "body", "orelse", "finalbody":
        block = getattr(node, field, [])
        yield block
        for statement in block:
            if not isinstance(statement, _SCOPES):
                yield from _blocks(statement)


def _expressions(node: ast.AST, outside: tuple[type[ast.AST], ...]) -> Iterator[ast.expr]:
    """In the order in which their evaluation ends."""
    if not isinstance(node, outside):
        for child in ast.iter_child_nodes(node):
            yield from _expressions(child, outside)
        if isinstance(node, ast.expr):
            yield node


def _names(node: ast.AST, context: type[ast.expr_context]) -> list[ast.Name]:
    return [n for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context)]


def _may_write(node: ast.AST) -> bool:
    """To a tensor, which might be another name for the one that the layers read."""
    match node:
        case ast.AugAssign() | ast.keyword("out" | "inplace"):
            return True
        case ast.Subscript(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
            return True
        case ast.Call(ast.Attribute(_, name)):
            return name.endswith("_")
    return False


def _turning_view(statement: ast.stmt, output: ast.expr) -> ast.Attribute | None:
    """The `view` of `output.view(...).transpose(...)`."""
    for node in ast.walk(statement):
        match node:
            case ast.Attribute(
                ast.Call(ast.Attribute(inner, "view" | "reshape") as view), "transpose" | "permute"
            ) if inner is output:
                return view
    return None


def _replace(within: ast.AST, old: ast.AST, new: ast.expr) -> None:
    class Replacer(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            return ast.copy_location(new, old) if node is old else self.generic_visit(node)

    Replacer().visit(within)


def _substituted(node: object, values: dict[str, ast.expr]) -> object:
    """A copy, which holds the values themselves in the place of their names."""
    if isinstance(node, list):
        return [_substituted(each, values) for each in node]
    if isinstance(node, ast.Name):
        return values.get(node.id, node)
    if not isinstance(node, ast.AST) or isinstance(node, _DEFERRED):
        return node
    result = copy.copy(node)
    for field, value in ast.iter_fields(node):
        setattr(result, field, _substituted(value, values))
    return result


def _inlined(window: Block, root: ast.expr) -> tuple[ast.expr, list[str]] | None:
    """The root with the window's assignments written into it, if it uses each just once."""
    values: dict[str, ast.expr] = {}
    assigned: list[ast.expr] = []

    def expanded(node: ast.expr) -> ast.expr:
        result = _substituted(node, values)
        assert isinstance(result, ast.expr)
        return result

    for statement in window:
        match statement:
            case ast.Assign([ast.Name(name)], value):
                new = {name: expanded(value)}
            case ast.Assign([ast.Tuple([ast.Name(first), ast.Name(second)])], value):
                pair = expanded(value)
                new = {
                    n: ast.Subscript(pair, ast.Constant(i)) for i, n in enumerate((first, second))
                }
            case _:
                return None
        values |= new
        assigned += new.values()
    whole = expanded(root)
    nodes = [id(node) for node in ast.walk(whole)]
    # Both halves of a pair lead to the one expression that gave them.
    shared = {id(n) for v in assigned if isinstance(v, ast.Subscript) for n in ast.walk(v.value)}
    once = all(nodes.count(id(value)) == 1 + (id(value) in shared) for value in assigned)
    return (whole, list(values)) if once else None


class Rewriter:
    def __init__(self, patterns: Patterns, fusions: list[Fusion]) -> None:
        """New fusions are added to `fusions`, which the class will have as `_gemmgen_fusions`."""
        self.patterns, self.fusions, self.tree = patterns, fusions, patterns.method.tree

    def rewrite(self) -> None:
        if any(n.id == self.patterns.method.receiver for n in _names(self.tree, ast.Store)):
            return
        for block in list(_blocks(self.tree)):
            for match in self.patterns.block, self.patterns.gated, self.patterns.activated:
                while self._fuse_expression(block, match):
                    pass
            while self._fuse_siblings(block):
                pass

    def _call(self, fusion: Fusion, input: ast.expr) -> ast.Call:
        receiver = ast.Name(self.patterns.method.receiver, ast.Load())
        table = ast.Attribute(receiver, "_gemmgen_fusions", ast.Load())
        self.fusions.append(fusion)
        callee = ast.Subscript(table, ast.Constant(len(self.fusions) - 1), ast.Load())
        return ast.Call(callee, [receiver, input], [])

    def _is_spent(self, name: str, window: Block, last: ast.stmt, root: ast.expr) -> bool:
        """Whether only the root reads what the window assigned to this name."""
        inside = {id(node) for part in (*window, root) for node in ast.walk(part)}
        rebound = isinstance(last, ast.Assign) and any(
            isinstance(target, ast.Name) and target.id == name for target in last.targets
        )
        code = self.patterns.method.function.__code__
        if name not in code.co_varnames or name in code.co_cellvars:
            return False
        if rebound or isinstance(last, ast.Return):
            readers = _names(last, ast.Load)
        else:
            # Outside a loop, nothing above the window comes after it.
            looped = any(isinstance(node, (ast.For, ast.While)) for node in ast.walk(self.tree))
            start = 0 if looped else window[0].lineno
            readers = [n for n in _names(self.tree, ast.expr_context) if n.lineno >= start]
        return all(id(node) in inside for node in readers if node.id == name)

    def _fuse_expression(self, block: Block, match: Callable[[ast.expr], Match | None]) -> bool:
        roots = [
            (end, root)
            for end, last in enumerate(block)
            if isinstance(last, _SIMPLE)
            for root in _expressions(last, _DEFERRED)
            if isinstance(root, (ast.Call, ast.BinOp))
        ]
        for end, root in roots:
            for start in range(end, max(-1, end - 1 - MOST_STATEMENTS), -1):
                window = block[start:end]
                inlined = _inlined(window, root)
                found = inlined and match(inlined[0])
                if not inlined or not found:
                    continue
                names = inlined[1]
                if all(self._is_spent(name, window, block[end], root) for name in names):
                    self._put(block, start, end, root, self._call(*found), names)
                    return True
                break
        return False

    def _put(
        self, block: Block, start: int, end: int, root: ast.expr, call: ast.Call, names: list[str]
    ) -> None:
        """The call takes the window's place, so that its input is evaluated as early as before."""
        _replace(block[end], root, ast.Name(names[0], ast.Load()) if names else call)
        if names:
            assignment = ast.Assign([ast.Name(names[0], ast.Store())], call)
            block[start:end] = [ast.copy_location(assignment, block[start])]
        ast.fix_missing_locations(self.tree)

    def _layer_calls(self, statement: ast.stmt) -> Iterator[tuple[ast.expr, str, ast.Name]]:
        for node in _expressions(statement, _CONDITIONAL) if isinstance(statement, _SIMPLE) else ():
            match self.patterns.layer_call(node):
                case str(layer), ast.Name() as input:
                    yield node, layer, input

    def _leaves_alone(self, statements: Block, name: str) -> bool:
        """Whether the variable only feeds layers and has its sizes read."""
        harmless = {id(input) for each in statements for _, _, input in self._layer_calls(each)}
        nodes = [node for each in statements for node in ast.walk(each)]
        if any(map(_may_write, nodes)):
            return False
        harmless |= {
            id(node.value)
            for node in nodes
            if isinstance(node, ast.Attribute) and node.attr in _HARMLESS_ATTRIBUTES
        }
        if isinstance(statements[-1], ast.Assign):  # That comes after all its calls.
            harmless |= set(map(id, statements[-1].targets))
        return all(id(n) in harmless for n in nodes if isinstance(n, ast.Name) and n.id == name)

    def _fuse_siblings(self, block: Block) -> bool:
        """Layers that are called on one variable run at the first one's place."""
        calls = [(at, *call) for at, each in enumerate(block) for call in self._layer_calls(each)]
        for index, (first, _, _, input) in enumerate(calls):
            group = [
                (at, node, layer)
                for at, node, layer, other in calls[index:]
                if other.id == input.id and self._leaves_alone(block[first : at + 1], input.id)
            ][:3]
            layers = tuple(layer for _, _, layer in group)
            if len(layers) < 2 or len(set(layers)) < len(layers):
                continue
            views = [view for at, node, _ in group if (view := _turning_view(block[at], node))]
            turned = len(views) == len(group)
            # reshape also takes the shapes that a slice cannot be viewed as.
            for view in views if turned else ():
                view.attr = "reshape"
            names = [f"_gemmgen_{len(self.fusions)}_{layer}" for layer in layers]
            # From the last, so that the places of the others stay. Each output is freed as early.
            for (at, node, _), name in reversed(list(zip(group, names, strict=True))):
                _replace(block[at], node, ast.Name(name, ast.Load()))
                block.insert(
                    at + 1, ast.copy_location(ast.Delete([ast.Name(name, ast.Del())]), node)
                )
            outputs = ast.Tuple([ast.Name(name, ast.Store()) for name in names], ast.Store())
            call = self._call(Together(layers, turned=turned), ast.Name(input.id, ast.Load()))
            block.insert(first, ast.copy_location(ast.Assign([outputs], call), block[first]))
            ast.fix_missing_locations(self.tree)
            return True
        return False
