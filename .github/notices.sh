#!/usr/bin/env bash
# Writes LICENSE-THIRD-PARTY*, the notices of everything that a release links statically.
#
# usage: .github/notices.sh RUST_TARGET
set -euo pipefail
cd "$(dirname "$0")/.."
target=${1:?usage: .github/notices.sh RUST_TARGET}

tools=${FATSCOPE_CI_TOOLS:-$PWD/target/ci-tools}/notices
cargo install --quiet --locked --debug --root "$tools" cargo-bundle-licenses@5.0.0
crates=LICENSE-THIRD-PARTY-CRATES.yml
RUST_LOG=error "$tools/bin/cargo-bundle-licenses" --format yaml --prefer MIT,Apache-2.0 --output $crates

# All but r-efi, which is linked only for UEFI, are made up for below.
awk '/^- package_name:/ { crate = $3 }
    /text: NOT FOUND/ && crate !~ /^(backhand|encoding_rs|iced-x86|pep440_rs|ring|r-efi)$/ {
        print "error: no licence text was found for " crate; failed = 1 }
    END { exit failed }' $crates >&2

cp "$(rustc --print sysroot)/share/doc/rust/COPYRIGHT-library.html" LICENSE-THIRD-PARTY-RUST.html

folder_of_crate() {
    cargo metadata --locked --format-version 1 | python -c '
import json, os, sys
[crate] = [it for it in json.load(sys.stdin.buffer)["packages"] if it["name"] == sys.argv[1]]
print(os.path.dirname(crate["manifest_path"]), end="")' "$1"
}

# notice TITLE FILE...
notice() {
    printf '======== %s ========\n\n' "$1"
    shift
    cat "$@"
    printf '\n'
}

{
    notice "backhand, under the Apache License 2.0" LICENSE-APACHE
    notice "WHATWG's data in encoding_rs" "$(folder_of_crate encoding_rs)/LICENSE-WHATWG"
    # Its package states the licence and the copyright only at the head of each source file.
    notice "iced-x86" <(sed -n '1,3s,^// ,,p' "$(folder_of_crate iced-x86)/src/lib.rs") \
        <(sed -n '/^Permission/,$p' LICENSE-MIT)
    notice "pep440_rs" "$(folder_of_crate pep440_rs)/License-BSD"
    notice "ring" "$(folder_of_crate ring)"/LICENSE*
    # A crate's own licence does not cover the C code that it carries.
    notice "Zstandard" "$(folder_of_crate zstd-sys)/zstd/LICENSE"
    notice "liblzma, from XZ Utils" "$(folder_of_crate liblzma-sys)"/xz/COPYING{,.0BSD}
    if [[ $target == *-linux-* ]]; then
        zig=$(python -c 'import ziglang; print(ziglang.__path__[0])')
        notice "Zig's run-time routines" "$zig/LICENSE"
        notice "LLVM's libunwind" "$zig/lib/libunwind/LICENSE.TXT"
        [[ $target != *-musl ]] || notice "musl" "$zig/lib/libc/musl/COPYRIGHT"
    fi
} >LICENSE-THIRD-PARTY.txt
