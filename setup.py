"""Has Bazel build the C library that the Python package wraps."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent
LIBRARY = "gemmgen/libgemmgen_jit.so"


def bazel(*arguments: str) -> str:
    command = [str(ROOT / "bazelw"), "--max_idle_secs=15", *arguments]
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def wanted_archs() -> str:
    """Empty for all that the library ships. Every GPU but Hopper runs the sm_80 images."""
    if "GEMMGEN_ARCHS" in os.environ or not shutil.which("nvidia-smi"):
        return os.environ.get("GEMMGEN_ARCHS", "")
    query = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    found = subprocess.run(query, check=False, capture_output=True, text=True).stdout
    capabilities = re.findall(r"^\d+\.\d$", found, re.MULTILINE)
    return ",".join(sorted({"sm_90a" if each == "9.0" else "sm_80" for each in capabilities}))


class BuildWithLibrary(build_py):
    def run(self) -> None:
        super().run()
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gemmgen/build"
        flags = [f"--disk_cache={cache}", f"--define=gemmgen_archs={wanted_archs()}"]
        bazel("build", "--symlink_prefix=/", *flags, f"//python:{LIBRARY}")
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
    distclass=NativeDistribution,
    cmdclass={"build_py": BuildWithLibrary, "bdist_wheel": WheelForAnyPython},
)
