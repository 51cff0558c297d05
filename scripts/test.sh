#!/bin/sh
# Installs into .venv, unless SKIP_INSTALL is set, and runs the tests. Arguments go to pytest:
# `-m system` runs those that need Chromium and pgbouncer, and `--full tests/safety` the fault runs
# at full size.
set -eu
cd "$(dirname "$0")/.."
[ -n "${SKIP_INSTALL:-}" ] || sh scripts/install.sh test
unset PYTHONDONTWRITEBYTECODE
export OPENBLAS_NUM_THREADS=1 # its idle threads spin
.venv/bin/python -m tests.downloads || true # the tests that need what is missing will fail
# Three workers keep two cores busy, since tests also wait for disks and deadlines.
exec .venv/bin/python -m pytest -q -n 3 --dist worksteal -m "not system" "$@"
