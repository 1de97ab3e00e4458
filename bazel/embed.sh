#!/bin/sh
# usage: embed.sh OUT.c ARRAY_NAME FILE...
set -eu
out=$1 array=$2
shift 2
{
  echo '#include "gen/embedded.h"'
  index=0
  for file; do
    echo "static const unsigned char file_${index}[] __attribute__((aligned(16))) = {"
    od -An -v -tu1 "$file" | sed 's/[0-9][0-9]*/&,/g'
    echo '0};'
    index=$((index + 1))
  done
  echo "const EmbeddedFile ${array}[] = {"
  index=0
  for file; do
    echo "{\"${file##*/}\", (const char *)file_$index},"
    index=$((index + 1))
  done
  echo '{0, 0}};'
} >"$out"
