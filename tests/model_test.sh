#!/bin/sh
# Runs a sample of the shipped kernels on the CPU model. usage: distinct|lines GEMMLAB [OPTION...]
. tests/shell.sh
sample=$1 gemmlab=$2
shift 2
find -L specs -name '*.y*ml' -exec gen/gemmgen -o "$TEST_TMPDIR" {} + >/dev/null
# A kernel's banner holds its whole spec.
LC_ALL=C awk -v sample="$sample" -f bazel/sample_kernels.awk "$TEST_TMPDIR"/*.cu | while read -r kernel; do
  sed -n '/^\/\/   version:/,/^\/\/$/{s,^//   ,,p;/^\/\/$/q}' "$kernel" >"${kernel%.cu}.yaml"
done
"$gemmlab" verify --cpu "$@" "$TEST_TMPDIR"/*.yaml
