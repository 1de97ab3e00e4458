filegroup(
    name = "docs",
    srcs = glob([
        "*.md",
        "*.png",
    ]),
    visibility = ["//visibility:public"],
)
