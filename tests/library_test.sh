#!/bin/sh
# The C manual's example builds against both libraries, which need no cuBLAS and export only their API.
. tests/shell.sh
nvcc=$1
awk '/^```/ { inside = /^```c$/; next } inside' docs/c-api.md >"$TEST_TMPDIR/example.c"
"$nvcc" -Xcompiler -Wall,-Werror -Iruntime/include "$TEST_TMPDIR/example.c" -L. -lgemmgen -Xlinker -rpath="$PWD" -o "$TEST_TMPDIR/shared"
"$nvcc" -Iruntime/include "$TEST_TMPDIR/example.c" libgemmgen.a -o "$TEST_TMPDIR/static"
for program in shared static; do
  if [ "${2:-}" = --gpu ]; then
    expect 0 'D[0] = 4096' "$TEST_TMPDIR/$program"
  else
    expect 1 'error: ' env CUDA_VISIBLE_DEVICES= "$TEST_TMPDIR/$program"
  fi
done
! readelf -d libgemmgen.so | grep -iE 'cublas|nvrtc|libcuda\.' || fail 'it needs more than cudart'
! nm libgemmgen.a 2>/dev/null | grep -i cublas || fail 'it refers to cuBLAS'
! nm -D --defined-only libgemmgen.so | grep -v ' gemmgen_' || fail 'it exports foreign symbols'
