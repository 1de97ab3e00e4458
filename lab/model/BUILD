load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel:c.bzl", "CXX_FLAGS", "embedded_files")

package(default_visibility = ["//visibility:public"])

embedded_files(
    name = "embedded_twins",
    srcs = ["ptx.cuh"],
)

MODEL_FLAGS = CXX_FLAGS + [
    "-O3",
    "-ffp-contract=off",
    "-Wno-psabi",
]

# It touches no memory of a kernel's that the twins have not checked. Instrumented, it cannot be
# vectorised and takes much of a sanitized run.
cc_library(
    name = "arithmetic",
    srcs = ["arithmetic.cc"],
    hdrs = [
        "arithmetic.h",
        "ptx.cuh",
    ],
    copts = MODEL_FLAGS + ["-fno-sanitize=all"],
    linkstatic = True,
    deps = ["//runtime:device_types"],
    alwayslink = True,
)

# Kernels compiled for the model find the twins among the program's own symbols.
cc_library(
    name = "model",
    srcs = glob(
        ["*.cc"],
        exclude = ["arithmetic.cc"],
    ) + [
        "cluster.h",
        "fiber.h",
    ],
    hdrs = [
        "model.h",
        "ptx.cuh",
    ],
    copts = MODEL_FLAGS,
    linkopts = [
        "-rdynamic",
        "-lstdc++",
    ],
    linkstatic = True,
    deps = [
        ":arithmetic",
        "//runtime:device_types",
    ],
    alwayslink = True,
)
