load("@rules_cc//cc:defs.bzl", "cc_library")
load("//bazel:c.bzl", "C_FLAGS")

# The PyTorch operators, and the doors through which gemmgen.tune records and searches. They need no PyTorch to build.
cc_library(
    name = "native",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    copts = C_FLAGS + [
        "-fPIC",
        "-fvisibility=hidden",
        # PyTorch's exceptions pass through these frames.
        "-fexceptions",
    ],
    linkopts = [
        "-ldl",
        "-lstdc++",
    ],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [
        "//jit:store",
        "//lab",
        "//runtime",
    ],
    alwayslink = True,
)

exports_files(["shim.h"])
