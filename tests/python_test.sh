#!/bin/sh
# The Python package's tests: on the GPU, or with the CPU model in its place. usage: PYTHON --cpu|--gpu FILE...
. tests/shell.sh
# Tests start many interpreters, and each would otherwise compile PyTorch's sources again.
export PYTHONPYCACHEPREFIX="$TEST_TMPDIR/bytecode"
export PYTHONPATH="$PWD/python" HOME="$TEST_TMPDIR" HF_HUB_OFFLINE=1
# Inductor's search for the CPU's vector instructions takes longer than the tests that compile.
export TORCHINDUCTOR_CACHE_DIR="$TEST_TMPDIR/inductor" TORCHINDUCTOR_VEC_ISA_OK=0
[ "$2" = --gpu ] || export GEMMGEN_LIBRARY="$PWD/tests/libgemmgen_on_model.so" CUDA_VISIBLE_DEVICES=
python=$1
shift 2
exec "$python" -m pytest -q -rs -p no:cacheprovider --basetemp "$TEST_TMPDIR/pytest" "$@"
