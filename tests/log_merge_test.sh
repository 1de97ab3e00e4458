#!/bin/bash
# Merging tuning logs loses no row, whatever the files are like and however many merges run at once.
. tests/shell.sh
gemmlab=$PWD/tests/gemmlab_without_kernels sample=$PWD/tests/data/log_v1.csv
cd "$TEST_TMPDIR"

# rows FIRST COUNT: a log whose rows differ in M.
rows() {
  awk -F, -v OFS=, -v first="$1" -v count="$2" \
    'NR == 1; NR == 2 { for (i = 0; i < count; i++) { $3 = first + i; print } }' "$sample"
}
merge() { "$gemmlab" log merge "$@"; }
holds() { [ "$(grep -c '^1,NVIDIA' "$1")" = "$2" ] || fail "$1 has $(grep -c '^1,NVIDIA' "$1") rows, not $2"; }

rows 1 3 | head -c -1 >unended.csv
merge unended.csv -o unended.csv
holds unended.csv 3

rows 1 3 | head -c -40 >torn.csv
expect 0 'torn.csv:4: warning: this last row was cut short' merge torn.csv -o mended.csv
holds mended.csv 2

{ rows 1 2; printf '\0\0\0'; rows 3 2 | tail -n 2; } >damaged.csv
cp damaged.csv before.csv
expect 1 'damaged.csv:4:1: error: this line holds a NUL byte' merge damaged.csv -o damaged.csv
expect 1 'damaged.csv:4:1: error: this line holds a NUL byte' merge unended.csv -o damaged.csv
cmp damaged.csv before.csv || fail 'a refused merge changed its output'

{ rows 1 2 | sed '2s/"$//'; rows 3 2 | tail -n 2; } >unclosed.csv
expect 1 'unclosed.csv:2:1: error: a quote opens' merge unclosed.csv -o unclosed.csv
holds unclosed.csv 4

{ echo '# node 7, after the driver update'; rows 1 2; } >remarked.csv
merge unended.csv -o remarked.csv
holds remarked.csv 3
expect 0 '# node 7, after the driver update' cat remarked.csv

for part in 0 1 2 3; do rows $((part * 200 + 1)) 200 >"part$part.csv"; done
for round in 1 2 3; do
  for part in 0 1 2 3; do merge "part$part.csv" -o "all$round.csv" & done
  wait
  holds "all$round.csv" 800
done

# User time is steadier than the clock on a busy machine.
milliseconds() {
  local TIMEFORMAT=%3U
  rows 1 "$1" >"long$1.csv"
  { time merge "long$1.csv" -o "merged$1.csv"; } 2>&1 | tr -d .
}
short=$((10#$(milliseconds 5000))) long=$((10#$(milliseconds 50000)))
holds merged50000.csv 50000
[ "$long" -le $((20 * (short + 20))) ] || fail "ten times the rows took $long ms against $short"
