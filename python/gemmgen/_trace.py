"""Runs a function on a stand-in for the product, and writes down what it does as an `expr`."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch

from gemmgen import _library, _steps

MAX_NODES = 256  # Far more than the generator takes; it names the true limit.


class TraceError(TypeError):
    """An epilogue does something that a kernel cannot. The message names it."""


class Node(NamedTuple):
    form: str  # With {} for each operand.
    operands: tuple[int, ...] = ()


class Traced(NamedTuple):
    nodes: tuple[Node, ...]  # The last is the result.
    gated: bool
    extents: tuple[int, ...]  # Of the inputs.
    dtype: torch.dtype


class Tracer:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.tensors: list[torch.Tensor] = []

    def add(self, form: str, operands: Sequence[int] = ()) -> int:
        node = Node(form, tuple(operands))
        if node not in self.nodes:
            if len(self.nodes) == MAX_NODES:
                raise TraceError(f"the epilogue is too long, with over {MAX_NODES} operations")
            self.nodes.append(node)
        return self.nodes.index(node)

    def node_of(self, operand: Any) -> int:
        if isinstance(operand, Value):
            return operand.node
        if isinstance(operand, torch.Tensor):
            if not any(operand is each for each in self.tensors):
                self.tensors.append(operand)
            place = next(i for i, each in enumerate(self.tensors) if each is operand)
            return self.add(f"in_{place}")
        if not isinstance(operand, (int, float)) or not abs(operand) < 3.4e38:
            raise TraceError(f"an epilogue takes tensors and finite numbers, not {operand!r}")
        return self.add(f"({float(operand)!r})")


def _promoted(operands: Sequence[Any]) -> torch.dtype:
    """As in PyTorch, a number or a tensor with no dimensions does not widen the result."""
    dtype = torch.bool
    for each in operands:
        if isinstance(each, Value) or (isinstance(each, torch.Tensor) and each.dim()):
            dtype = torch.promote_types(dtype, each.dtype)
    return dtype if dtype.is_floating_point else torch.float32


def _apply(form: str, *operands: Any, dtype: torch.dtype | None = None) -> "Value":
    values = [each for each in operands if isinstance(each, Value)]
    if any(each.shape != values[0].shape for each in values):
        raise TraceError("an epilogue cannot combine the whole product with a half of it")
    tracer = values[0].tracer
    node = tracer.add(form, [tracer.node_of(each) for each in operands])
    return Value(tracer, node, values[0].shape, dtype or _promoted(operands), values[0].device)


def _unary(name: str) -> Callable[..., "Value"]:
    return lambda x: _apply(name + "({})", x)


def _comparison(sign: str) -> Callable[..., "Value"]:
    return lambda a, b: _apply(f"({{}} {sign} {{}})", a, b, dtype=torch.bool)


def _sum(sign: str) -> Callable[..., "Value"]:
    return lambda a, b, *, alpha=1: _apply(f"({{}} {sign} {{}})", a, b if alpha == 1 else b * alpha)


def _times(a: Any, b: Any) -> "Value":
    return _apply("({} * {})", a, b)


def _over(a: Any, b: Any) -> "Value":
    """PyTorch too multiplies by a number's reciprocal."""
    if isinstance(b, (int, float)) and b:
        return _times(a, 1 / b)
    return _apply("({} / {})", a, b)


def _power(base: Any, exponent: Any) -> "Value":
    cheaper = {0.5: "sqrt({})", -0.5: "rsqrt({})", -1: "(1 / {})", 4: "pow(pow({}, 2), 2)"}
    if isinstance(exponent, (int, float)) and exponent in cheaper:
        return _apply(cheaper[exponent], base)
    return _apply("pow({}, {})", base, exponent)


def _where(test: Any, yes: Any, no: Any) -> "Value":
    return _apply("where({}, {}, {})", test, yes, no, dtype=_promoted([yes, no]))


