"""What PyTorch's state and a tensor's kind mean for a call."""

import torch
from torch.autograd import forward_ad

from gemmgen import _device

_ORDINARY = (torch.Tensor, torch.nn.Parameter)
NARROW = (torch.bfloat16, torch.float16)
LAYER_DTYPES = (*NARROW, torch.float32)


def is_ordinary(tensor: torch.Tensor) -> bool:
    """Not a subclass, a tracer's stand-in, sparse or nested."""
    return type(tensor) in _ORDINARY and tensor.layout is torch.strided and not tensor.is_nested


def learns(*tensors: torch.Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in tensors)


def _is_exporting() -> bool:
    """PyTorch 2.9's Dynamo takes is_exporting() to be always true, but reads the flag behind it."""
    return bool(getattr(torch.compiler, "_is_exporting_flag", torch.compiler.is_exporting()))


def is_transformed() -> bool:
    """Whether something needs more of an operator than its result and its gradient."""
    return bool(
        torch._C._are_functorch_transforms_active()
        or forward_ad._current_level >= 0
        or (_is_exporting() if torch.compiler.is_compiling() else torch._C._is_tracing())
    )


def may_use_tf32() -> bool:
    """Dynamo cannot read the setting, so compiled code takes it that PyTorch may."""
    return torch.compiler.is_compiling() or torch.backends.cuda.matmul.fp32_precision == "tf32"


def autocast(tensor: torch.Tensor) -> torch.Tensor:
    """The tensor as autocast, which is on, would hand it to a product."""
    dtype = torch.get_autocast_dtype(_device.KIND)
    if not isinstance(tensor, torch.Tensor) or tensor.dtype not in LAYER_DTYPES:
        return tensor
    if tensor.dtype is dtype or not _device.serves(tensor):
        return tensor
    if type(tensor) is torch.nn.Parameter and is_ordinary(tensor) and tensor.dim() == 2:
        # Autocast keeps a weight's cast until its region ends. Only its own operators see that.
        tensor = torch.einsum("ij->ij", tensor)
    return tensor.to(dtype)
