load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//bazel:c.bzl", "C_FLAGS")

# tests/same_kernels.sh copies this package into the other commit, so it keeps to what all commits have.
package(default_visibility = ["//tests:__pkg__"])

cc_library(
    name = "random_specs",
    srcs = ["random_specs.c"],
    hdrs = ["random_specs.h"],
    copts = C_FLAGS,
    deps = ["//gen"],
)

cc_binary(
    name = "print_spec",
    srcs = ["print_spec.c"],
    copts = C_FLAGS,
    deps = [":random_specs"],
)

cc_binary(
    name = "print_candidates",
    srcs = ["print_candidates.c"],
    copts = C_FLAGS,
    deps = ["//gen"],
)

# The shipped kernels' descriptors, with empty images.
genrule(
    name = "bare_registry",
    srcs = ["//specs"],
    outs = ["registry.c"],
    cmd = "$(location //gen:gemmgen) $(SRCS) --registry-only -o $(@D) >/dev/null && sed -i 's/^extern \\(.*\\)\\[\\];/\\1[1];/' $@",
    tools = ["//gen:gemmgen"],
)

cc_binary(
    name = "print_launches",
    srcs = [
        "print_launches.c",
        "registry.c",
    ],
    copts = C_FLAGS,
    deps = ["//runtime"],
)
