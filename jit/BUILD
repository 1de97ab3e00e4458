load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel:c.bzl", "C_FLAGS")

cc_library(
    name = "jit",
    srcs = glob(["*.c"]),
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
        "@gemmgen_cuda//:headers",
    ],
)
