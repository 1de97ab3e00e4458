#!/bin/sh
# Builds a manylinux_2_28 wheel, with conda-forge's compiler and C library. usage: release/wheel.sh FOLDER
set -eu
[ $# = 1 ] || { echo "usage: $0 FOLDER" >&2; exit 2; }
checkout=$(cd "$(dirname "$0")/.." && pwd)
tools=${XDG_CACHE_HOME:-$HOME/.cache}/gemmgen/manylinux
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

[ -x "$tools/bin/auditwheel" ] || micromamba create -q -y -p "$tools" --override-channels -c conda-forge \
  gcc_linux-64=12 gxx_linux-64=12 sysroot_linux-64=2.28 auditwheel patchelf
# A wheel for others holds every architecture, whatever GPU this machine has.
CC=$tools/bin/x86_64-conda-linux-gnu-gcc GEMMGEN_LIBRARIES=conda GEMMGEN_ARCHS=${GEMMGEN_ARCHS:-} \
  "${GEMMGEN_PYTHON:-python3}" -m pip wheel -v --no-deps -w "$work" "$checkout"
PATH=$tools/bin:$PATH LD_LIBRARY_PATH=$tools/lib auditwheel repair --only-plat --plat manylinux_2_28_x86_64 -w "$1" "$work"/*.whl
