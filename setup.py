"""Has Bazel build the C library that the Python package wraps."""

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


class BuildWithLibrary(build_py):
    def run(self) -> None:
        super().run()
        bazel("build", "--symlink_prefix=/", f"//python:{LIBRARY}")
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
