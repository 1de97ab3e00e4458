"""pack, quantize and load_quantized."""

import collections
import fnmatch
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from gemmgen import _checkpoints, _expert_modules, _models, _quantizing, _rounding, _settings
from gemmgen._packed import Packed
from gemmgen._quantized_modules import Quantized
from gemmgen._report import Report


def pack(
    weight: Tensor | Mapping[str, Tensor],
    format: str | None = None,
    *,
    group_size: int | None = None,
    zero_points: bool = False,
) -> Packed:
    """A weight for gemmgen.linear or gemmgen.experts, in "int4", "mxfp4", "e4m3" or "i8".

    A 16-bit tensor of [N, K] or [experts, N, K] is rounded to `format`. A mapping holds one layer's
    tensors from a checkpoint, by the last parts of their names. Its format is told from those, but
    for "gptq_v2".
    """
    if isinstance(weight, Mapping):
        return _checkpoints.read(weight, format, group_size)
    if not isinstance(weight, Tensor):
        raise TypeError(f"weight must be a tensor or a mapping, not {type(weight).__name__}")
    _rounding.check_options(format or "int4", group_size, zero_points)
    if why := _rounding.why_not(weight, format or "int4"):
        raise ValueError(f"this cannot be rounded: {why}")
    return _rounding.rounded(weight, format or "int4", group_size, zero_points)


def _candidates(model: nn.Module) -> Iterator[tuple[str, nn.Module, str | None]]:
    """Each module with weights to quantise, and any reason not to."""
    yield from _models.layers_of(model)
    for name, module in model.named_modules():
        if _expert_modules.is_experts(module):
            yield name, module, _quantizing.why_experts_stay(module)


def _why_unrounded(module: nn.Module, format: str, shared: set[int]) -> str | None:
    if not shared.isdisjoint(map(id, module.parameters(recurse=False))):
        return "its weight is tied to another, so no memory would be freed"
    weights = _quantizing.weights_of(module).values()
    if module._modules and not _expert_modules.is_experts(module):
        return "its weight is parametrised"
    if not all(map(_settings.is_ordinary, weights)) or "_hf_hook" in module.__dict__:
        return "its weight is sparse, sharded or offloaded"
    return next(filter(None, (_rounding.why_not(weight, format) for weight in weights)), None)


def quantize(
    model: nn.Module,
    format: str = "int4",
    *,
    group_size: int | None = None,
    zero_points: bool = False,
    int8_inputs: bool = False,
    skip: Sequence[str] | str = ("*lm_head",),
) -> Report:
    """Rounds the weights of a 16-bit model's linear layers and experts, in place.

    `format` is "int4" (in groups of 128 unless `group_size` says otherwise), "mxfp4", "e4m3" or
    "i8". With `int8_inputs`, layers in "i8" also round each row of their input. `skip` has
    patterns for the names of layers that stay as they are. The 16-bit weights are freed.
    """
    _rounding.check_options(format, group_size, zero_points)
    if int8_inputs and format != "i8":
        raise ValueError(f"int8_inputs needs the format i8, not {format}")
    patterns = [skip] if isinstance(skip, str) else skip
    owners = collections.Counter(
        id(each) for module in model.modules() for each in module.parameters(recurse=False)
    )
    shared, left = {key for key, count in owners.items() if count > 1}, {}
    for name, module, why in list(_candidates(model)):
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns):
            why = "skip names it"
        if why := why or _why_unrounded(module, format, shared):
            left[name] = why
            continue
        weights = _quantizing.weights_of(module)
        packed = {
            key: _rounding.rounded(weight, format, group_size, zero_points)
            for key, weight in weights.items()
        }
        _quantizing.install(module, packed, next(iter(weights.values())).dtype)
        module.__dict__["int8_inputs"] = int8_inputs
    return _report(model, left)


def _report(model: nn.Module, left: dict[str, str]) -> Report:
    quantized = [
        (name, each) for name, each in model.named_modules() if isinstance(each, Quantized)
    ]
    return Report({name: each.describe() for name, each in quantized}, left)


def _tensors_of(weight: str, own: Mapping[str, Tensor]) -> dict[str, str]:
    """For one weight of a module: the keys that a reader knows, with the module's own for them."""
    if weight == "weight":
        return {key: key for key in own if key in _checkpoints.KEYS}
    names = {f"weight_{part}": f"{weight}_{part}" for part in _checkpoints.OWN}
    if f"{weight}_blocks" in own:
        names = {part: f"{weight}_{part}" for part in ("blocks", "scales")}
    return {known: key for known, key in names.items() if key in own}


