#!/bin/sh
# usage: tests/fuzz/run.sh [SECONDS]
# Fuzzes the spec reader and the template engine side by side. Needs clang with libFuzzer, and libyaml.
set -eu
cd "$(dirname "$0")/../.."
work=out/fuzz
mkdir -p $work/spec $work/template
cp tests/fuzz/*.yaml specs/*.yaml specs/ladder/*_?[13]_* specs/library/*fallback.yaml specs/library/tf32.yaml specs/library/fp8*.yaml specs/library/guarded.yaml $work/spec
cp tests/fuzz/seed.in $work/template
find templates -name '*.in' -printf '%P %p\n' | xargs bazel/embed.sh $work/templates.o embedded_templates
flags="-g -O1 -D_GNU_SOURCE -I. -Iruntime/include -fno-sanitize-recover=all"
find gen -name '*.c' ! -name main.c ! -name amalgam.c ! -path 'gen/commands/*' | while read -r source; do
  clang $flags -fsanitize=fuzzer-no-link,address,undefined -c "$source" -o "$work/$(echo "$source" | tr / _).o"
done
for target in spec template; do
  clang $flags -fsanitize=fuzzer,address,undefined tests/fuzz/${target}_fuzzer.c $work/*.o -lyaml -o $work/${target}_fuzzer
done
fuzz() {
  $work/$1_fuzzer -max_total_time="$2" -max_len=2048 -timeout=30 -artifact_prefix=$work/ $work/$1 2>$work/$1.log || { tail -40 $work/$1.log; return 1; }
  echo "$1: $(tail -1 $work/$1.log)"
}
fuzz spec "${1:-600}" &
status=0
fuzz template "${1:-600}" || status=1
wait $! && exit $status
