#!/bin/sh
# usage: pack.sh OUT.tar.gz FILE...
# Lays the files out as an installed tree, and archives that with the same bytes every time.
set -eu
out=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
version=$(sed -n 's/^#define GEMMGEN_VERSION "\(.*\)"$/\1/p' "$(printf '%s\n' "$@" | grep 'include/gemmgen.h$')")
root=$work/gemmgen-$version

for file; do
  name=${file##*/} mode=644
  case $file in
  */include/*) to=include/${file##*/include/} ;;
  *.pc) to=lib/pkgconfig/$name ;;
  *.cmake) to=lib/cmake/gemmgen/$name ;;
  *.a | *.so) to=lib/$name ;;
  *docs/*) to=share/doc/gemmgen/docs/$name ;;
  *.md | *LICENSE) to=share/doc/gemmgen/$name ;;
  *) to=bin/$name mode=755 ;;
  esac
  install -D -m $mode "$file" "$root/$to"
done
sed -i "s/@VERSION@/$version/" "$root"/lib/pkgconfig/* "$root"/lib/cmake/gemmgen/*
tar -C "$work" --sort=name --mtime=@0 --owner=0 --group=0 --numeric-owner -cf "$work/tree.tar" "${root##*/}"
gzip -n <"$work/tree.tar" >"$out"