def _clamp(x: Any, min: Any = None, max: Any = None) -> Any:
    if not (min is None or (isinstance(min, float) and min == -math.inf)):
        x = _apply("max({}, {})", x, min)
    unbounded = max is None or (isinstance(max, float) and max == math.inf)
    return x if unbounded else _apply("min({}, {})", x, max)


def _gelu(x: Any, approximate: str = "none") -> "Value":
    return _apply({"none": "gelu_erf({})", "tanh": "gelu_tanh({})"}[approximate], x)


def _softplus(x: Any, beta: float = 1.0, threshold: float = 20.0) -> "Value":
    scaled = x if beta == 1 else x * beta
    small = scaled.exp()
    # Where 1 + small would lose it, the logarithm is small itself.
    curve = _where(scaled < -9, small, (1 + small).log())
    return _where(scaled > threshold, x, curve if beta == 1 else _over(curve, beta))


def _dropout(x: Any, p: float = 0.5, training: bool = True) -> Any:
    if training and p:
        raise TraceError("an epilogue cannot have dropout in training")
    return x


def _cast(x: "Value", dtype: Any) -> "Value":
    """Every step works in FP32, so only the last cast rounds."""
    dtype = dtype if isinstance(dtype, torch.dtype) else getattr(dtype, "dtype", None)
    if dtype not in (torch.float32, torch.float16, torch.bfloat16):
        raise TraceError("an epilogue's `to` takes float32, float16 or bfloat16")
    return Value(x.tracer, x.node, x.shape, dtype, x.device)


