"""Putting quantised weights into a model's modules, and taking them out again."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from gemmgen import _checkpoints, _expert_modules, _library, _modules
from gemmgen._packed import Packed
from gemmgen._quantized_modules import Quantized, QuantizedExperts, QuantizedLinear

PROJECTIONS = ("gate_up_proj", "down_proj")

# Other layers of these packages reorder their tensors for kernels of their own.
_AS_STORED = {"TorchLinear", "TorchQuantLinear", "TritonV2Linear", "TritonV2QuantLinear"} | {
    "AwqTorchLinear",
    "AwqGEMMLinear",
    "AwqGEMMTritonLinear",
    "WQLinear_GEMM",
}


def sizes_of(module: Any) -> dict[str, tuple[int, ...]]:
    """Of each weight of a linear layer or of experts, as [..., N, K]."""
    if isinstance(module, Quantized):
        return {name: tuple(module.packed(name).shape) for name in module._packings}
    return {name: tuple(weight.shape) for name, weight in weights_of(module).items()}


def weights_of(module: Any) -> dict[str, Tensor]:
    if _expert_modules.is_experts(module):
        weights = {name: getattr(module, name) for name in PROJECTIONS}
        return {name: w.mT if module.is_transposed else w for name, w in weights.items()}
    return {"weight": module.weight if isinstance(module, nn.Linear) else module.weight.mT}


def why_experts_stay(module: Any) -> str | None:
    if getattr(module, "has_post_expert_norm", False):
        return "it has a norm after each expert"
    return None if _expert_modules.gate_of(module) else "its gate is no gemmgen.Gate"


def _drop(module: nn.Module, names: Iterable[str]) -> None:
    for name in names:
        for place in module._parameters, module._buffers, module.__dict__:
            place.pop(name, None)


def install(module: Any, weights: Mapping[str, Packed], dtype: torch.dtype) -> None:
    """The module keeps its identity and its hooks. `dtype` is that of its 16-bit weights."""
    if not isinstance(module, Quantized):
        kind: type = type(module)
        if "weight" in weights:
            plain = kind.__bases__[-1] if _modules.is_swapped(module) else kind
            module._gemmgen_class = plain if _modules.is_conv1d_class(plain) else nn.Linear
            bias = module._buffers.pop("bias", None)
            _drop(
                module,
                [*_checkpoints.KEYS, "quantization_scheme", "quantization_status", "forward"],
            )
            if bias is not None or "bias" not in module._parameters:
                _drop(module, ["bias"])
                module._parameters["bias"] = None if bias is None else nn.Parameter(bias, False)
            module.out_features, module.in_features = weights["weight"].shape
        else:
            module._gemmgen_class, module.gate = kind, _expert_modules.gate_of(module)
            _drop(module, weights)
        module.__class__ = QuantizedLinear if "weight" in weights else QuantizedExperts
    for name, weight in weights.items():
        module.hold(name, weight)
    module.register_buffer(
        "like_weight", torch.empty(0, dtype=dtype, device=weight.codes.device), False
    )


def dequantize(module: Any) -> None:
    if not isinstance(module, Quantized):
        return
    state, dtype = module.__dict__, module.like_weight.dtype
    weights = {name: module.packed(name).dequantize(dtype) for name in module._packings}
    module.__class__ = state["_gemmgen_class"]
    turned = _modules.is_conv1d(module) or state.get("is_transposed", False)
    _drop(module, [f"{name}_{part}" for name in weights for part in _checkpoints.OWN])
    _drop(module, ["_packings", "_gemmgen_class", "like_weight", "gate", "int8_inputs"])
    _drop(module, ["constant_weights", "batch_invariant"])
    for name, weight in weights.items():
        setattr(module, name, nn.Parameter((weight.mT if turned else weight).contiguous()))


def stored_in(module: nn.Module) -> dict[str, Tensor]:
    """The tensors of a layer that another package has loaded from a quantised checkpoint."""
    if isinstance(module, Quantized):
        return {}
    held = {**module._parameters, **module._buffers}
    tensors = {name: tensor for name, tensor in held.items() if tensor is not None}
    return tensors if _checkpoints.is_quantised(tensors) else {}


def _read_loaded(module: Any, tensors: dict[str, Tensor]) -> Packed:
    kind, scheme = type(module).__name__, getattr(module, "quantization_scheme", None)
    if any(tensor.is_meta for tensor in tensors.values()):
        raise ValueError("its tensors are offloaded, or not loaded yet")
    if "qweight" in tensors:
        if kind not in _AS_STORED and not getattr(module, "QUANT_TYPE", "").startswith(
            ("cuda", "triton")
        ):
            raise ValueError(f"a {kind} may have reordered its tensors; see gemmgen.load_quantized")
        second = hasattr(module, "qzero_format") and module.qzero_format() == 2
        return _checkpoints.read(tensors, "gptq_v2" if second else None, module.group_size)
    if not isinstance(module, nn.Linear) or (scheme is None and "weight_scale_inv" not in tensors):
        raise ValueError(f"it is a {kind}, which may compute something else")
    blocks = getattr(module, "block_size", None) or (scheme and scheme.weights.block_structure)
    if blocks and set(blocks) != {_library.SCALE_BLOCK}:
        raise ValueError(f"blocks of {list(blocks)} are not served; they take 128 x 128")
    if "_hf_hook" in module.__dict__ or module._modules:
        raise ValueError("it has a hook of Accelerate's, or transforms of its own")
    return _checkpoints.read(tensors, None, scheme and scheme.weights.group_size)


def _rounds_rows_to_int8(module: Any) -> bool:
    inputs = getattr(getattr(module, "quantization_scheme", None), "input_activations", None)
    return inputs is not None and (
        (inputs.type, inputs.num_bits, inputs.strategy, inputs.dynamic, inputs.symmetric)
        == ("int", 8, "token", True, True)
    )


def adopt(model: Any) -> dict[str, str]:
    """Takes over the layers that a checkpoint has quantised. Returns the rest, and why."""
    left = {}
    for name, module in list(model.named_modules()):
        if type(module).__name__ == "Mxfp4GptOssExperts":
            left[name] = "Triton has reordered its tensors; see gemmgen.load_quantized"
        if not (tensors := stored_in(module)):
            continue
        try:
            weight = _read_loaded(module, tensors)
        except ValueError as error:
            left[name] = str(error)
            continue
        int8_inputs = weight.format == "i8" and _rounds_rows_to_int8(module)
        install(module, {"weight": weight}, weight.dtype or usual_dtype(model))
        module.int8_inputs = int8_inputs
    # compressed-tensors would otherwise try to unpack the model in its first call.
    if not any(map(stored_in, model.modules())) and "ct_decompress_hook" in model.__dict__:
        model.__dict__.pop("ct_decompress_hook").remove()
    return left


def usual_dtype(model: nn.Module) -> torch.dtype:
    kinds = (each.dtype for each in model.parameters() if each.element_size() > 1)
    return next((kind for kind in kinds if kind.is_floating_point), torch.bfloat16)
