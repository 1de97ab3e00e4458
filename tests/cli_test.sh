#!/bin/bash
# Both commands as a user meets them: copied elsewhere, with no Bazel and no GPU.
. tests/shell.sh
root=$PWD
cp gen/gemmgen lab/gemmlab "$TEST_TMPDIR"
cd "$TEST_TMPDIR"
export CUDA_VISIBLE_DEVICES=
echo 'dtype: bf16' >'my spec.yml'
echo 'dtype: bf17' >bad.yaml

expect 0 'generated/my_spec.cu' ./gemmgen 'my spec.yml'
expect 0 'registry.c' ./gemmgen "$PWD/my spec.yml" -o again/deeper
diff -r generated again/deeper || fail 'the same spec gave other bytes'
expect 0 'my_spec: ok' ./gemmgen check 'my spec.yml'
expect 1 "bad.yaml:1:8: error: unknown dtype 'bf17'" ./gemmgen 'my spec.yml' bad.yaml -o partial
[ ! -e partial ] || fail 'a failed run wrote files'
expect 1 'two kernels are named' ./gemmgen check 'my spec.yml' './my spec.yml'
expect 1 'missing.yaml: error: cannot read' ./gemmgen missing.yaml
expect 1 'Not a directory' ./gemmgen 'my spec.yml' -o bad.yaml
expect 1 'larger than the limit' ./gemmgen check /dev/zero
to_full_disk() { "$@" >/dev/full; }
expect 1 'cannot write to standard output' to_full_disk ./gemmgen check 'my spec.yml'
expect 1 'cannot write to standard output' to_full_disk ./gemmgen explain 'my spec.yml' --json
expect 1 'cannot write to standard output' to_full_disk ./gemmgen --help
expect 1 'cannot write to standard output' to_full_disk ./gemmlab log spec "$root/tests/data/log_v1.csv" 2
expect 2 'usage:' ./gemmgen
expect 2 'usage:' ./gemmgen --nonsense bad.yaml
(cd / && expect 0 'from_bazel/my_spec.cu' env BUILD_WORKING_DIRECTORY="$TEST_TMPDIR" "$TEST_TMPDIR/gemmgen" 'my spec.yml' -o from_bazel)
[ -f from_bazel/my_spec.cu ] || fail 'paths do not start where the user stands'
(ulimit -v 20000 && expect 0 'train_bf16.cu' ./gemmgen "$root/specs/train_bf16.yaml" -o small)

expect 0 '1 passed, 0 failed' ./gemmlab verify --cpu 'my spec.yml' --shape 130x66x17
expect 0 'checked on their first, last and edge blocks' ./gemmlab verify --cpu 'my spec.yml' --shape 5000x3000x512
expect 1 'does not take this shape' ./gemmlab verify --cpu "$root/specs/infer_m1.yaml" --shape 2x2x2
printf 'dtype: bf16\nfamily: wgmma\nlayout: {b: row}\nepilogue: [swiglu]\n' >gate.yaml
expect 0 '1 passed, 0 failed, 1 skipped' ./gemmlab verify --cpu 'my spec.yml' gate.yaml --shape 9x266x64
expect 0 '2 passed, 0 failed' ./gemmlab verify --cpu --quick --only infer_m1
expect 1 'needs a C++17 compiler' env CXX=no-such-compiler ./gemmlab verify --cpu 'my spec.yml'
expect 1 'no usable GPU' ./gemmlab verify
if [ -e /dev/nvidiactl ] || /sbin/ldconfig -p | grep -q libcuda.so.1; then
  echo 'skipped the message for a missing driver, as there is one'
else
  expect 1 'no NVIDIA driver was found' ./gemmlab verify
fi
expect 1 'no usable GPU' ./gemmlab tune 'my spec.yml' -o best.yaml
expect 1 'no usable GPU' ./gemmlab tune --shape 8x64x64 --store "a 'new'/store"
expect 1 'it is no file' ./gemmlab tune --shape 8x64x64 --store .
expect 2 'go with none of' ./gemmlab tune 'my spec.yml' -o best.yaml --store unused
expect 0 'm,n,k,batch' ./gemmlab store list "a 'new'/store"
./gemmlab store merge "a 'new'/store" -o :memory:
expect 0 'm,n,k,batch' ./gemmlab store list :memory:
expect 1 'No such file' ./gemmlab store merge missing -o unused
[ ! -e unused ] || fail 'a failed command made a store'
expect 1 'not a database' ./gemmlab store merge :memory: -o bad.yaml
[ "$(cat bad.yaml)" = 'dtype: bf17' ] || fail 'a merge changed a file that is no store'
expect 2 'store takes' ./gemmlab store
expect 1 "did you mean 'train'" ./gemmlab bench --suite trian
printf 'm,n,k\n1,2,three\n' >shapes.csv
expect 1 "shapes.csv:2:1: error: column 'k'" ./gemmlab bench --shapes shapes.csv
expect 2 'takes MxNxK' ./gemmlab bench --shape 12x13
expect 2 "--random takes a whole number from 0 on; not 'soon'" ./gemmlab bench --random soon
expect 0 'family: decode' ./gemmlab log spec "$root/tests/data/log_v1.csv" 2
expect 2 'unknown command' ./gemmlab dance

expect 0 'memory floor     349 us' ./gemmgen explain "$root/specs/sgemm.yaml" --gpu A6000 --shape 4092x4092x4092 --beta 1
expect 0 '"verdict": "memory-bound"' ./gemmgen explain "$root/specs/infer_m1.yaml" --json
expect 0 '[ 2] [ 3]' ./gemmgen explain "$root/specs/ladder/ladder_15_mma.yaml" --draw
expect 1 'does not take m = 2' ./gemmgen explain "$root/specs/infer_m1.yaml" --shape 2x4096x4096
printf 'dtype: {a: f16, b: int4}\nshape: 24x5120x13824\n' >quantised.yaml
expect 0 '24x5120x13824 f16 by int4 on H100' ./gemmgen explain quantised.yaml
expect 1 'does not run on A100' ./gemmgen explain "$root/specs/train_bf16.yaml" --gpu a100
expect 1 "did you mean 'H100'" ./gemmgen explain 'my spec.yml' --gpu H10O
expect 1 "unknown GPU 'B200'" ./gemmgen explain 'my spec.yml' --gpu B200
if grep 'did you mean' "$TEST_TMPDIR/output"; then fail 'another GPU was taken for a slip'; fi
expect 2 'takes MxNxK' ./gemmgen explain 'my spec.yml' --shape 1,4,096
expect 1 'too much to explain' ./gemmgen explain 'my spec.yml' --shape 999999999x999999999x999999999
expect 1 'no usable GPU' ./gemmlab profile --suite train
expect 2 'and no spec' ./gemmlab bench --ladder 'my spec.yml'
