#!/bin/sh
# Each folder of the generator uses only itself and the folders before it. "." is gen/ itself.
. tests/shell.sh
allowed=
for folder in base template spec plan families . explain emit commands; do
  allowed="$allowed${allowed:+|}$folder/"
  [ "$folder" != . ] || allowed="$allowed|[a-z_]+\\.h"
  [ "$folder" = . ] && set -- gen/*.[ch] || set -- gen/"$folder"
  ! grep -RH --exclude=main.c '#include "gen/' "$@" | grep -Ev "\"gen/($allowed)" || fail "gen/$folder uses a later folder"
done
