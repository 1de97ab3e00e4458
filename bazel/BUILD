exports_files([
    "compile_kernels.sh",
    "embed.sh",
])
