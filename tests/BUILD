load("@gemmgen_gpu//:defs.bzl", "REQUIRES_GPU")
load("@gemmgen_programs//:defs.bzl", "CMAKE", "NVDISASM", "PYTHON", "REQUIRES_CMAKE", "REQUIRES_NVDISASM", "REQUIRES_PYTHON")
load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load("//bazel:c.bzl", "C_FLAGS", "sanitized_binary", "script_test")

GPU_TAGS = [
    "exclusive",
    "external",  # never served from the cache
    "gpu",
]

NVCC = "@gemmgen_cuda//:nvcc"

cc_library(
    name = "support",
    srcs = ["support.c"],
    hdrs = ["support.h"],
    copts = C_FLAGS,
    deps = [
        "//gen",
        "@gemmgen_cmocka//:cmocka",
    ],
)

cc_library(
    name = "on_machine",
    srcs = [
        "by_hand.c",
        "on_machine.c",
    ],
    hdrs = [
        "by_hand.h",
        "on_machine.h",
    ],
    copts = C_FLAGS + ["-fno-strict-aliasing"],
    deps = [
        ":support",
        "//lab",
    ],
)

cc_library(
    name = "recorder",
    srcs = ["recorder.c"],
    hdrs = ["recorder.h"],
    copts = C_FLAGS,
    deps = [
        ":support",
        "//:gemmgen",
    ],
)

cc_library(
    name = "no_kernels",
    srcs = ["no_kernels.c"],
    copts = C_FLAGS,
    deps = ["//runtime"],
    alwayslink = True,
)

[cc_test(
    name = name,
    srcs = [name + ".c"],
    copts = C_FLAGS + ["-fno-strict-aliasing"],
    data = ["data/log_v1.csv"] + glob(["released/frozen/tuning/*"]),
    linkstatic = True,
    deps = [":support"] + deps,
) for name, deps in {
    "choice_test": [":recorder"],
    "cost_test": [
        ":no_kernels",
        "//lab",
    ],
    "contract_test": [
        ":on_machine",
        "//:gemmgen",
    ],
    "explain_test": [],
    "faults_test": [
        ":no_kernels",
        ":on_machine",
    ],
    "groups_test": [
        ":on_machine",
        "//:gemmgen",
    ],
    "jit_test": [
        ":no_kernels",
        "//jit",
    ],
    "low_precision_test": [
        ":on_machine",
        "//:gemmgen",
    ],
    "outputs_test": [
        ":no_kernels",
        ":on_machine",
    ],
    "plan_test": [],
    "property_test": [
        ":no_kernels",
        ":on_machine",
        "//tests/same:random_specs",
    ],
    "quantised_test": [
        ":on_machine",
        "//:gemmgen",
    ],
    "reports_test": [
        ":on_machine",
        "//:gemmgen",
    ],
    "runtime_test": [":recorder"],
    "spec_test": [],
    "store_test": [
        ":recorder",
        "//jit",
        "//jit:store",
    ],
    "template_test": [],
    "tuner_test": [
        ":no_kernels",
        ":on_machine",
    ],
}.items()]

[(
    cc_binary(
        name = target + "_replay",
        srcs = [
            "fuzz/replay.c",
            "fuzz/%s_fuzzer.c" % target,
        ],
        copts = C_FLAGS,
        deps = ["//gen"],
    ),
    sanitized_binary(
        name = target + "_replay_sanitized",
        binary = target + "_replay",
    ),
    script_test(
        name = target + "_fuzz_replay_test",
        src = "run.sh",
        args = [
            "tests/%s_replay_sanitized" % target,
            "tests/" + seed,
        ],
        data = [
            seed,
            target + "_replay_sanitized",
        ],
    ),
) for target, seed in {
    "spec": "fuzz/seed.yaml",
    "template": "fuzz/seed.in",
}.items()]

cc_binary(
    name = "gemmlab_without_kernels",
    srcs = ["//lab:main.c"],
    copts = C_FLAGS,
    deps = [
        ":no_kernels",
        "//lab",
    ],
)

sanitized_binary(
    name = "gemmlab_sanitized",
    binary = ":gemmlab_without_kernels",
)

SAMPLING = [
    "shell.sh",
    "//bazel:keep_sample.sh",
    "//bazel:sample_kernels.awk",
    "//gen:gemmgen",
    "//specs",
]

