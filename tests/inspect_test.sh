#!/bin/sh
# gemmlab inspect on real SASS, and through it what the ladder's page says of the rungs. usage: NVDISASM
. tests/shell.sh
PATH=$(dirname "$1"):$PATH
inspect() { tests/gemmlab_without_kernels inspect "$@"; }

expect 0 '0 bytes spilled, 256 threads' inspect specs/ladder/ladder_14_wide.yaml
grep -q ' FFMA R' "$TEST_TMPDIR/output" || fail 'there is no listing'
awk '$1 == "FMA" && $2 == 2048 && $3 > 90 { found = 1 } END { exit !found }' "$TEST_TMPDIR/output" ||
  fail 'FMAs are no longer nine tenths of the widest FP32 loop'
expect 0 '128 HMMA.16816.F32.BF16' inspect --brief --arch sm_86 specs/ladder/ladder_15_mma.yaml
expect 0 '4 HGMMA.64x256x16' inspect --brief specs/train_bf16.yaml
expect 1 'is only for sm_90a' inspect --arch sm_80 specs/train_bf16.yaml
expect 1 "no kernel has 'nothing'" inspect --only nothing specs/train_bf16.yaml

# B by rows in narrow slabs takes many TMA boxes, and the producer has few registers.
cat >"$TEST_TMPDIR/widths.yaml" <<END
dtype: bf16
family: wgmma
layout: {b: row}
variants:
  - {name: w224, tile: 128x224x64}
  - {name: w240, tile: 128x240x64, epilogue: any}
  - {name: w192, tile: {block: 256x192x64, warp: 128x192}, epilogue: [bias, residual]}
END
expect 0 'widths_w224' inspect --brief "$TEST_TMPDIR/widths.yaml"
[ "$(grep -c ' 0 bytes spilled' "$TEST_TMPDIR/output")" = 3 ] || fail "a width spills: $(grep spilled "$TEST_TMPDIR/output")"
expect 0 '3 passed, 0 failed' tests/gemmlab_without_kernels verify --cpu --quick "$TEST_TMPDIR/widths.yaml"
