#!/bin/sh
# The committed kernels are what the generator writes today, and the manual's specs are accepted.
. tests/shell.sh
for kernel in generated/*.cu; do
  name=$(basename "$kernel" .cu)
  spec=$(find -L specs -name "$name.yaml")
  gen/gemmgen "$spec" -o "$TEST_TMPDIR" >/dev/null
  diff "$kernel" "$TEST_TMPDIR/$name.cu" || fail "stale; run: ./bazelw run //gen:gemmgen -- $spec"
done
awk -v dir="$TEST_TMPDIR" '/^```/ { file = /yaml/ ? dir "/doc" ++count ".yaml" : ""; next } file { print > file }' README.md docs/*.md
gen/gemmgen check "$TEST_TMPDIR"/doc*.yaml

# Each FP32 rung differs from the one before by a line or two, and those from the tenth on have no conflicts.
before=specs/ladder/ladder_01_naive.yaml
for rung in $(grep -l simt specs/ladder/*); do
  [ "$(diff "$before" "$rung" | grep -c '^> [^#]')" -le 2 ] || fail "$rung changes more than two lines"
  before=$rung
done
! gen/gemmgen check specs/ladder/ladder_1* | grep -v 'no bank conflicts' || fail 'a rung has conflicts'
