#!/bin/bash
# Shows that a change to the code's shape leaves its results alone, by comparing the working tree with a commit.
# usage: tests/same_kernels.sh BASE [text] [code] [launches]
#   text      all that gemmgen writes, explains and refuses, and the tuner's candidates: for specs/ and 1,100 random specs
#   code      each shipped entry's machine code, registers and shared memory
#   launches  each choice, and all that reaches the driver: for the suites' sizes and 20,000 random calls
# Both sides' results stay in out/same, to be looked at.
set -euo pipefail
root=$(git rev-parse --show-toplevel)
work=$root/out/same
base=$work/$(git rev-parse --short "${1:?usage: tests/same_kernels.sh BASE [text] [code] [launches]}^{commit}")
shift
[ $# != 0 ] || set -- text code launches

build() { # build TREE RESULTS
  (cd "$1" && ./bazelw build --noshow_progress --show_result=0 --ui_event_filters=-info //gen:gemmgen //tests/same:all)
  mkdir -p "$2/bin"
  install "$1"/bazel-bin/gen/gemmgen "$1"/bazel-bin/tests/same/print_{spec,candidates,launches} "$2/bin"
}

text() { # text BIN SPEC, in the folder for the results
  local name
  name=$(basename "$2" .yaml)
  {
    "$1/gemmgen" "$2" -o "$name" && "$1/gemmgen" explain "$2" --json && "$1/gemmgen" explain "$2" --gpu A100 --shape 37x1000x4095 --json
    echo "status $?"
    "$1/print_candidates" "$2" | sha256sum
  } >"$name.txt" 2>&1 || true
}

code() { # code NAME ARCH, in the folder of the sources. A cubin is kept for as long as its sources stay the same.
  local cubin
  cubin=$work/cubins/$(find "$1.cu" gemmgen -type f \( ! -path '*/kernels/*' -o -name "$1.cuh" \) | sort | xargs cat | sha256sum | cut -c1-32)-$2
  [ -e "$cubin" ] || nvcc -cubin -std=c++17 -w -Xptxas -v -D__CUDA_RUNTIME_H__ -include "$root/bazel/lean_runtime.cuh" \
    -I. -arch="$2" -o "$cubin" "$1.cu" 2>"$cubin.log"
  {
    grep -E 'Compiling entry|Used|stack frame' "$cubin.log"
    for section in $(readelf -SW "$cubin" 2>/dev/null | grep -o ' \.text\.\w*' | sort); do
      echo "$section $(readelf -x "$section" "$cubin" 2>/dev/null | sha256sum)"
    done
  } >"../code/$1.$2"
}
export -f text code
export root work

record() { # record KIND RESULTS
  rm -rf "${2:?}/$1" "$2/sources"
  mkdir -p "$2/$1" "$work/cubins"
  cd "$2/$1"
  case $1 in
  text) find "$work/specs" -name '*.yaml' -print0 | xargs -0 -P "$(nproc)" -n 1 bash -c 'text "$@"' - "$2/bin" ;;
  launches) awk -F, 'NR > 1 { print $6, $7, $8 }' "$root/lab/bench/suites.csv" | "$2/bin/print_launches" >all.txt ;;
  code)
    find "$work/specs/shipped" -name '*.yaml' -exec "$2/bin/gemmgen" -o "$2/sources" {} + >/dev/null
    cd "$2/sources"
    awk '{ for (i = 2; i <= NF; i++) if (sub(/.*code=sm_/, "sm_", $i)) print $1, $i }' manifest.txt |
      xargs -P "$(nproc)" -L 1 bash -ec 'code "$@"' -
    ;;
  *) echo "'$1' is none of text, code and launches" >&2 && exit 2 ;;
  esac
}

build "$root" "$work/now"
if [ ! -e "$base/bin" ]; then
  mkdir -p "$base/tree" "$base/tree/tests/same"
  git -C "$root" archive "${base##*/}" | tar -x -C "$base/tree"
  cp "$root"/tests/same/* "$base/tree/tests/same"
  build "$base/tree" "$base"
  (cd "$base/tree" && ./bazelw shutdown)
fi
rm -rf "$work/specs"
mkdir "$work/specs"
cp -r "$base/tree/specs" "$work/specs/shipped"
for seed in $(seq 1100); do "$base/bin/print_spec" "$seed" >"$work/specs/random_$seed.yaml"; done

status=0
for kind; do
  [ -e "$base/$kind.done" ] || record "$kind" "$base"
  touch "$base/$kind.done"
  record "$kind" "$work/now"
  if diff -r "$base/$kind" "$work/now/$kind" >"$work/$kind.diff"; then
    echo "$kind: the same, in $(find "$base/$kind" -type f | wc -l) files"
  else
    echo "$kind: DIFFERENT; see out/same/$kind.diff"
    status=1
  fi
done
exit $status
