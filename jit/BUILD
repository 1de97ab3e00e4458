load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel:c.bzl", "C_FLAGS")

cc_library(
    name = "jit",
    srcs = glob(
        ["*.c"],
        exclude = ["compile_spec.c"],
    ),
    hdrs = glob(["*.h"]),
    copts = C_FLAGS,
    linkopts = [
        "-ldl",
        "-lpthread",
    ],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [
        "//gen",
        "//runtime",
        "@gemmgen_cuda//:cudart",
        "@gemmgen_cuda//:headers",
    ],
)

cc_library(
    name = "compile_spec",
    srcs = ["compile_spec.c"],
    copts = C_FLAGS,
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [":jit"],
    alwayslink = True,
)
