#!/bin/sh
# usage: keep_sample.sh SOURCES
# Empties each kernel in SOURCES but enough to reach every line, and leaves each one of its architectures.
set -eu
[ -s "$1/manifest.txt" ] || exit 0
sources=$1 manifest=$(cat "$1/manifest.txt")
sample=$(LC_ALL=C awk -v sample=lines -f "$(dirname "$0")/sample_kernels.awk" "$sources"/*.cu)
printf '%s\n' "$manifest" | while read -r name targets; do
  printf '%s\n' "$sample" | grep -qxF "$sources/$name.cu" || : >"$sources/$name.cu"
  # shellcheck disable=SC2086
  set -- $targets
  shift $((${#name} % 2 * ($# - 1))) # The first or the last, so that both get their share.
  echo "$name $1"
done >"$sources/manifest.txt"
