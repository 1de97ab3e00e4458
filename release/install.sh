#!/bin/sh
# usage: bazel run //:install -- PREFIX
set -eu
if [ $# != 2 ] || [ -z "$2" ] || [ "${2#-}" != "$2" ]; then
  echo 'usage: bazel run //:install -- PREFIX' >&2
  exit 2
fi
archive=$(readlink -f "$1") prefix=$2
cd "${BUILD_WORKING_DIRECTORY:-.}"
mkdir -p "$prefix"

# Unpacked beside its place first, so that a full disk leaves what was installed as it was.
staging=$(mktemp -d "$prefix/.gemmgen.XXXXXX")
trap 'rm -rf "$staging"' EXIT
tar -xzf "$archive" -C "$staging" --strip-components=1 --no-same-owner --touch
(cd "$staging" && find . -mindepth 1 -type d) | while read -r folder; do mkdir -p "$prefix/$folder"; done
(cd "$staging" && find . -type f) | while read -r file; do mv -f "$staging/$file" "$prefix/$file"; done
echo "installed in $prefix"
