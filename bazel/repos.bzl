"""Finds the CUDA toolkit and a GPU on this machine, and sees to the C libraries."""

load(":libraries.bzl", "c_library_repository", "first_existing")

_CUDA_BUILD = """load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

exports_files(["nvcc"])

cc_library(
    name = "headers",
    hdrs = glob(["include/*.h", "include/*.hpp", "include/crt/*", "include/nv/**"], allow_empty = True),
    includes = ["include"],
    defines = ['GEMMGEN_CUDA_LIBRARIES=\\\\"{lib}\\\\"'],
)

# Static, so that what is built here starts on a machine with only a driver.
cc_library(
    name = "cudart",
    deps = [":headers"],
    linkopts = ["{lib}/libcudart_static.a", "-ldl", "-lrt", "-lpthread"],
)
"""

def _cuda_impl(rctx):
    home = rctx.os.environ.get("CUDA_HOME")
    if home:
        nvcc = first_existing(rctx, [home + "/bin/nvcc"])
    else:
        nvcc = rctx.which("nvcc") or first_existing(rctx, ["/usr/local/cuda/bin/nvcc"])
    if not nvcc:
        fail("nvcc not found (CUDA_HOME=%s). Install CUDA 12.8 or 13, or set CUDA_HOME." % (home or "unset"))
    root = str(nvcc.realpath.dirname.dirname)
    roots = [root + "/targets/x86_64-linux", root + "/targets/sbsa-linux", root]
    header = first_existing(rctx, [r + "/include/cuda_runtime_api.h" for r in roots])
    cudart = first_existing(rctx, [r + d + "/libcudart_static.a" for r in roots for d in ["/lib64", "/lib"]])
    if not header or not cudart:
        fail("cuda_runtime_api.h or libcudart_static.a not found under " + root)
    rctx.symlink(header.dirname, "include")

    # The version is in the file so that a new toolkit recompiles every kernel.
    version = rctx.execute([nvcc, "--version"]).stdout.strip().split("\n")[-1]
    rctx.file("nvcc", "#!/bin/sh\n# %s\nexec '%s' \"$@\"\n" % (version, nvcc.realpath))
    rctx.file("BUILD", _CUDA_BUILD.format(lib = cudart.dirname.realpath))

_cuda = repository_rule(_cuda_impl, environ = ["CUDA_HOME", "PATH"], local = True)

def _gpu_impl(rctx):
    forced = rctx.os.environ.get("GEMMGEN_GPU")
    smi = rctx.which("nvidia-smi")
    listed = rctx.execute([smi, "--query-gpu=compute_cap", "--format=csv,noheader"]).stdout if smi else ""
    majors = [line.split(".")[0] for line in listed.split("\n")]
    found = forced == "1" if forced else any([m.isdigit() and int(m) >= 8 for m in majors])
    rctx.file("BUILD", """constraint_setting(name = "gpu")
constraint_value(name = "gpu_present", constraint_setting = ":gpu", visibility = ["//visibility:public"])
""")
    rctx.file("defs.bzl", "REQUIRES_GPU = [%s]\n" % ("" if found else 'Label("//:gpu_present")'))

_gpu = repository_rule(_gpu_impl, environ = ["GEMMGEN_GPU", "PATH"], local = True)

def _find_python(rctx):
    python = rctx.os.environ.get("GEMMGEN_PYTHON") or rctx.which("python3")
    check = "import importlib.util as u, sys; assert all(map(u.find_spec, ['torch', 'pytest', 'matplotlib'])); print(sys.executable)"
    return rctx.execute([python, "-c", check]).stdout.strip() if python else ""

# Programs that only some tests need. A test whose program is missing shows as SKIPPED.
def _programs_impl(rctx):
    home = rctx.os.environ.get("CUDA_HOME", "/usr/local/cuda")
    found = {
        "CMAKE": rctx.which("pkg-config") and rctx.which("cmake"),
        "NVDISASM": first_existing(rctx, [home + "/bin/nvdisasm"]) or rctx.which("nvdisasm"),
        "PYTHON": _find_python(rctx),
    }
    rctx.file("BUILD", """constraint_setting(name = "program")
constraint_value(name = "installed", constraint_setting = ":program", visibility = ["//visibility:public"])
""")
    rctx.file("defs.bzl", "".join([
        "%s = %r\nREQUIRES_%s = [%s]\n" % (name, str(path or ""), name, "" if path else 'Label("//:installed")')
        for name, path in found.items()
    ]))

_programs = repository_rule(_programs_impl, environ = ["CUDA_HOME", "GEMMGEN_PYTHON", "PATH"], local = True)

def gemmgen_repositories():
    """Declares what gemmgen needs. Each is set up only when a target uses it."""
    _cuda(name = "gemmgen_cuda")
    _gpu(name = "gemmgen_gpu")
    _programs(name = "gemmgen_programs")
    c_library_repository(
        name = "gemmgen_yaml",
        library = "yaml",
        archive = "libyaml.a",
        url = "https://github.com/yaml/libyaml/archive/refs/tags/0.2.5.tar.gz",
        sha256 = "fa240dbf262be053f3898006d502d514936c818e422afdcf33921c63bed9bf2e",
        strip_prefix = "libyaml-0.2.5",
        source_copts = [
            "-DYAML_VERSION_MAJOR=0",
            "-DYAML_VERSION_MINOR=2",
            "-DYAML_VERSION_PATCH=5",
            "-DYAML_VERSION_STRING='\"0.2.5\"'",
        ],
    )
    c_library_repository(
        name = "gemmgen_sqlite3",
        library = "sqlite3",
        # Shared, since two copies of SQLite in one process would drop each other's locks.
        archive = "libsqlite3.so.0",
        conda_package = "libsqlite",
        url = "https://www.sqlite.org/2024/sqlite-amalgamation-3460100.zip",
        sha256 = "77823cb110929c2bcb0f5d48e4833b5c59a8a6e40cdea3936b99e199dbbe5784",
        strip_prefix = "sqlite-amalgamation-3460100",
        amalgamated = True,
    )
    c_library_repository(
        name = "gemmgen_cmocka",
        library = "cmocka",
        archive = "libcmocka.so.0",
        url = "https://cmocka.org/files/1.1/cmocka-1.1.5.tar.xz",
        sha256 = "f0ccd8242d55e2fd74b16ba518359151f6f8383ff8aef4976e48393f77bba8b6",
        strip_prefix = "cmocka-1.1.5",
        source_copts = ["-DHAVE_SIGNAL_H", "-DHAVE_INTTYPES_H", "-DHAVE_STRINGS_H"],
    )

host = module_extension(lambda _: gemmgen_repositories())
