#!/bin/sh
# usage: compile_kernels.sh NVCC SOURCES OUT.a
# Compiles each kernel in SOURCES/manifest.txt to a fatbin, and archives these as gemmgen_image_NAME.
set -eu

if [ "$1" = --one ]; then
  nvcc=$2 sources=$3 work=$4 name=$5
  shift 5
  log=$work/$name.log
  "$nvcc" -fatbin -std=c++17 -Werror all-warnings -diag-suppress 177 -Xptxas -v -Xfatbin -compress-all \
    -D__CUDA_RUNTIME_H__ -include "$(dirname "$0")/lean_runtime.cuh" \
    -I"$sources" "$@" -o "$work/$name.fatbin" "$sources/$name.cu" >"$log" 2>&1 || { cat "$log" >&2; exit 1; }
  # ptxas reports both as mere information, and either can halve a kernel's speed.
  if grep -Eq '\(C75|[1-9][0-9]* bytes (spill|stack)' "$log"; then
    # The tiles are sized for one toolkit's use of registers. With another, the kernel is still right.
    if "$nvcc" --version | grep -q 'release 13\.0,'; then
      cat "$log" >&2
      echo "error: $name spills registers or has its wgmma serialised; give it a smaller tile" >&2
      exit 1
    fi
    echo "warning: $name spills registers or has its wgmma serialised, which may slow it:" >&2
    grep -E '\(C75|[1-9][0-9]* bytes (spill|stack)' "$log" >&2
  fi
  symbol=gemmgen_image_$name
  printf '.section .rodata\n.balign 16\n.globl %s\n.hidden %s\n%s:\n.incbin "%s"\n.section .note.GNU-stack,"",%%progbits\n' \
    "$symbol" "$symbol" "$symbol" "$work/$name.fatbin" | as -o "$work/$name.o"
  exit
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
xargs -r -P "$(nproc)" -L 1 "$0" --one "$1" "$2" "$work" <"$2/manifest.txt"
as -o "$work/0.o" --noexecstack /dev/null # A file whose kernels were all left out still gives an archive.
ar rcsD "$3" "$work"/*.o
