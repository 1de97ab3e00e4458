load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel:c.bzl", "C_FLAGS")

package(default_visibility = ["//visibility:public"])

# Needs no CUDA, so the generator can share it.
cc_library(
    name = "headers",
    hdrs = glob(["include/**/*.h"]),
    includes = ["include"],
    linkopts = ["-lm"],
)

filegroup(
    name = "device_headers",
    srcs = glob(["device/*.cuh"]) + ["include/gemmgen/args.h"],
)

cc_library(
    name = "device_types",
    hdrs = [
        "device/fp8_bits.cuh",
        "device/types.cuh",
    ],
    include_prefix = "gemmgen",
    strip_include_prefix = "device",
    deps = [":headers"],
)

# Link it through a gemmgen_library, which adds the registry.
cc_library(
    name = "runtime",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    copts = C_FLAGS + [
        "-fPIC",
        "-fvisibility=hidden",
        # A first call is mostly the cost model's arithmetic, of which these save a tenth.
        "-O3",
        "-fno-math-errno",
    ],
    linkstatic = True,
    deps = [
        ":headers",
        "@gemmgen_cuda//:cudart",
    ],
    alwayslink = True,
)

filegroup(
    name = "header_files",
    srcs = glob(["include/**/*.h"]),
)

# What `gemmgen export` pastes into its file, and so must also be valid C++.
filegroup(
    name = "exported_sources",
    srcs = glob(
        [
            "*.c",
            "*.h",
            "include/**/*.h",
        ],
        exclude = [
            "cuda_modules.c",
            "experts.c",
            "include/gemmgen/args.h",
            "quantise_rows.c",
            "quantise_rows.h",
            "routing.c",
            "routing.h",
        ],
    ),
)
