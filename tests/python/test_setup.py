import runpy

import pytest
import setuptools


@pytest.mark.parametrize(
    ("variable", "driver_says", "archs"),
    [
        (None, None, ""),
        (None, "echo 9.0", "sm_90a"),
        (None, "echo 8.9; echo 12.0", "sm_80"),
        (None, "echo 9.0; echo 8.0; echo 9.0", "sm_80,sm_90a"),
        (None, "echo No devices were found; exit 6", ""),
        ("sm_86", "echo 9.0", "sm_86"),
    ],
)
def test_pip_builds_for_the_gpus_that_are_there(
    monkeypatch, tmp_path, variable, driver_says, archs
):
    monkeypatch.setattr(setuptools, "setup", lambda **_: None)
    wanted_archs = runpy.run_path("setup.py")["wanted_archs"]
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("GEMMGEN_ARCHS", raising=False)
    if variable:
        monkeypatch.setenv("GEMMGEN_ARCHS", variable)
    if driver_says:
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{driver_says}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
    assert wanted_archs() == archs


@pytest.mark.parametrize(
    ("release", "package"),
    [("12.8", "nvidia-cuda-nvrtc-cu12>="), ("13.0", "nvidia-cuda-nvrtc>=13")],
)
def test_the_wheel_needs_the_nvrtc_of_its_toolkit(monkeypatch, tmp_path, release, package):
    nvcc, given = tmp_path / "bin/nvcc", {}
    nvcc.parent.mkdir()
    nvcc.write_text(f"#!/bin/sh\necho 'Cuda compilation tools, release {release}, V{release}.1'\n")
    nvcc.chmod(0o755)
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    monkeypatch.setattr(setuptools, "setup", given.update)
    runpy.run_path("setup.py")
    assert given["install_requires"][1].startswith(package)
