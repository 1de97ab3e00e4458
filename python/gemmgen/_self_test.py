"""Proves the installed package on the GPU that is there."""

import functools
import itertools
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from gemmgen import _device, _library
from gemmgen._functions import linear, matmul
from gemmgen._grouped import grouped_mm
from gemmgen._quantize import pack

# What gemmgen gave, and the right answer in FP64.
Check = Callable[[], tuple[Tensor, Tensor]]

# One row, a few, a long K, several waves of tiles, and sizes that are no multiple of anything.
_SIZES = (1, 1024, 2048), (24, 1536, 1024), (64, 64, 8192), (1100, 2304, 512), (131, 257, 333)


@dataclass(frozen=True)
class SelfTest:
    gpu: str
    passed: int
    seconds: float

    def __str__(self) -> str:
        return f"gemmgen passed {self.passed} checks on {self.gpu} in {self.seconds:.1f} s"


class _Checks:
    """Their data is small integers, whose sums are exact in any order. So a right result is the
    FP64 one, rounded once."""

    def __init__(self, device: torch.device, sizes: tuple[tuple[int, int, int], ...]) -> None:
        self.device, self.sizes = device, sizes
        self.generator = torch.Generator(device).manual_seed(0)

    def draw(self, *shape: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
        return torch.randint(-2, 3, shape, generator=self.generator, device=self.device).to(dtype)

    def product(
        self, dtype: torch.dtype, m: int, n: int, k: int, layout: str, compute: str = "exact"
    ) -> tuple[Tensor, Tensor]:
        a = self.draw(m, k, dtype=dtype) if layout[0] == "r" else self.draw(k, m, dtype=dtype).T
        b = self.draw(k, n, dtype=dtype) if layout[1] == "r" else self.draw(n, k, dtype=dtype).T
        return matmul(a, b, compute=compute), a.double() @ b.double()

    def steps(self, m: int, n: int, k: int) -> tuple[Tensor, Tensor]:
        x, w, bias, other = self.draw(m, k), self.draw(n, k), self.draw(n), self.draw(m, n)
        exact = F.linear(x.double(), w.double(), bias.double()).relu() + other
        return linear(x, w, bias, epilogue=["relu", {"residual": other}]), exact

    def function(self, m: int, n: int, k: int) -> tuple[Tensor, Tensor]:
        x, w = self.draw(m, k), self.draw(n, k)
        exact = F.linear(x.double(), w.double()).abs() * 0.5
        return linear(x, w, epilogue=lambda y: y.abs() * 0.5), exact

    def gradient(self, m: int, n: int, k: int) -> tuple[Tensor, Tensor]:
        x, w, grad = self.draw(m, k), self.draw(n, k).requires_grad_(), self.draw(m, n)
        with torch.enable_grad():
            (of_weight,) = torch.autograd.grad(linear(x, w), w, grad)
        return of_weight, grad.double().T @ x.double()

    def quantised(self, m: int, n: int, k: int) -> tuple[Tensor, Tensor]:
        x, w = self.draw(m, k), self.draw(n, k)
        w[:, ::32] = -8  # Every span's scale is then 1.
        packed = pack(w, "int4")
        return linear(x, packed), x.double() @ packed.dequantize().double().T

    def groups(self, m: int, n: int, k: int) -> tuple[Tensor, Tensor]:
        x, w, ends = self.draw(m, k), self.draw(3, n, k).mT, [m // 3, m // 3, m]
        parts = [part.double() @ w[i].double() for i, part in enumerate(x.tensor_split(ends[:2]))]
        offsets = torch.tensor(ends, dtype=torch.int32, device=self.device)
        return grouped_mm(x, w, offs=offsets), torch.cat(parts)

    def __iter__(self) -> Iterator[tuple[str, Check]]:
        for size in self.sizes:
            at, bound = "x".join(map(str, size)), functools.partial
            types = torch.bfloat16, torch.float16, torch.float32
            for dtype, layout in itertools.product(types, ("rc", "rr", "cr", "cc")):
                yield (
                    f"{dtype} at {at}, laid out {layout}",
                    bound(self.product, dtype, *size, layout),
                )
            for dtype in torch.float8_e4m3fn, torch.int8:
                yield f"{dtype} at {at}", bound(self.product, dtype, *size, "rc")
            for compute in "tf32", "guarded_f16", "split_f16":
                yield f"{compute} at {at}", bound(self.product, torch.float32, *size, "rr", compute)
            for kind in self.steps, self.gradient, self.groups:
                yield f"{kind.__name__} at {at}", bound(kind, *size)
        yield "4-bit weights", bound(self.quantised, *self.sizes[1])
        yield "a function as the epilogue", bound(self.function, *self.sizes[1])


def _fault_of(check: Check) -> str | None:
    try:
        ours, exact = check()
    except (RuntimeError, _library.SpecError) as error:
        return str(error)
    wrong = int((ours != exact.to(ours.dtype)).sum())
    return f"{wrong} of {math.prod(exact.shape)} values are wrong" if wrong else None


def self_test() -> SelfTest:
    """Checks products of each kind on the current GPU. GemmgenError lists any that are wrong."""
    if not torch.get_device_module(_device.KIND).is_available():
        raise _library.GemmgenError(f"PyTorch {torch.__version__} finds no GPU")
    start, device = time.monotonic(), torch.device(_device.KIND)
    gpu = torch.cuda.get_device_name() if device.type == "cuda" else str(device)
    with torch.autocast(_device.KIND, enabled=False), torch.inference_mode(False):
        faults = {name: _fault_of(check) for name, check in _Checks(device, _SIZES)}
    failed = [f"{name}: {fault}" for name, fault in faults.items() if fault]
    if failed:
        heading = f"gemmgen failed {len(failed)} of {len(faults)} checks on {gpu}"
        raise _library.GemmgenError("\n  ".join([heading, *failed]))
    return SelfTest(gpu, len(faults), time.monotonic() - start)