def _read_module(
    module: nn.Module, own: dict[str, Tensor], format: str | None, group_size: int | None
) -> dict[str, Packed]:
    """Takes the tensors that it reads out of `own`."""
    weights = {}
    for weight, sizes in _quantizing.sizes_of(module).items():
        keys = _tensors_of(weight, own)
        tensors = {known: own.pop(key) for known, key in keys.items()}
        weights[weight] = _checkpoints.read(tensors, format, group_size)
        if weights[weight].shape != sizes:
            raise ValueError(f"its {weight} is {list(weights[weight].shape)}, not {list(sizes)}")
    return weights


def _places(model: nn.Module) -> dict[str, tuple[nn.Module, str, Tensor]]:
    """Of each tensor in the state dict that is a parameter or a buffer."""
    return {
        f"{name}.{key}".lstrip("."): (module, key, tensor)
        for name, module in model.named_modules(remove_duplicate=False)
        for key, tensor in {**module._parameters, **module._buffers}.items()
        if tensor is not None and key not in module._non_persistent_buffers_set
    }


def _check_rest(
    places: dict[str, tuple[nn.Module, str, Tensor]], rest: Mapping[str, Tensor]
) -> None:
    given = {id(places[key][2]) for key in rest if key in places}
    flaws = {
        "the model has no place for": [key for key in rest if key not in places],
        "the checkpoint lacks": [key for key, each in places.items() if id(each[2]) not in given],
        "the model has another shape for": [
            key for key in rest if key in places and places[key][2].shape != rest[key].shape
        ],
    }
    for flaw, keys in flaws.items():
        if keys:
            more = f" and {len(keys) - 3} more" * (len(keys) > 3)
            raise ValueError(f"{flaw} {', '.join(keys[:3])}{more}")


def load_quantized(
    model: nn.Module,
    tensors: Mapping[str, Tensor],
    format: str | None = None,
    *,
    group_size: int | None = None,
) -> Report:
    """Loads a state dict in which layers are quantised, into a 16-bit model of the same design.

    It takes gemmgen's own, and those of compressed-tensors, GPTQ, AWQ and MXFP4 checkpoints. The
    model may be on the meta device, and ends on the tensors' device, with their types. After an
    error it is as it was.
    """
    _checkpoints.check_format(format)
    by_module: dict[str, dict[str, Tensor]] = collections.defaultdict(dict)
    for key, tensor in tensors.items():
        name, _, last = key.rpartition(".")
        by_module[name][last] = tensor
    held = [
        (name, each, None) for name, each in model.named_modules() if isinstance(each, Quantized)
    ]
    read: dict[Any, dict[str, Packed]] = {}
    for name, module, why in [*_candidates(model), *held]:
        own = by_module[name]
        if not (_checkpoints.is_quantised(own) or _tensors_of("down_proj", own)):
            continue
        try:
            if why and type(module) is not nn.Linear:
                raise ValueError(why)
            read[module] = _read_module(module, own, format, group_size)
        except ValueError as error:
            raise ValueError(f"{name or 'the model'}: {error}") from None
        # GPTQ writes a bias of zeros for a layer that has none.
        if getattr(module, "bias", False) is None and "bias" in own and not own["bias"].any():
            del own["bias"]
    rest = {
        f"{name}.{key}".lstrip("."): tensor
        for name, own in by_module.items()
        for key, tensor in own.items()
    }
    places = {
        key: (module, last, tensor)
        for key, (module, last, tensor) in _places(model).items()
        if module not in read or last.endswith("bias")
    }
    _check_rest(places, rest)
    loaded = {
        id(old): nn.Parameter(rest[key], old.requires_grad)
        if isinstance(old, nn.Parameter)
        else rest[key]
        for key, (_, _, old) in places.items()
        if key in rest
    }
    for module, last, old in places.values():
        setattr(module, last, loaded[id(old)])
    kinds = (each.dtype for each in rest.values() if each.is_floating_point())
    dtype = next(kinds, torch.bfloat16)
    for module, weights in read.items():
        _quantizing.install(module, weights, next(iter(weights.values())).dtype or dtype)
    return _report(model, {})
