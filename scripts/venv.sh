#!/bin/sh
# Makes .venv with pip in it, unless that is there already. $PYTHON chooses the interpreter.
set -eu

has_pip() { .venv/bin/python -m pip --version >/dev/null 2>&1; }
is_recent() { "$1" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; }

has_pip && exit
if [ -z "${PYTHON:-}" ]; then
    for PYTHON in python3 python3.14 python3.13 python3.12 python3.11 python; do
        is_recent $PYTHON && break
    done
fi
if ! is_recent "$PYTHON"; then
    echo "mendloop needs Python 3.11 or later. Name one: make PYTHON=/path/to/python3.11" >&2
    exit 1
fi

echo "Making .venv with $("$PYTHON" --version)."
if ! "$PYTHON" -c 'import ensurepip' 2>/dev/null; then
    # Debian keeps ensurepip in a package of its own. A pip outside can stand in for it, and needs no root.
    "$PYTHON" -m venv --without-pip .venv
    "$PYTHON" -m pip --python .venv/bin/python install --quiet pip 2>/dev/null && has_pip && exit
    sh scripts/need.sh --strictly "$("$PYTHON" -c 'import sys; print("python%d.%d-venv" % sys.version_info[:2])')"
fi
"$PYTHON" -m venv .venv
