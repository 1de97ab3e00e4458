#!/bin/bash
# The first release's specs and command lines, on today's commands.
. tests/shell.sh
gemmgen=$PWD/gen/gemmgen gemmlab=$PWD/tests/gemmlab_without_kernels frozen=$PWD/tests/released/frozen
cd "$TEST_TMPDIR"
export CUDA_VISIBLE_DEVICES=

"$gemmgen" "$frozen"/specs/*.yaml "$frozen"/specs/*/*.yaml --output all >/dev/null
diff <(cut -d' ' -f1 all/manifest.txt | sort) <(grep '^{' "$frozen/builtins.h" | cut -d'"' -f2 | sort) ||
  fail 'the released specs give other kernels'
for header in args.h types.cuh fp8_bits.cuh ptx.cuh layout.cuh patch.cuh steps.cuh; do
  [ -f "all/gemmgen/$header" ] || fail "gemmgen/$header is not written"
done

# A descriptor holds its spec with every key filled in, and that is a spec too.
sed -n 's/^    \.spec = "\(.*\)",$/\1/p' "$frozen/kernels/registry.c" | while read -r spec; do
  printf '%b' "$spec" >whole.yaml
  expect 0 ': ok' "$gemmgen" check whole.yaml
done
expect 0 ': ok' "$gemmgen" check "$frozen/tuning/best.yaml"

spec=$frozen/specs/infer_m1.yaml
expect 0 registry.c "$gemmgen" "$spec" "$frozen/specs/sgemm.yaml" -o few --archs sm_80 --skip-unfit --registry-only
expect 0 '"operations": 67108864' "$gemmgen" explain "$spec" --shape 1x4096x4096 --batch 2 --beta 1 --gpu H200 --json
expect 0 '[ 2] [ 3]' "$gemmgen" explain "$frozen/specs/ladder/ladder_15_mma.yaml" --draw
expect 0 vendor/layer.h "$gemmgen" export "$spec" -o vendor --name layer --archs sm_90a
for call in run prepare scratch_bytes last_error; do expect 0 "layer_$call(" cat vendor/layer.h; done
expect 0 '1 passed' "$gemmlab" verify --cpu --quick --no-cublas --only infer --shard 0/1 --shape 1x4096x4096 "$spec"
"$gemmlab" log merge "$frozen/tuning/log.csv" -o merged.csv
[ "$(wc -l <merged.csv)" = "$(wc -l <"$frozen/tuning/log.csv")" ] || fail 'a merge lost rows of the released log'
expect 0 'family: wgmma' "$gemmlab" log spec merged.csv 2

# These need a GPU, so all that shows here is that their flags are taken.
printf 'm,n,k\n1,4096,4096\n' >shapes.csv
expect 1 'no usable GPU' "$gemmlab" bench "$spec" --suite decode --shapes shapes.csv --shape 1x4096x4096 --csv out.csv --constant-weights --batch-invariant --seconds 1
expect 1 'no usable GPU' "$gemmlab" bench --random 1
expect 1 'no usable GPU' "$gemmlab" profile "$spec" --no-counters --gpu H100 --csv out.csv --seconds 1
expect 1 'no usable GPU' "$gemmlab" tune "$frozen/tuning/spec.yaml" --try stages=3,4 --candidates 2 --budget 9 --constant-weights --log log.csv --shard 0/2
expect 1 'no usable GPU' "$gemmlab" errors
