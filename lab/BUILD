load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//bazel:c.bzl", "C_FLAGS", "embedded_files")

package(default_visibility = ["//visibility:public"])

exports_files([
    "bench/suites.csv",
    "main.c",
])

# PTX for the oldest architecture covers every GPU; the H100's own code spares it a compilation.
genrule(
    name = "lab_kernels",
    srcs = [
        "lab_kernels.cu",
        "bench/elementwise.h",
        "check/formats.h",
        "check/jobs.h",
        "check/reference.h",
        "//gen:header_files",
        "//runtime:header_files",
    ],
    outs = ["lab_kernels.fatbin"],
    cmd = "lab=$$(dirname $(location lab_kernels.cu)) && $(location @gemmgen_cuda//:nvcc) -fatbin -std=c++17 -Werror all-warnings " +
          "-I$$lab/.. -I$$lab/../runtime/include -gencode=arch=compute_80,code=compute_80 -gencode=arch=compute_90,code=sm_90 " +
          "-Xfatbin -compress-all -o $@ $$lab/lab_kernels.cu",
    tools = ["@gemmgen_cuda//:nvcc"],
)

embedded_files(
    name = "embedded_lab_kernels",
    srcs = [":lab_kernels"],
)

embedded_files(
    name = "embedded_suites",
    srcs = ["bench/suites.csv"],
)

cc_library(
    name = "csv",
    srcs = ["csv.c"],
    hdrs = ["csv.h"],
    copts = C_FLAGS,
    deps = ["//gen"],
)

# A program adds a registry: a gemmgen_library, or //tests:no_kernels.
cc_library(
    name = "lab",
    srcs = glob(
        ["**/*.c"],
        exclude = [
            "csv.c",
            "main.c",
        ],
    ) + [
        ":embedded_lab_kernels",
        ":embedded_suites",
        "//lab/model:embedded_twins",
    ],
    hdrs = glob(["**/*.h"]),
    copts = C_FLAGS + [
        "-fno-strict-aliasing",
        "-ftree-vectorize",
    ],
    linkstatic = True,
    deps = [
        ":csv",
        "//gen",
        "//jit",
        "//jit:store",
        "//lab/model",
        "//runtime",
        "@gemmgen_cuda//:cudart",
    ],
)

cc_binary(
    name = "gemmlab",
    srcs = ["main.c"],
    copts = C_FLAGS,
    deps = [
        ":lab",
        "//:gemmgen",
    ],
)
