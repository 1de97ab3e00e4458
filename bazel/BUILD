exports_files([
    "compile_kernels.sh",
    "lean_runtime.cuh",
    "embed.sh",
    "keep_sample.sh",
    "sample_kernels.awk",
])
