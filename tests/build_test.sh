#!/bin/sh
# The build's gates, and bazelw's ways of finding a Bazel.
. tests/shell.sh
nvcc=$1 work=$TEST_TMPDIR
"$nvcc" --version | grep -q 'release 13\.0,' && gated=1 || gated=0

gate() { # gate SPEC SED_SCRIPT
  rm -rf "$work/sources"
  gen/gemmgen "specs/$1.yaml" -o "$work/sources" --archs sm_90a >/dev/null
  sed -i "$2" "$work/sources/$1.cu"
  expect $gated "$3" sh -c '"$@" || exit 1' - bazel/compile_kernels.sh "$nvcc" "$work/sources" "$work/kernels.a"
}
gate sgemm 's/(THREADS, 1)/(THREADS, 8)/' 'spills registers'
gate train_bf16 's/wgmma_fence();//' '(C75'

# Each family's kernels compile for every architecture whose limits they keep to.
for arch in sm_86 sm_89 sm_120; do
  rm -rf "$work/sources"
  gen/gemmgen specs/ladder/*_1[456]_* specs/infer_m1.yaml specs/library/portable.yaml -o "$work/sources" --archs $arch --skip-unfit >/dev/null
  ! grep -E 'wgmma|infer_m1' "$work/sources/manifest.txt" || fail "a kernel that does not fit $arch was kept"
  sed -i -n '/ladder\|16x32_f16/p' "$work/sources/manifest.txt"
  expect 0 3 grep -c "code=$arch" "$work/sources/manifest.txt"
  bazel/compile_kernels.sh "$nvcc" "$work/sources" "$work/$arch.a"
done
# Every architecture that the toolkit knows is taken, and planned with its own shared memory.
all=$("$nvcc" --list-gpu-code | grep -v 'sm_[5-7][0-9]$' | paste -sd,)
gen/gemmgen specs/ladder/*_15_* -o "$work/all" --archs "$all" >/dev/null
expect 0 code=sm_100 cat "$work/all/manifest.txt"
gen/gemmgen specs/infer_m1.yaml -o "$work/b200" --archs sm_100a >/dev/null
bazel/compile_kernels.sh "$nvcc" "$work/b200" "$work/b200.a"
expect 1 'a block on sm_121 has 101376' gen/gemmgen check specs/infer_m1.yaml --archs sm_121
expect 1 'a block on sm_86 has 101376' gen/gemmgen check specs/infer_m1.yaml --archs sm_86

fake_bazel() { # fake_bazel PATH VERSION
  mkdir -p "$(dirname "$1")"
  printf '#!/bin/sh\n[ "$1" = --version ] && echo "bazel %s" || echo "%s ran: $1|$2"\n' "$2" "$2" >"$1"
  chmod +x "$1"
}
mkdir "$work/tools"
for tool in sh readlink cat dirname uname sed mkdir mktemp sha256sum chmod mv rm cp; do ln -s "$(command -v $tool)" "$work/tools"; done
printf '#!/bin/sh\ncp "$4" "$3"\n' >"$work/tools/curl"
chmod +x "$work/tools/curl"
bazelw() { PATH="$work/$1:$work/tools" GEMMGEN_BAZEL_HOME="$work/home" GEMMGEN_BAZEL_RELEASES="$work/releases" ./bazelw build 'a b'; }

fake_bazel "$work/new/bazel" 8.1.0
fake_bazel "$work/old/bazel" 5.4.0
expect 0 '8.1.0 ran: build|a b' bazelw new
version=$(cat .bazelversion)
release=$work/releases/$version/bazel-$version-linux-$(uname -m | sed s/aarch64/arm64/)
fake_bazel "$release" "$version"
(cd "$(dirname "$release")" && sha256sum "$(basename "$release")" >"$release.sha256")
echo '# damaged' >>"$release"
expect 1 'could not install' bazelw old
fake_bazel "$release" "$version"
expect 0 "$version ran: build|a b" bazelw old
