#!/bin/sh
# A kernel that differs from all the others, by as little as one line, is in every sample.
. tests/shell.sh
gen/gemmgen specs/library/large.yaml -o "$TEST_TMPDIR" >/dev/null
sample() { LC_ALL=C awk -v sample="$1" -f bazel/sample_kernels.awk "$TEST_TMPDIR"/*.cu; }
for kind in distinct lines; do
  left_out=$(find "$TEST_TMPDIR" -name '*.cu' | grep -vxF "$(sample $kind)" | head -n 1)
  [ -n "$left_out" ] || fail "the $kind sample leaves nothing out"
  echo "int drifted_from_$kind;" >>"$TEST_TMPDIR/gemmgen/kernels/$(basename "$left_out")h"
  expect 0 "$left_out" sample $kind
done

kept=$(sample lines | sort)
bazel/keep_sample.sh "$TEST_TMPDIR"
[ "$(find "$TEST_TMPDIR" -name '*.cu' -size +0 | sort)" = "$kept" ] || fail 'other kernels than the sample are left to compile'

gen/gemmgen specs/library/mma.yaml -o "$TEST_TMPDIR/portable" >/dev/null
bazel/keep_sample.sh "$TEST_TMPDIR/portable"
[ "$(cut -d' ' -f2- "$TEST_TMPDIR/portable/manifest.txt" | sort -u | wc -w)" = 2 ] || fail 'the kernels do not take the two architectures in turn'
