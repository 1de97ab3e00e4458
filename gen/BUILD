load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//bazel:c.bzl", "C_FLAGS")

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "gen",
    srcs = glob(
        ["**/*.c"],
        exclude = ["main.c"],
    ) + [
        "//templates:embedded_headers",
        "//templates:embedded_runtime",
        "//templates:embedded_templates",
    ],
    hdrs = glob(["**/*.h"]),
    copts = C_FLAGS,
    linkopts = ["-lm"],
    linkstatic = True,
    deps = [
        "//runtime:headers",
        "@gemmgen_yaml//:yaml",
    ],
)

cc_binary(
    name = "gemmgen",
    srcs = ["main.c"],
    copts = C_FLAGS,
    deps = [":gen"],
)

filegroup(
    name = "header_files",
    srcs = glob(["**/*.h"]),
)

filegroup(
    name = "source_files",
    srcs = glob(["**/*.c"]) + [":header_files"],
)
