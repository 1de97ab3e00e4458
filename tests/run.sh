#!/bin/sh
# Runs a program as a test, with a cache of its own.
GEMMGEN_CACHE=$TEST_TMPDIR/cache exec "$@"
