load("//bazel:defs.bzl", "gemmgen_library")

package(default_visibility = ["//visibility:public"])

gemmgen_library(
    name = "library",
    specs = ["//specs"],
)

# For reading; the build makes its own copies. A test checks that these are fresh.
filegroup(
    name = "showcases",
    srcs = [
        "infer_m1.cu",
        "ladder_15_mma.cu",
        "sgemm.cu",
        "train_bf16.cu",
    ],
)
