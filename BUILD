load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//bazel:c.bzl", "static_archive")

package(default_visibility = ["//visibility:public"])

exports_files([
    ".bazelversion",
    "LICENSE",
    "README.md",
    "bazelw",
    "setup.py",
])

alias(
    name = "gemmgen",
    actual = "//generated:library",
)

cc_binary(
    name = "libgemmgen.so",
    linkopts = [
        "-Wl,--exclude-libs,libcudart_static.a",
        "-Wl,-soname,libgemmgen.so",
        "-Wl,--no-undefined",
    ],
    linkshared = True,
    deps = [":gemmgen"],
)

static_archive(
    name = "static",
    out = "libgemmgen.a",
    library = ":gemmgen",
)

# bazel-bin/release/gemmgen.tar.gz
alias(
    name = "release",
    actual = "//release:archive",
)

# bazel run //:install -- PREFIX
alias(
    name = "install",
    actual = "//release:install",
)
