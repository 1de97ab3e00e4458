load("@gemmgen//bazel:defs.bzl", "gemmgen_library")
load("@rules_cc//cc:defs.bzl", "cc_binary")

gemmgen_library(
    name = "kernels",
    specs = ["projection.yaml"],
)

cc_binary(
    name = "list_kernels",
    srcs = ["list_kernels.c"],
    deps = [":kernels"],
)