# The shipped kernels on the CPU model: all their cases, and their edge cases again under ASan and UBSan.
# The second half of those runs only by name.
[script_test(
    name = "%s_test_%d" % (name, shard),
    timeout = "long",
    src = "model_test.sh",
    args = ["%s tests/%s %s --shard %d/2" % (sample, gemmlab, flags, shard)],
    data = SAMPLING + [gemmlab],
    tags = ["manual"] if flags and shard else [],
) for shard in range(2) for name, sample, gemmlab, flags in [
    ("model", "lines", "gemmlab_without_kernels", ""),
    ("model_sanitized", "lines", "gemmlab_sanitized", "--quick"),
]]

# Too slow for every change. Run it by name after one to a template.
script_test(
    name = "model_all_layouts_test",
    timeout = "long",
    src = "model_test.sh",
    args = ["distinct tests/gemmlab_without_kernels"],
    data = SAMPLING + ["gemmlab_without_kernels"],
    tags = ["manual"],
)

script_test(
    name = "sample_kernels_test",
    src = "sample_kernels_test.sh",
    data = SAMPLING,
)

script_test(
    name = "cli_test",
    src = "cli_test.sh",
    data = [
        "data/log_v1.csv",
        "shell.sh",
        "//gen:gemmgen",
        "//lab:gemmlab",
        "//specs",
    ],
)

cc_binary(
    name = "print_shapes",
    srcs = ["print_shapes.c"],
    copts = C_FLAGS,
    deps = [
        ":no_kernels",
        "//lab",
    ],
)

script_test(
    name = "shape_list_test",
    src = "shape_list_test.sh",
    data = [
        "shell.sh",
        ":gemmlab_without_kernels",
        ":print_shapes",
    ],
)

script_test(
    name = "log_merge_test",
    src = "log_merge_test.sh",
    data = [
        "data/log_v1.csv",
        "shell.sh",
        ":gemmlab_without_kernels",
    ],
)

# A client of the first release. It sees that release's headers alone, and today's shared library.
cc_test(
    name = "released_client_test",
    srcs = glob([
        "released/*.c",
        "released/frozen/**/*.h",
    ]) + [
        "released/frozen/kernels/registry.c",
        "//:libgemmgen.so",
    ],
    copts = C_FLAGS + [
        "-Itests/released/frozen/include",
        # The library has a registry of its own.
        "-Dgemmgen_builtins=stored_kernels",
        "-Dgemmgen_builtin_count=stored_kernel_count",
    ],
    data = glob(["released/frozen/kernels/*.fatbin"]),
    linkopts = ["-lm"],
    deps = [
        "@gemmgen_cmocka//:cmocka",
        "@gemmgen_cuda//:cudart",
    ],
)

script_test(
    name = "released_commands_test",
    src = "released/commands_test.sh",
    data = glob(["released/frozen/**"]) + [
        "shell.sh",
        ":gemmlab_without_kernels",
        "//gen:gemmgen",
    ],
)

script_test(
    name = "layers_test",
    src = "layers_test.sh",
    data = [
        "shell.sh",
        "//gen:source_files",
    ],
)

script_test(
    name = "showcase_test",
    src = "showcase_test.sh",
    data = [
        "shell.sh",
        "//:README.md",
        "//docs",
        "//gen:gemmgen",
        "//generated:showcases",
        "//specs",
    ],
)

script_test(
    name = "build_test",
    src = "build_test.sh",
    args = ["$(rootpath %s)" % NVCC],
    data = [
        "shell.sh",
        NVCC,
        "//:.bazelversion",
        "//:bazelw",
        "//bazel:compile_kernels.sh",
        "//bazel:lean_runtime.cuh",
        "//gen:gemmgen",
        "//specs",
    ],
)

script_test(
    name = "inspect_test",
    src = "inspect_test.sh",
    args = [NVDISASM],
    data = [
        "shell.sh",
        ":gemmlab_without_kernels",
        "//specs",
    ],
    target_compatible_with = REQUIRES_NVDISASM,
)

script_test(
    name = "export_test",
    src = "export_test.sh",
    args = ["$(rootpath %s)" % NVCC],
    data = [
        "export_caller.c",
        "fake_cudart.c",
        "shell.sh",
        NVCC,
        "//gen:gemmgen",
        "//specs",
    ],
)

MACHINES = [
    ("", "--cpu", [], []),
    ("_gpu", "--gpu", GPU_TAGS, REQUIRES_GPU),
]

