#!/usr/bin/env bash
# Builds one platform's wheel and archive into dist/, and tries the program. It needs Rust, and
# Python with maturin, and for Linux ziglang. On another platform than the target, RUNNER names an
# emulator.
#
# usage: .github/package.sh RUST_TARGET [MATURIN_OPTION...]
set -euo pipefail
cd "$(dirname "$0")/.."
target=${1:?usage: .github/package.sh RUST_TARGET [MATURIN_OPTION...]}
shift

root=$PWD
trap 'rm -f "$root"/LICENSE-THIRD-PARTY*' EXIT
.github/notices.sh "$target"

build=(maturin build --release --target "$target" --out dist "$@")
file=fatscope
format=tar.gz
case $target in
*-linux-gnu)
    # A static glibc can crash when it looks a name up. Zig links to the interface of glibc 2.17.
    build+=(--zig --compatibility manylinux2014)
    ;;
*-linux-musl)
    build+=(--zig --compatibility musllinux_1_2)
    ;;
*-windows-*)
    export RUSTFLAGS='-C target-feature=+crt-static'
    file=fatscope.exe
    format=zip
    ;;
esac
"${build[@]}"
program=${CARGO_TARGET_DIR:-target}/$target/release/$file
fatscope() { ${RUNNER:+"$RUNNER"} "$program" "$@"; }

# It must pass a healthy build, and fail a broken one as a finding, not as a crash.
fatscope check testdata/sycl/healthy --expect spir64,sm_80,gfx90a
status=0
fatscope check testdata/sycl/twice-in-library --expect spir64,sm_80,gfx90a || status=$?
[[ $status == 1 ]] || {
    echo "error: the broken build gave exit status $status, not 1" >&2
    exit 1
}
# It must find the files beside a library, however the system spells their paths.
fatscope check testdata/hip/kpack/zstd --gpu gfx90a,gfx1100 --strict
# It must look a name up, and download from there.
python - ${RUNNER:+"$RUNNER"} "$program" <<'END'
import http.server, os, subprocess, sys, threading
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
url = f"http://localhost:{server.server_port}/testdata/cuda/healthy.so"
settings = {"no_proxy": "localhost", "PIP_CONFIG_FILE": os.devnull}
subprocess.run([*sys.argv[1:], "check", "--verify", url], env=os.environ | settings, check=True)
END

version=$(fatscope --version)
name=fatscope-${version##* }-$target
folder=dist/$name
rm -rf "$folder"
mkdir -p "$folder"/{completions,man}
cp "$program" README.md LICENSE-* "$folder/"
fatscope man >"$folder/man/fatscope.1"
fatscope completions bash >"$folder/completions/fatscope.bash"
fatscope completions zsh >"$folder/completions/_fatscope"
fatscope completions fish >"$folder/completions/fatscope.fish"
fatscope completions powershell >"$folder/completions/fatscope.ps1"
cp integrations/cmake/Fatscope.cmake "$folder/"

cd dist
if [[ $format == zip ]]; then
    python -m zipfile --create "$name.zip" "$name"
else
    tar -czf "$name.tar.gz" "$name"
fi
rm -r "$name"
