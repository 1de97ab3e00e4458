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
