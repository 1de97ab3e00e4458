filegroup(
    name = "specs",
    srcs = glob(
        [
            "**/*.yaml",
            "**/*.yml",
        ],
        allow_empty = True,
    ),
    visibility = ["//visibility:public"],
)
