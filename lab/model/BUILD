load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel:c.bzl", "CXX_FLAGS", "embedded_files")

package(default_visibility = ["//visibility:public"])

embedded_files(
    name = "embedded_twins",
    srcs = ["ptx.cuh"],
)

# Kernels compiled for the model find the twins among the program's own symbols.
cc_library(
    name = "model",
    srcs = glob(["*.cc"]) + [
        "cluster.h",
        "fiber.h",
    ],
    hdrs = [
        "model.h",
        "ptx.cuh",
    ],
    copts = CXX_FLAGS + [
        "-O3",
        "-ffp-contract=off",
        "-Wno-psabi",
    ],
    linkopts = [
        "-rdynamic",
        "-lstdc++",
    ],
    linkstatic = True,
    deps = ["//runtime:device_types"],
    alwayslink = True,
)
