#!/bin/sh
# The committed kernels are what the generator writes today, and the manual's specs are accepted.
. tests/shell.sh
for kernel in generated/*.cu generated/gemmgen/kernels/*.cuh; do
  name=$(basename "${kernel%.*}")
  spec=$(find -L specs -name "$name.yaml")
  gen/gemmgen "$spec" -o "$TEST_TMPDIR" >/dev/null
  diff "$kernel" "$TEST_TMPDIR/${kernel#generated/}" || fail "stale; run: ./bazelw run //gen:gemmgen -- $spec"
  sections=$(sed -n 's,^// ---- \(.*\) ----$,\1,p' "$kernel")
  listed=$(sed -n '/Search for "----"/,/^\(#.*\)\?$/s,^//   ,,p' "$kernel")
  [ "${sections:-none}" = "$listed" ] || fail "the banner of $kernel does not list its sections"
  ! grep -n '.\{101\}' "$kernel" || fail "$kernel passes 100 columns"
  case $kernel:$sections in *.cuh:* | *':The kernel'*) ;; *) fail "$kernel does not start with the kernel" ;; esac
done

# No kernel has neutral arithmetic, a test of a literal, or a step by its number.
find -L specs -name '*.yaml' -exec gen/gemmgen -o "$TEST_TMPDIR/all" {} + >/dev/null
neutral='[-+*] 0[^.0-9x]|[*/%] 1[^.0-9]|[^.[:alnum:]_](0 [+*]|1 \*) '
! sed 's,//.*,,' "$TEST_TMPDIR"/all/*.cu "$TEST_TMPDIR"/all/gemmgen/kernels/* | grep -E "$neutral|if \((true|false)\b|case [0-9]+:.*step::" ||
  fail 'these lines say less than they seem to'

awk -v dir="$TEST_TMPDIR" '/^```/ { file = /yaml/ ? dir "/doc" ++count ".yaml" : ""; next } file { print > file }' README.md docs/*.md
gen/gemmgen check "$TEST_TMPDIR"/doc*.yaml

# Each FP32 rung differs from the one before by a line or two, and those from the tenth on have no conflicts.
before=specs/ladder/ladder_01_naive.yaml
for rung in $(grep -l simt specs/ladder/*); do
  [ "$(diff "$before" "$rung" | grep -c '^> [^#]')" -le 2 ] || fail "$rung changes more than two lines"
  before=$rung
done
# The ladder's page has each rung's difference, and `show` folds every rung to a few screens at most.
before=specs/ladder/ladder_01_naive.yaml
for rung in specs/ladder/*; do
  grep -v '^#' "$rung" | grep -vxFf "$before" | sed 's/^/+ /'
  [ "$(gen/gemmgen show "$rung" | wc -l)" -le 110 ] || fail "$rung is long even when it is folded"
  before=$rung
done >"$TEST_TMPDIR/differences"
grep '^+ ' docs/ladder.md | diff - "$TEST_TMPDIR/differences" || fail 'docs/ladder.md is stale'
expect 0 '// ... and 63 more' gen/gemmgen show specs/ladder/ladder_06_2d_tile.yaml
expect 0 '// ... and those 8 lines 7 more times' gen/gemmgen show specs/ladder/ladder_06_2d_tile.yaml
! gen/gemmgen check specs/ladder/ladder_1* | grep -v 'no bank conflicts' || fail 'a rung has conflicts'
