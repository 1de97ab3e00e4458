#!/bin/sh
# The release, installed, as CMake and pkg-config users meet it. usage: NVCC CMAKE --cpu|--gpu
. tests/shell.sh
nvcc=$(sed -n "s/^exec '\(.*\)' .*/\1/p" "$1") cmake=$2 mode=$3 prefix="$TEST_TMPDIR/a prefix" build=$TEST_TMPDIR/build

expect 2 usage release/install.sh release/gemmgen.tar.gz
expect 0 installed release/install.sh release/gemmgen.tar.gz "$prefix"
expect 0 'gemmlab 0.' "$prefix/bin/gemmlab" --version
expect 0 'Build files have been written' "$cmake" -S examples/cmake -B "$build" -DCMAKE_PREFIX_PATH="$prefix" \
  -DCUDAToolkit_ROOT="${nvcc%/bin/nvcc}" -DCMAKE_C_FLAGS='-Wall -Wextra -Werror'
expect 0 'Generating and compiling the kernels of layer' "$cmake" --build "$build"

# The shared library needs no toolkit.
mkdir "$TEST_TMPDIR/bare"
printf '%s\n' 'cmake_minimum_required(VERSION 3.20)' 'project(bare C)' 'find_package(gemmgen REQUIRED)' >"$TEST_TMPDIR/bare/CMakeLists.txt"
expect 0 'Build files have been written' "$cmake" -S "$TEST_TMPDIR/bare" -B "$TEST_TMPDIR/bare/build" \
  -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON

# It still works when moved.
mv "$prefix" "$TEST_TMPDIR/moved"
prefix=$TEST_TMPDIR/moved
export PKG_CONFIG_PATH="$prefix/lib/pkgconfig" LD_LIBRARY_PATH="$prefix/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
# shellcheck disable=SC2046
"$nvcc" examples/cmake/with_library.c $(pkg-config --cflags --libs gemmgen) -o "$build/by_pkg_config"
"$nvcc" examples/cmake/with_library.c -I"$prefix/include" "$prefix/lib/libgemmgen.a" -o "$build/static"
for program in with_library with_own_kernel by_pkg_config static; do
  if [ "$mode" = --gpu ]; then
    expect 0 'D[0] = 4096' "$build/$program"
  else
    expect 1 'error: ' env CUDA_VISIBLE_DEVICES= "$build/$program"
  fi
done

block() { # block LANGUAGE PAGE
  awk -v fence="\`\`\`$1" '/^```/ { inside = $0 == fence; next } inside' "$prefix/share/doc/gemmgen/docs/$2.md"
}

# The walk-throughs' commands, but for those that time a kernel.
mkdir "$TEST_TMPDIR/walk"
(
  cd "$TEST_TMPDIR/walk" || exit 1
  export PATH="$prefix/bin:${nvcc%/nvcc}:$PATH" GEMMGEN_CACHE="$PWD/cache"
  block yaml ship-a-kernel >layer.yaml
  block cpp ship-a-kernel >main.cu
  block yaml write-a-fusion >capped.yaml
  { block sh ship-a-kernel && block sh write-a-fusion | grep -v 'bench\|tune'; } | sh -e >/dev/null
  if [ "$mode" = --gpu ]; then expect 0 'D[0] = 1024' ./app; else expect 1 'error: ' env CUDA_VISIBLE_DEVICES= ./app; fi
)

{
  echo '#include <gemmgen.h>
#include <stdio.h>
void manual(int m, int n, int k, void *a, void *b, void *d, gemmgen_stream stream) {'
  block c c-api
  echo '}'
} | cc -std=c11 -Wall -Wextra -Werror -I"$prefix/include" -fsyntax-only -xc -

cd "$prefix/lib" || exit 1
! readelf -d libgemmgen.so | grep -iE 'cublas|nvrtc|libcuda\.' || fail 'it needs more than cudart'
! nm libgemmgen.a 2>/dev/null | grep -i cublas || fail 'it refers to cuBLAS'
! nm -D --defined-only libgemmgen.so | grep -v ' gemmgen_' || fail 'it exports foreign symbols'
[ "$(wc -c <libgemmgen.so)" -lt 30000000 ] || fail 'it is over 30 MB'
