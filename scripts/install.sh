#!/bin/sh
# Installs the package into .venv, with the extras named: `sh scripts/install.sh test,lint`.
set -eu
cd "$(dirname "$0")/.."
[ -x .venv/bin/pip ] || "python$(cat .python-version)" -m venv .venv
# Most of what is installed is never imported, so Python compiles the rest as it goes.
.venv/bin/pip install --quiet --no-compile ".[$1]"