def _halves(x: "Value", dim: int) -> tuple["Value", "Value"]:
    if (
        dim not in (-1, len(x.shape) - 1)
        or x.tracer.nodes[x.node].form != "whole"
        or x.shape[-1] % 2
    ):
        raise TraceError("an epilogue can only split the product itself, into two halves of N")
    shape = torch.Size((*x.shape[:-1], x.shape[-1] // 2))
    gate, up = (
        Value(x.tracer, x.tracer.add(half), shape, x.dtype, x.device) for half in ("x", "up")
    )
    return gate, up


def _chunk(x: "Value", chunks: int, dim: int = 0) -> tuple["Value", "Value"]:
    return _halves(x, dim if chunks == 2 else len(x.shape))


def _split(x: "Value", split_size_or_sections: Any, dim: int = 0) -> tuple["Value", "Value"]:
    half = x.shape[-1] // 2
    return _chunk(x, 2 * (split_size_or_sections in (half, [half, half], (half, half))), dim)


def _glu(x: "Value", dim: int = -1) -> Any:
    first, second = _halves(x, dim)
    return first * second.sigmoid()


def _index(x: "Value", index: Any) -> "Value":
    *rows, columns = index if isinstance(index, tuple) else (index,)
    width = x.shape[-1]
    every_row = [each is ... for each in rows] == [True] or (
        len(rows) == len(x.shape) - 1
        and all(isinstance(each, slice) and each == slice(None) for each in rows)
    )
    places = [(0, width // 2, 1), (width // 2, width, 1)]
    if not (every_row and isinstance(columns, slice) and columns.indices(width) in places):
        raise TraceError("an epilogue can index only the two halves of N, as in y[..., :n // 2]")
    return _halves(x, -1)[places.index(columns.indices(width))]


_FUNCTIONS = ("abs", "exp", "log", "sqrt", "rsqrt", "erf", "sin", "cos")
_ACTIVATIONS = ("relu", "silu", "sigmoid", "tanh")
_SIGNS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
_ARITHMETIC = ("add", "sub", "mul", "truediv", "pow")

# By their names in torch, in torch.nn.functional and on a tensor.
_RULES: dict[str, Callable[..., Any]] = {
    **{name: _unary(name) for name in (*_FUNCTIONS, *_ACTIVATIONS)},
    **{name: _comparison(sign) for name, sign in _SIGNS.items()},
    "add": _sum("+"),
    "sub": _sum("-"),
    "mul": _times,
    "div": _over,
    "truediv": _over,
    "true_divide": _over,
    "pow": _power,
    "neg": lambda x: _apply("(-{})", x),
    "square": lambda x: _power(x, 2),
    "reciprocal": lambda x: _power(x, -1),
    "maximum": lambda a, b: _apply("max({}, {})", a, b),
    "minimum": lambda a, b: _apply("min({}, {})", a, b),
    "and": lambda a, b: _apply("({} * {})", a, b, dtype=torch.bool),
    "or": lambda a, b: _apply("max({}, {})", a, b, dtype=torch.bool),
    "invert": lambda a: a == 0,
    "where": _where,
    "masked_fill": lambda x, mask, value: _where(mask, value, x),
    "clamp": _clamp,
    "clip": _clamp,
    "clamp_min": _clamp,
    "clamp_max": lambda x, max: _clamp(x, None, max),
    "hardtanh": lambda x, min_val=-1.0, max_val=1.0: _clamp(x, min_val, max_val),
    "relu6": lambda x: _clamp(x, 0, 6),
    "hardsigmoid": lambda x: _clamp(x + 3, 0, 6) / 6,
    "hardswish": lambda x: x * _clamp(x + 3, 0, 6) / 6,
    "leaky_relu": lambda x, negative_slope=0.01: _where(x < 0, x * negative_slope, x),
    "elu": lambda x, alpha=1.0: _where(x > 0, x, (x.exp() - 1) * alpha),
    "gelu": _gelu,
    "softplus": _softplus,
    "softsign": lambda x: x / (1 + x.abs()),
    "mish": lambda x: x * _softplus(x).tanh(),
    "dropout": _dropout,
    "contiguous": lambda x: x,
    "to": _cast,
    "type_as": _cast,
    "float": lambda x: _cast(x, torch.float32),
    "half": lambda x: _cast(x, torch.float16),
    "bfloat16": lambda x: _cast(x, torch.bfloat16),
    "chunk": _chunk,
    "split": _split,
    "glu": _glu,
    "getitem": _index,
    "zeros_like": lambda x: 0.0,
    "ones_like": lambda x: 1.0,
    "full_like": lambda x, fill_value: fill_value,
    "size": lambda x, dim=None: x.shape if dim is None else x.shape[dim],
    "dim": lambda x: len(x.shape),
}


def _call(name: str, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
    name = name.strip("_") if name.startswith("__") else name.removeprefix("special_")
    in_place = keywords.pop("inplace", False) or name.endswith("_")
    if name[:1] == "i" and name[1:] in (*_ARITHMETIC, "and", "or"):
        name, in_place = name[1:], True
    elif name[:1] == "r" and name[1:] in (*_ARITHMETIC, "and", "or"):
        name, arguments = name[1:], arguments[::-1]
    rule = _RULES.get(name.rstrip("_"))
    if rule is None:
        raise TraceError(f"an epilogue cannot use `{name}`; it can use {', '.join(sorted(_RULES))}")
    if in_place and not isinstance(arguments[0], Value):
        raise TraceError(f"an epilogue cannot change another tensor, as `{name}` does here")
    try:
        result = rule(*arguments, **keywords)
    except TraceError:
        raise
    except (TypeError, KeyError) as error:
        raise TraceError(f"an epilogue cannot use `{name}` with these arguments: {error}") from None
    if not in_place:
        return result
    arguments[0].node = result.node
    return arguments[0]


def _refusal(what: str) -> Callable[..., Any]:
    def refuse(*_: Any) -> Any:
        raise TraceError(f"an epilogue cannot use {what}")

    return refuse


class Value:
    """Stands for a tensor of the product's shape, or of half its columns."""

    def __init__(
        self, tracer: Tracer, node: int, shape: torch.Size, dtype: torch.dtype, device: torch.device
    ) -> None:
        self.tracer, self.node, self.shape, self.dtype, self.device = (
            tracer,
            node,
            shape,
            dtype,
            device,
        )
        self.ndim = len(shape)

    @classmethod
    def __torch_function__(
        cls, function: Any, types: Any, arguments: Sequence[Any] = (), keywords: Any = None
    ) -> Any:
        return _call(function.__name__, arguments, dict(keywords or {}))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name == "where":  # The method has the condition second.
            return lambda condition, other: _where(condition, self, other)
        if name.rstrip("_") not in _RULES:
            _call(name, [self], {})
        return lambda *arguments, **keywords: _call(name, [self, *arguments], keywords)

    __bool__ = _refusal(
        "`if`, `and`, `or`, `min` or `max` on a value; use torch.where or torch.clamp"
    )
    __float__ = __int__ = _refusal("a value as a Python number; use torch's functions, not math's")
    __array__ = _refusal("NumPy")
    __iter__ = _refusal("a loop over the rows")


def _operator(name: str) -> Callable[..., Any]:
    return lambda *arguments: _call(name, arguments, {})


for _name in (*_ARITHMETIC, "and", "or", "matmul", "mod", "floordiv"):
    for _prefix in "", "r", "i":
        setattr(Value, f"__{_prefix}{_name}__", _operator(f"__{_prefix}{_name}__"))
for _name in (*_SIGNS, "neg", "abs", "invert", "getitem", "setitem"):
    setattr(Value, f"__{_name}__", _operator(f"__{_name}__"))


def _extent_of(tensor: torch.Tensor) -> int:
    by_row = any(size != 1 for size in tensor.shape[:-1])
    if tensor.dim() and tensor.shape[-1] != 1:
        return _steps.MATRIX if by_row else _steps.PER_COLUMN
    return _steps.PER_ROW if by_row else _steps.SCALAR


def trace(
    function: Callable[[Any], Any], shape: Sequence[int], dtype: torch.dtype, device: torch.device
) -> tuple[Traced, list[torch.Tensor]]:
    """Also gives the tensors that the result reads, in the order of their names."""
    tracer = Tracer()
    result = function(Value(tracer, tracer.add("whole"), torch.Size(shape), dtype, device))
    if not isinstance(result, Value):
        kind = type(result).__name__
        raise TraceError(
            f"an epilogue must return one tensor that is made from its argument, not a {kind}"
        )
    if result.dtype is torch.bool:
        raise TraceError("an epilogue cannot return a bool tensor; cast it, as with .float()")
    places: dict[int, int] = {}
    nodes: list[Node] = []
    tensors: list[torch.Tensor] = []

    def keep(index: int) -> int:
        if index not in places:
            form, operands = tracer.nodes[index]
            if form.startswith("in_"):
                tensors.append(tracer.tensors[int(form[3:])])
                form = f"in_{len(tensors) - 1}"
            nodes.append(Node("x" if form == "whole" else form, tuple(map(keep, operands))))
            places[index] = len(nodes) - 1
        return places[index]

    keep(result.node)
    if len(tensors) > _library.MAX_INPUTS:
        raise TraceError(
            f"an epilogue reads at most {_library.MAX_INPUTS} tensors, not {len(tensors)}"
        )
    gated = result.shape != torch.Size(shape)
    return Traced(tuple(nodes), gated, tuple(map(_extent_of, tensors)), result.dtype), tensors


def expr_of(nodes: Sequence[Node]) -> str:
    """What is read several times becomes a temporary."""
    readers = [operand for node in nodes for operand in node.operands]
    texts: list[str] = []
    lines: list[str] = []
    for index, (form, operands) in enumerate(nodes):
        texts.append(form.format(*(texts[each] for each in operands)))
        if operands and readers.count(index) > 1:
            lines.append(f"t{len(lines) + 1} = {texts[-1]}; ")
            texts[-1] = f"t{len(lines)}"
    return "".join(lines) + texts[-1]
