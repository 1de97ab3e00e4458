load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//bazel:c.bzl", "C_FLAGS")

package(default_visibility = ["//tests:__pkg__"])

cc_binary(
    name = "libtimings.so",
    srcs = [
        "timings.c",
        "timings.h",
    ],
    copts = C_FLAGS,
    linkopts = [
        "-Wl,--no-undefined",
        # Another library's copy of the generator would read its own terms, and not those being fitted.
        "-Wl,-Bsymbolic",
    ],
    linkshared = True,
    deps = [
        "//gen",
        "//lab:csv",
    ],
)

filegroup(
    name = "fit",
    srcs = [
        "fit.py",
        "h100.csv",
        "h100_f32.csv",
        "h100_fp8.csv",
        "h100_quantised.csv",
        "h200.csv",
        "libtimings.so",
    ],
)
