#!/bin/sh
# The committed kernels are what the generator writes today, and the manual's specs are accepted.
. tests/shell.sh
for kernel in generated/*.cu; do
  name=$(basename "$kernel" .cu)
  gen/gemmgen "specs/$name.yaml" -o "$TEST_TMPDIR" >/dev/null
  diff "$kernel" "$TEST_TMPDIR/$name.cu" || fail "stale; run: ./bazelw run //gen:gemmgen -- specs/$name.yaml"
done
awk -v dir="$TEST_TMPDIR" '/^```/ { file = /yaml/ ? dir "/doc" ++count ".yaml" : ""; next } file { print > file }' README.md docs/*.md
gen/gemmgen check "$TEST_TMPDIR"/doc*.yaml
