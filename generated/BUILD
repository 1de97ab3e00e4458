load("//bazel:defs.bzl", "gemmgen_library")

package(default_visibility = ["//visibility:public"])

gemmgen_library(
    name = "library",
    specs = ["//specs"],
)

# For reading; the build makes its own copies. A test checks that these are fresh.
filegroup(
    name = "showcases",
    srcs = [path % name for name in [
        "infer_m1",
        "ladder_15_mma",
        "sgemm",
        "train_bf16",
    ] for path in [
        "%s.cu",
        "gemmgen/kernels/%s.cuh",
    ]],
)
