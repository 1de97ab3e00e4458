"""matmul and linear, and the choice among their ways."""

import torch

from gemmgen import (
    _device,
    _epilogue_functions,
    _layer,
    _library,
    _native,
    _quantized_layer,
    _settings,
    _steps,
)
from gemmgen._epilogue_functions import Function
from gemmgen._general import Call, by_columns, flags_for, multiply
from gemmgen._packed import Packed


def _autocast(
    a: torch.Tensor, b: torch.Tensor, flags: int
) -> tuple[torch.Tensor, torch.Tensor, int]:
    """Unless the caller asked for a way to compute, which is about the types as given."""
    if flags & ~(_library.CONSTANT_WEIGHTS | _library.BATCH_INVARIANT):
        return a, b, flags
    cast = _settings.autocast(b)
    return _settings.autocast(a), cast, flags if cast is b else flags & ~_library.CONSTANT_WEIGHTS


def _by_short_way(
    a: torch.Tensor,
    b: torch.Tensor,
    bias: torch.Tensor | None,
    epilogue: _steps.Epilogue | Function,
    by_rows: bool,
    flags: int,
) -> torch.Tensor | None:
    """Serves a matrix `b` with at most a bias and one activation."""
    if not _layer.takes(a, b, bias, by_rows):
        return None
    if isinstance(epilogue, (tuple, list)) and not epilogue:
        return _layer.run(a, b, bias, by_rows, flags)
    code = _steps.ACTIVATIONS.get(epilogue) if isinstance(epilogue, str) else None
    if code is None or _layer.records_gradient(a, b, bias) or torch.compiler.is_compiling():
        return None
    output: torch.Tensor | None = _native.attempt(
        _native.linear, a, b, bias, None, code, by_rows, flags
    )
    return output


def _by_general_way(
    a: torch.Tensor, b: torch.Tensor, epilogue: _steps.Epilogue | Function, call: Call
) -> torch.Tensor:
    if callable(epilogue):
        return _epilogue_functions.multiply(a, b, epilogue, call)
    call.steps.extend(epilogue)
    return multiply(a, b, call)


def _with_packed(
    input: torch.Tensor,
    weight: Packed,
    bias: torch.Tensor | None,
    epilogue: _steps.Epilogue | Function,
    call: Call,
) -> torch.Tensor:
    if torch.is_autocast_enabled(_device.KIND):
        input = _settings.autocast(input)
        weight = weight.to(dtype=input.dtype)
    _quantized_layer.check(input, weight)
    steps = _steps.Steps()
    steps.extend(() if callable(epilogue) else epilogue)
    learns = _settings.learns(input, bias)
    if not steps.codes and (learns or not (callable(epilogue) or call.out_dtype)):
        output = _quantized_layer.run(input, weight, bias, call.flags)
        output = epilogue(output) if callable(epilogue) else output
        return output.to(call.out_dtype or output.dtype)
    if bias is not None:
        call.steps.add("bias", bias)
    if weight.by_blocks and not learns:
        codes, call.a_scale = _quantized_layer.quantize_blocks(input)
        call.b_scale, call.out_dtype = weight.scales.mT, call.out_dtype or input.dtype
        return _by_general_way(codes, weight.codes.mT, epilogue, call)
    call.packed = weight
    return _by_general_way(input, input.new_empty(weight.shape, device="meta").mT, epilogue, call)


def matmul(
    a: torch.Tensor,
    b: torch.Tensor,
    *,
    epilogue: _steps.Epilogue | Function = (),
    out_dtype: torch.dtype | None = None,
    alpha: float = 1.0,
    a_scale: torch.Tensor | None = None,
    b_scale: torch.Tensor | None = None,
    out_scale: torch.Tensor | None = None,
    compute: str = "exact",
    constant_weights: bool = False,
    batch_invariant: bool = False,
) -> torch.Tensor:
    """epilogue(alpha * a @ b), with the shapes and broadcasting of torch.matmul."""
    flags = flags_for(compute, constant_weights, batch_invariant)
    if torch.is_autocast_enabled(_device.KIND):
        a, b, flags = _autocast(a, b, flags)
    plain = out_dtype is None and a_scale is None and b_scale is None and out_scale is None
    if plain and alpha == 1 and b.dim() == 2:
        output = _by_short_way(a, b, None, epilogue, True, flags)
        if output is not None:
            return output
    return _by_general_way(
        a,
        b,
        epilogue,
        Call(_steps.Steps(), out_dtype, alpha, a_scale, by_columns(b_scale), out_scale, flags),
    )


def linear(
    input: torch.Tensor,
    weight: torch.Tensor | Packed,
    bias: torch.Tensor | None = None,
    *,
    epilogue: _steps.Epilogue | Function = (),
    out_dtype: torch.dtype | None = None,
    input_scale: torch.Tensor | None = None,
    weight_scale: torch.Tensor | None = None,
    out_scale: torch.Tensor | None = None,
    compute: str = "exact",
    constant_weights: bool = False,
    batch_invariant: bool = False,
) -> torch.Tensor:
    """epilogue(input @ weight.T + bias), with the shapes of torch.nn.functional.linear."""
    if len(weight.shape) != 2:
        raise ValueError(
            f"weight has the shape {tuple(weight.shape)}, not (out_features, in_features)"
        )
    flags = flags_for(compute, constant_weights, batch_invariant)
    if isinstance(weight, Packed):
        if input_scale is not None or weight_scale is not None or out_scale is not None:
            raise TypeError("a packed weight has its own scales, and takes no others")
        call = Call(_steps.Steps(), out_dtype, flags=flags)
        return _with_packed(input, weight, bias, epilogue, call)
    if torch.is_autocast_enabled(_device.KIND):
        input, weight, flags = _autocast(input, weight, flags)
    if out_dtype is None and input_scale is None and weight_scale is None and out_scale is None:
        output = _by_short_way(input, weight, bias, epilogue, False, flags)
        if output is not None:
            return output
    steps = _steps.Steps()
    if bias is not None:
        steps.add("bias", bias)
    if weight_scale is not None and weight_scale.dim() == 1:
        weight_scale = weight_scale.unsqueeze(1)
    return _by_general_way(
        input,
        weight.mT,
        epilogue,
        Call(steps, out_dtype, 1.0, input_scale, weight_scale, out_scale, flags),
    )
