load("//bazel:c.bzl", "embedded_files")

package(default_visibility = ["//visibility:public"])

embedded_files(
    name = "embedded_templates",
    srcs = glob(["**/*.in"]),
    by_path = True,
)

embedded_files(
    name = "embedded_headers",
    srcs = glob(["lib/*.cuh"]) + ["//runtime:device_headers"],
)

embedded_files(
    name = "embedded_runtime",
    srcs = ["//runtime:exported_sources"],
)
