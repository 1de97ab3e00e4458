#!/bin/sh
# Exported files build with nvcc alone, link side by side, and launch what the library would. usage: NVCC
. tests/shell.sh
root=$PWD nvcc=$PWD/$1
cd "$TEST_TMPDIR" || exit 1
printf 'dtype: bf16\nfamily: wgmma\ntile: 128x256x64\ncluster: 2x1\nsplit_k: 1\nedges: split\n' >large.yaml
printf 'dtype: bf16\nfamily: decode\ntile: 16x32x128\nsplit_k: 4\nvariants: {dtype: [bf16, f16]}\n' >two.yaml

expect 0 out/large.h "$root/gen/gemmgen" export large.yaml -o out
expect 0 out/small.h "$root/gen/gemmgen" export two.yaml -o out --name small
[ "$(ls out | wc -l)" = 4 ] || fail 'export wrote more than one .cu and one .h'
expect 2 'takes a letter' "$root/gen/gemmgen" export large.yaml -o out --name 'a;b'
expect 2 'takes one spec' "$root/gen/gemmgen" export large.yaml two.yaml -o out

compile() { "$nvcc" -std=c++17 -Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror -c "$@"; }
link() { "$nvcc" -cudart none -Iout "$root/tests/export_caller.c" "$root/tests/fake_cudart.c" "$@"; }
compile -arch=sm_90a out/large.cu
compile -gencode=arch=compute_90a,code=sm_90a out/small.cu
compile -arch=sm_80 out/small.cu -o ampere.o
expect 1 'needs sm_80 or later' compile -arch=sm_75 out/small.cu
link large.o small.o -o hopper
link large.o ampere.o -o ampere

expect 0 'large_gemm<<<128, 384, 229456>>> m 4096, cluster 2, overlap; large_strips_gemm<<<128, 256, 163840>>> m 4,' ./hopper large 4100 4096 64
expect 0 'two_bf16_gemm<<<32, ' ./hopper small 3 256 4096
expect 0 'm 3, cluster 4, overlap;' ./hopper small 3 256 4096
expect 1 'bytes of scratch to copy an operand' ./hopper large 4096 4096 63
expect 1 'm is -1' ./hopper small -1 1 1
# Code compiled for an older GPU has no clusters, whatever GPU it meets.
expect 1 'none of the 2 kernels' ./ampere small 3 256 4096
expect 1 'none of the 2 kernels' env FAKE_OLD_PTX=1 ./hopper small 3 256 4096

# Every architecture that the user names is served, or is named with the reason.
printf '{dtype: bf16, shape: 4096x4096x4096}\n' >open.yaml
expect 0 'large is left out on sm_89: the wgmma family runs only on sm_90a' "$root/gen/gemmgen" export large.yaml -o unfit --archs sm_89,sm_90a
expect 0 'left out on sm_89' cat unfit/large.h
expect 0 out/large.h "$root/gen/gemmgen" export open.yaml -o out --name large --archs sm_89,sm_90a
compile -gencode=arch=compute_89,code=sm_89 -gencode=arch=compute_90a,code=sm_90a out/large.cu -o both.o
link both.o small.o -o both
expect 0 'open_gemm<<<' ./both large 4096 4096 4096
expect 0 'open_sm_89_gemm<<<' env FAKE_ADA=1 ./both large 4096 4096 4096
