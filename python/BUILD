load("@rules_cc//cc:defs.bzl", "cc_binary")

package(default_visibility = ["//visibility:public"])

# libgemmgen with the generator, the run-time compiler, the store and the PyTorch operators.
cc_binary(
    name = "gemmgen/libgemmgen_jit.so",
    linkopts = [
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,--no-undefined",
    ],
    linkshared = True,
    deps = [
        "exports.lds",
        "//:gemmgen",
        "//jit:compile_spec",
        "//python/native",
    ],
)

filegroup(
    name = "package",
    srcs = glob(["**/*.py"]) + ["gemmgen/libgemmgen_jit.so"],
)