# Parts of about the same length, which run side by side. Files that no part names make one more.
PYTHON_PARTS = {part: ["python/test_%s.py" % name for name in names.split(" ")] for part, names in {
    "_expressions": "broadcasting compile expressions",
    "_models": "blocks distributed drop_in expert_models graph_pass models modules optimize quantized_models",
    "_tuning": "fit mlp outputs plots quantized tune",
}.items()}

# What users get, as they get it. With a GPU, the examples' results are checked too.
[script_test(
    name = "release%s_test" % suffix,
    src = "release_test.sh",
    args = [
        "$(rootpath %s)" % NVCC,
        CMAKE,
        flag,
    ],
    data = [
        "shell.sh",
        NVCC,
        "//examples",
        "//release:archive",
        "//release:install.sh",
    ],
    tags = tags,
    target_compatible_with = REQUIRES_CMAKE + requires,
) for suffix, flag, tags, requires in MACHINES]

[script_test(
    name = "python%s%s_test" % (part, suffix),
    timeout = "long",
    src = "python_test.sh",
    args = [
        PYTHON,
        flag,
    ] + ["tests/" + file for file in files],
    data = glob(["python/*.py"]) + [
        "data/gptq_and_awq.safetensors",
        "data/packed_v1.safetensors",
        "data/quantised_sweep.csv",
        "shell.sh",
        ":libgemmgen_on_model.so",
        ":print_tables",
        "//:setup.py",
        "//docs",
        "//lab:bench/suites.csv",
        "//lab/fit",
        "//python:package",
        "//python/native:shim.h",
        "//runtime:header_files",
        "//specs",
    ],
    tags = tags,
    target_compatible_with = REQUIRES_PYTHON + requires,
) for suffix, flag, tags, requires in MACHINES for part, files in PYTHON_PARTS.items() + [(
    "",
    glob(
        ["python/test_*.py"],
        exclude = [file for named in PYTHON_PARTS.values() for file in named],
    ),
)]]

cc_binary(
    name = "print_tables",
    srcs = ["print_tables.c"],
    copts = C_FLAGS,
    deps = ["//gen"],
)

# The Python package's library, with the CPU model in place of a GPU.
cc_binary(
    name = "libgemmgen_on_model.so",
    srcs = [
        "made_up_track.c",
        "on_model.c",
    ],
    copts = C_FLAGS,
    linkopts = ["-Wl,--wrap=gemmgen_launch"],
    linkshared = True,
    deps = [
        "//:gemmgen",
        "//jit:compile_spec",
        "//lab",
        "//python/native",
    ],
)

cc_binary(
    name = "random_calls_test",
    srcs = ["random_calls_test.c"],
    copts = C_FLAGS,
    deps = [
        ":support",
        "//:gemmgen",
        "//lab",
    ],
)

cc_binary(
    name = "green_context_test",
    srcs = ["green_context_test.c"],
    copts = C_FLAGS,
    deps = [
        "//:gemmgen",
        "//lab",
    ],
)

# Makes the driver compile each image's PTX, as it does on every GPU after Hopper.
FROM_PTX = "env CUDA_FORCE_PTX_JIT=1 "

# Their programs are always built; only running them needs a GPU.
[script_test(
    name = name,
    timeout = "long",
    testonly = True,
    src = "run.sh",
    args = ["%s$(rootpath %s) %s" % (prefix, program, arguments)],
    data = [program],
    tags = GPU_TAGS,
    target_compatible_with = REQUIRES_GPU,
) for name, prefix, program, arguments in [
    ("cublas_test", "", "//lab:gemmlab", "verify"),
    ("green_context_gpu_test", "", ":green_context_test", "16 --quick --no-cublas"),
    ("contract_gpu_test", "", ":contract_test", "--gpu"),
    ("contract_from_ptx_gpu_test", FROM_PTX, ":contract_test", "--gpu"),
    ("random_from_ptx_gpu_test", FROM_PTX, ":random_calls_test", "1 200 0"),
    ("stress_gpu_test", "", ":random_calls_test", "8 0 60"),
    ("low_precision_gpu_test", "", ":low_precision_test", "--gpu"),
    ("outputs_gpu_test", "", ":outputs_test", "--gpu"),
    ("quantised_gpu_test", "", ":quantised_test", "--gpu"),
    ("groups_gpu_test", "", ":groups_test", "--gpu"),
    ("property_gpu_test", "", ":property_test", "--gpu 60"),
    ("released_client_gpu_test", "", ":released_client_test", "--gpu"),
]]
