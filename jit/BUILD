load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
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

# It uses only the runtime's public calls, so it can be a library of its own.
cc_library(
    name = "store",
    srcs = glob(["store/*.c"]),
    hdrs = glob(["store/*.h"]) + ["include/gemmgen_store.h"],
    copts = C_FLAGS,
    includes = ["include"],
    linkopts = [
        "-ldl",
        "-lpthread",
    ],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [
        "//gen",
        "@gemmgen_sqlite3//:sqlite3",
    ],
    alwayslink = True,
)

cc_binary(
    name = "libgemmgen_store.so",
    srcs = ["//:libgemmgen.so"],
    linkopts = [
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,-soname,libgemmgen_store.so",
        "-Wl,-rpath,$$ORIGIN",
        "-Wl,--no-undefined",
    ],
    linkshared = True,
    visibility = ["//visibility:public"],
    deps = [
        "exports.lds",
        ":store",
    ],
)

exports_files(["include/gemmgen_store.h"])
