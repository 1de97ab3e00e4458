#!/bin/sh
# The Python package's tests: on the GPU, or with the CPU model in its place. usage: PYTHON --cpu|--gpu FILE...
. tests/shell.sh
export PYTHONPATH="$PWD/python" PYTHONDONTWRITEBYTECODE=1 HOME="$TEST_TMPDIR" HF_HUB_OFFLINE=1
export TORCHINDUCTOR_CACHE_DIR="$TEST_TMPDIR/inductor"
[ "$2" = --gpu ] || export GEMMGEN_LIBRARY="$PWD/tests/libgemmgen_on_model.so" CUDA_VISIBLE_DEVICES=
python=$1
shift 2
exec "$python" -m pytest -q -rs -p no:cacheprovider --basetemp "$TEST_TMPDIR/pytest" "$@"
