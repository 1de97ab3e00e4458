"""Has Bazel build the C library that the Python package wraps."""

import contextlib
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent
LIBRARY = "gemmgen/libgemmgen_jit.so"


def bazel(*arguments: str, progress: IO[str] | None = None) -> str:
    command = [str(ROOT / "bazelw"), "--max_idle_secs=15", *arguments]
    return subprocess.run(
        command, cwd=ROOT, check=True, stdout=subprocess.PIPE, stderr=progress, text=True
    ).stdout


def wanted_archs() -> str:
    """Empty for all that the library ships. Every GPU but Hopper runs the sm_80 images."""
    if "GEMMGEN_ARCHS" in os.environ or not shutil.which("nvidia-smi"):
        return os.environ.get("GEMMGEN_ARCHS", "")
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    found = subprocess.run(query, check=False, capture_output=True, text=True).stdout
    capabilities = re.findall(r"^\d+\.\d$", found, re.MULTILINE)
    return ",".join(sorted({"sm_90a" if each == "9.0" else "sm_80" for each in capabilities}))


def nvrtc_package() -> str:
    """For the toolkit that the build will find. A source distribution needs none."""
    home = os.environ.get("CUDA_HOME")
    nvcc = f"{home}/bin/nvcc" if home else shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc"
    version = subprocess.check_output([nvcc, "--version"], text=True) if shutil.which(nvcc) else ""
    return (
        "nvidia-cuda-nvrtc-cu12>=12.8" if "release 12." in version else "nvidia-cuda-nvrtc>=13,<14"
    )


@contextlib.contextmanager
def terminal() -> Iterator[IO[str] | None]:
    """pip hides what a build prints, and this one takes minutes."""
    try:
        opened = open("/dev/tty", "w")  # noqa: SIM115
    except OSError:
        yield None
        return
    with opened:
        yield opened


class BuildWithLibrary(build_py):
    def run(self) -> None:
        super().run()
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gemmgen/build"
        flags = [f"--disk_cache={cache}", f"--define=gemmgen_archs={wanted_archs()}"]
        with terminal() as progress:
            bazel("build", "--symlink_prefix=/", *flags, f"//python:{LIBRARY}", progress=progress)
        built = Path(bazel("info", "bazel-bin").strip()) / "python" / LIBRARY
        shutil.copyfile(
            built, Path(ROOT / "python" if self.editable_mode else self.build_lib) / LIBRARY
        )


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


class NativeDistribution(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(
    version=re.findall(r'GEMMGEN_VERSION "(.*)"', (ROOT / "runtime/include/gemmgen.h").read_text())[
        0
    ],
    install_requires=["torch>=2.9", nvrtc_package()],
    distclass=NativeDistribution,
    cmdclass={"build_py": BuildWithLibrary, "bdist_wheel": WheelForAnyPython},
)
