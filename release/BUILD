load("//bazel:c.bzl", "script_binary")

package(default_visibility = ["//visibility:public"])

exports_files(["install.sh"])

genrule(
    name = "archive",
    srcs = [
        "gemmgen.pc",
        "gemmgenConfig.cmake",
        "gemmgenConfigVersion.cmake",
        "//:LICENSE",
        "//:README.md",
        "//:libgemmgen.so",
        "//:static",
        "//docs",
        "//gen:gemmgen",
        "//jit:include/gemmgen_store.h",
        "//jit:libgemmgen_store.so",
        "//lab:gemmlab",
        "//runtime:header_files",
    ],
    outs = ["gemmgen.tar.gz"],
    cmd = "$(location pack.sh) $@ $(SRCS)",
    tools = ["pack.sh"],
)

script_binary(
    name = "install",
    src = "install.sh",
    args = ["$(rootpath :archive)"],
    data = [":archive"],
)
