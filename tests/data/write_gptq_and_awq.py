"""Writes gptq_and_awq.safetensors: a layer as AutoGPTQ and AutoAWQ pack it, and as they unpack it.

Neither installs beside a current PyTorch. Unzip the wheels of auto-gptq 0.7.1 and autoawq 0.2.7
into one folder, and name it. `accelerate` must be installed.
"""

import importlib
import pathlib
import sys
import types

import torch
from safetensors.torch import save_file

N, K, GROUP = 64, 128, 32


def module_of(folder, name):
    """Without its packages' __init__.py, which import what is long gone."""
    parts = name.split(".")
    for depth in range(1, len(parts)):
        package = types.ModuleType(".".join(parts[:depth]))
        package.__path__ = [str(folder.joinpath(*parts[:depth]))]
        sys.modules.setdefault(package.__name__, package)
    return importlib.import_module(name)


@torch.no_grad()
def main(folder):
    torch.manual_seed(0)
    scales = (0.01 + torch.rand(N, K // GROUP) / 10).half()
    zeros = torch.randint(1, 16, scales.shape)  # AutoGPTQ lets a 0 spoil its neighbours.
    codes = torch.randint(16, (N, K // GROUP, GROUP))
    linear = torch.nn.Linear(K, N, bias=False, dtype=torch.float16)
    linear.weight.copy_(((codes - zeros[..., None]) * scales[..., None]).flatten(1))
    gptq = module_of(folder, "auto_gptq.nn_modules.qlinear.qlinear_cuda_old")
    gptq = gptq.QuantLinear(4, GROUP, K, N, False)
    gptq.pack(linear, scales, zeros.float(), None)
    awq = module_of(folder, "awq.modules.linear.gemm")
    layer = awq.WQLinear_GEMM.from_linear(linear, 4, GROUP, scales=scales.T, zeros=zeros.T)
    tensors = {
        **gptq.state_dict(prefix="gptq."),
        **layer.state_dict(prefix="awq."),
        "gptq.dense": gptq(torch.eye(K, dtype=torch.float16)).T,
        "awq.dense": awq.dequantize_gemm(layer.qweight, layer.qzeros, layer.scales, 4, GROUP).T,
    }
    path = pathlib.Path(__file__).with_name("gptq_and_awq.safetensors")
    save_file({name: each.contiguous() for name, each in tensors.items()}, path)


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]))
