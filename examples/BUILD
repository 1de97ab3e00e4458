filegroup(
    name = "examples",
    srcs = glob(["cmake/*"]),
    visibility = ["//visibility:public"],
)
