# shellcheck shell=sh
# Helpers for the tests that are scripts.
set -eu
export GEMMGEN_CACHE="$TEST_TMPDIR/cache"

fail() {
  echo "FAILED: $*" >&2
  exit 1
}

# expect STATUS TEXT COMMAND...: the command ends with that status, and its output holds the text.
expect() {
  wanted=$1 text=$2
  shift 2
  status=0
  "$@" >"$TEST_TMPDIR/output" 2>&1 || status=$?
  if [ "$status" != "$wanted" ] || ! grep -qF -- "$text" "$TEST_TMPDIR/output"; then
    cat "$TEST_TMPDIR/output" >&2
    fail "$* gave status $status; expected $wanted and '$text'"
  fi
}
