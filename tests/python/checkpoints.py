"""Quantised tensors as the formats' own packages write them, and read them back."""

import copy
import pathlib

import pytest
import torch
from safetensors.torch import load_file

DATA = pathlib.Path(__file__).parents[1] / "data"


def stored(format, file="gptq_and_awq"):
    """One layer's tensors, and its weight."""
    device = str(torch.get_default_device())
    tensors = {
        key.removeprefix(f"{format}."): tensor
        for key, tensor in load_file(DATA / f"{file}.safetensors", device).items()
        if key.startswith(f"{format}.")
    }
    return tensors, tensors.pop("dense")


def calibrate(model, preset, **changes):
    """Gives each linear layer the scales of a preset of compressed-tensors."""
    package = pytest.importorskip("compressed_tensors.quantization")
    scheme = package.preset_name_to_scheme(preset, ["Linear"])
    scheme.weights = scheme.weights.model_copy(update=changes)
    config = package.QuantizationConfig(config_groups={"all": scheme}, ignore=["lm_head"])
    package.apply_quantization_config(model, config)
    layers = [each for each in model.modules() if hasattr(each, "weight_scale")]
    for layer in layers:
        groups = layer.weight.detach().unflatten(1, (layer.weight_scale.shape[1], -1))
        scale, zero = package.utils.calculate_qparams(*groups.aminmax(dim=-1), scheme.weights)
        layer.weight_scale.data.copy_(scale)
        if hasattr(layer, "weight_zero_point"):
            layer.weight_zero_point.data.copy_(zero)
    return layers


def compressed(preset, n=40, k=256, dtype=torch.bfloat16, **changes):
    """One layer's tensors, and its weight."""
    compressors = pytest.importorskip("compressed_tensors.compressors")
    model = torch.nn.Sequential(torch.nn.Linear(k, n, bias=False, dtype=dtype))
    model[0].weight.data = (torch.randn(n, k) * torch.rand(n, 1) + torch.randn(n, 1)).to(dtype)
    (layer,) = calibrate(model, preset, **changes)
    compressors.compress_module(layer)
    tensors = copy.deepcopy(layer.state_dict())
    compressors.decompress_module(layer)
    return tensors, layer.weight.detach()
