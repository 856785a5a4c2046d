#!/usr/bin/env bash
# Builds one platform's wheel and archive into dist/, and tries the program. Run it on that
# platform; it needs Rust, Python and maturin.
#
# usage: .github/package.sh RUST_TARGET
set -euo pipefail
cd "$(dirname "$0")/.."
target=${1:?usage: .github/package.sh RUST_TARGET}

build=(maturin build --release --target "$target" --out dist)
file=fatscope
format=tar.gz
case $target in
*-linux-*)
    # Static, so that it runs on any distribution.
    export RUSTFLAGS='-C target-feature=+crt-static'
    build+=(--compatibility manylinux2014)
    ;;
*-windows-*)
    export RUSTFLAGS='-C target-feature=+crt-static'
    file=fatscope.exe
    format=zip
    ;;
esac
"${build[@]}"
program=${CARGO_TARGET_DIR:-target}/$target/release/$file

# It must pass a healthy build, and fail a broken one as a finding, not as a crash.
"$program" check testdata/sycl/healthy --expect spir64,sm_80,gfx90a
status=0
"$program" check testdata/sycl/twice-in-library --expect spir64,sm_80,gfx90a || status=$?
[[ $status == 1 ]] || {
    echo "error: the broken build gave exit status $status, not 1" >&2
    exit 1
}

version=$("$program" --version)
name=fatscope-${version##* }-$target
folder=dist/$name
rm -rf "$folder"
mkdir -p "$folder"/{completions,man}
cp "$program" README.md LICENSE-* "$folder/"
"$program" man >"$folder/man/fatscope.1"
"$program" completions bash >"$folder/completions/fatscope.bash"
"$program" completions zsh >"$folder/completions/_fatscope"
"$program" completions fish >"$folder/completions/fatscope.fish"
"$program" completions powershell >"$folder/completions/fatscope.ps1"
cp integrations/cmake/Fatscope.cmake "$folder/"

cd dist
if [[ $format == zip ]]; then
    python -m zipfile --create "$name.zip" "$name"
else
    tar -czf "$name.tar.gz" "$name"
fi
rm -r "$name"
