#!/bin/sh
# usage: keep_sample.sh SOURCES
# Empties each kernel in SOURCES but a covering sample. The others are listed, but cannot be loaded.
set -eu
[ -s "$1/manifest.txt" ] || exit 0
sample=$(LC_ALL=C awk -v sample=covering -f "$(dirname "$0")/sample_kernels.awk" "$1"/*.cu)
for kernel in "$1"/*.cu; do
  printf '%s\n' "$sample" | grep -qxF "$kernel" || : >"$kernel"
done
