# shellcheck shell=bash
# Shared by every recipe but sycl.
#
# A recipe works in a scratch folder with relative paths only, so that no path reaches the
# fixtures. It writes them to out/, which replaces the committed folder once all is well.
set -euo pipefail
export LC_ALL=C
testdata=$PWD
: "${FATSCOPE_TOOLS:?run this through build.sh}"

fail() {
    echo "error: $*" >&2
    exit 1
}

need_debian() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} == 0)) || fail "first run: apt-get install ${missing[*]}"
}

# need_conda FOLDER PROGRAM PACKAGE...: links FOLDER into the scratch folder, installed if absent.
need_conda() {
    local prefix=$FATSCOPE_TOOLS/$1
    if [[ ! -x $prefix/bin/$2 ]]; then
        command -v micromamba >/dev/null || fail "micromamba is needed to install ${*:3}"
        micromamba create -y -p "$prefix" -c conda-forge "${@:3}"
    fi
    ln -s "$prefix" "$1"
}

need_cuda() {
    need_conda "cuda${1%.*}" nvcc "cuda-version=$1" \
        cuda-nvcc-impl cuda-cuobjdump cuda-nvprune cuda-cudart-dev
}

# begin NAME: enters a scratch folder that holds src/NAME's files.
begin() {
    recipe=$1
    need_debian clang-22 clang-tools-22 lld-22 llvm-22 spirv-tools
    PATH=/usr/lib/llvm-22/bin:$PATH
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch"
    cp "$testdata/src/$recipe"/* .
    mkdir out
}

# made_from FIXTURE FILE...: no vendor tool sees into FIXTURE, so its truth comes from these.
made_from() {
    mkdir -p "inputs/$1"
    cp "${@:2}" "inputs/$1/"
}

stripped_twin() {
    llvm-strip "$1" -o "${1%.so}-stripped.so"
}

# import_library DLL SYMBOL...: writes imports.lib, which stands in for a runtime's import library.
import_library() {
    printf '%s\n' "LIBRARY $1" EXPORTS "${@:2}" >imports.def
    llvm-dlltool -m i386:x86-64 -d imports.def -l imports.lib
    # Floating-point code refers to this marker, which the C runtime would define.
    echo 'int _fltused;' | clang -x c -c --target=x86_64-pc-windows-msvc - -o fltused.obj
    llvm-lib imports.lib fltused.obj /out:imports.lib
}

finish() {
    python3 "$testdata/recipes/truth.py" out inputs "$scratch" "$FATSCOPE_TOOLS" "$testdata" \
        /tmp/ >truth.tsv
    mv truth.tsv out/
    find out -type f -exec chmod 644 {} +
    rm -rf "${testdata:?}/$recipe"
    cp -r out "$testdata/$recipe"
}
