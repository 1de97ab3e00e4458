#!/bin/bash
# Uses the committed tree from outside, as a package and by git URL: with Bazel, CMake and pip.
# Three of these build every kernel afresh, so it takes a quarter of an hour and CI runs only `bazel`.
# usage: tests/outside/run.sh [bazel|cmake|pip]...    (pip needs GEMMGEN_PYTHON, or a python3 with torch)
checkout=$(cd "$(dirname "$0")/../.." && pwd)
TEST_TMPDIR=$(mktemp -d)
trap 'chmod -R u+w "$TEST_TMPDIR"; rm -rf "$TEST_TMPDIR"' EXIT
. "$checkout/tests/shell.sh"
cd "$TEST_TMPDIR" || exit 1
git init -q -b main origin
git -C "$checkout" archive HEAD | tar -x -C origin
git -C origin add -A
git -C origin -c user.name=test -c user.email=test@localhost commit -qm test
url=file://$PWD/origin

with_bazel() {
  cp -r origin/examples/bazel consumer
  cd consumer
  sed -i "s|\.\./\.\.|$TEST_TMPDIR/origin|" WORKSPACE
  for _ in local git; do
    [ "$("$checkout/bazelw" run --repository_disable_download --noshow_progress //:list_kernels)" = projection ] ||
      fail 'the consumer does not have exactly its own kernel'
    sed -i -e "s|^local_repository|load(\"@bazel_tools//tools/build_defs/repo:git.bzl\", \"git_repository\")\ngit_repository|" \
      -e "s|path = .*|remote = \"$url\", branch = \"main\",|" WORKSPACE
  done
  "$checkout/bazelw" clean --expunge
}

with_cmake() {
  cp -r origin/examples/cmake example
  cmake -S example -B build -DGEMMGEN_GIT="$url"
  cmake --build build
  for program in with_library with_own_kernel; do
    expect 1 'error: ' env CUDA_VISIBLE_DEVICES= build/$program
  done
}

with_pip() {
  local python=${GEMMGEN_PYTHON:-python3}
  (cd origin && "$python" -c 'from setuptools import build_meta; build_meta.build_sdist("../sdist")' >/dev/null)
  "$python" -m pip wheel -q --no-deps -w wheels sdist/*.tar.gz
  "$python" -m pip install -q --no-deps --target from_wheel wheels/*.whl
  "$python" -m pip install -q --no-deps --target from_git "git+$url"
  for site in from_wheel from_git; do # With no compiler on PATH.
    expect 0 "('mine',)" env PATH= GEMMGEN_CACHE="$PWD/$site/cache" PYTHONPATH=$site "$(command -v "$python")" -c \
      'import gemmgen; print(gemmgen.compile({"name": "mine", "dtype": "bf16"}, arch="sm_90a").names)'
  done
}

[ $# != 0 ] || set -- bazel cmake pip
for way; do
  ("with_$way")
  echo "$way: ok"
done
