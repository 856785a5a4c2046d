#!/bin/bash
# Rebuild the fixtures with the real compilers: build.sh [RECIPE]... (default: all).
set -euo pipefail
cd "$(dirname "$0")"
export FATSCOPE_TOOLS
FATSCOPE_TOOLS=$(realpath -m "${FATSCOPE_TOOLS:-$HOME/.cache/fatscope-tools}")

known=(cuda hip llvm gcc resources sycl adaptivecpp loaded launches linking sidecars projects imports)
(($#)) || set -- "${known[@]}"
for name; do
    if [[ " ${known[*]} " != *" $name "* ]]; then
        echo "build.sh: no recipe named '$name'; choose from: ${known[*]}" >&2
        exit 2
    fi
done
for name; do
    echo "building $name/" >&2
    bash "recipes/$name.sh"
done
