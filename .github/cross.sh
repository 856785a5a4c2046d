#!/usr/bin/env bash
# On Debian x86-64, packages another platform's release and tries it in an emulator; for AArch64
# it runs the tests too. It needs what package.sh needs, and these packages:
#
#   aarch64-unknown-linux-gnu   gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
#   x86_64-pc-windows-gnu       gcc-mingw-w64-x86-64-win32 wine wine64
#
# usage: .github/cross.sh RUST_TARGET [TEST_OPTION...]
set -euo pipefail
cd "$(dirname "$0")/.."
target=${1:?usage: .github/cross.sh RUST_TARGET [TEST_OPTION...]}
shift

standard_library=()
if [[ ! -d $(rustc --print target-libdir --target "$target") ]]; then
    # rustup has not added the target, so build its standard library from conda-forge's sources.
    rust=${FATSCOPE_CI_TOOLS:-$PWD/target/ci-tools}/rust
    [[ -d $rust ]] || micromamba create --quiet --yes --no-deps --prefix "$rust" \
        --channel conda-forge rust{,-src,-std-x86_64-unknown-linux-gnu}=1.95.0
    export PATH=$rust/bin:$PATH RUSTC_BOOTSTRAP=1
    standard_library=(-Zbuild-std)
    if [[ $target == *-windows-gnu ]]; then
        # Cargo does not build these.
        mkdir -p "$rust/lib/rustlib/$target/lib"
        for object in rsbegin rsend; do
            rustc --target "$target" --emit obj -o "$rust/lib/rustlib/$target/lib/$object.o" \
                "$rust/lib/rustlib/src/rust/library/rtstartup/$object.rs"
        done
    fi
fi

tests=(cargo test --locked --release --no-fail-fast --target "$target" "${standard_library[@]}")

case $target in
aarch64-unknown-linux-gnu)
    export QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
    RUNNER=qemu-aarch64 .github/package.sh "$target" "${standard_library[@]}"
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc

    # These start a program that is not there, and qemu-user's vfork cannot report that.
    skips=(--skip={amd,intel}_gpus_come_from --skip=an_nvidia_gpu_without_its_driver)
    # qemu-user refuses to map its 64 GiB file.
    skips+=(--skip=a_file_cut_short_while_it_is_read)

    # Tests start the program themselves, so the kernel must know the emulator. From Linux 6.7, a
    # namespace can tell it without changing the rest of the machine.
    rule=':aarch64:M:18:\xb7\x00::'$(command -v qemu-aarch64):
    # shellcheck disable=SC2016 # The inner shell expands these.
    unshare --map-root-user --mount sh -ec '
        mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
        printf %s "$0" >/proc/sys/fs/binfmt_misc/register
        exec "$@"' "$rule" "${tests[@]}" --lib --test it -- "${skips[@]}" "$@"
    ;;
x86_64-pc-windows-gnu)
    export WINEPREFIX=$PWD/target/wine WINEDEBUG=-all
    # Rust takes its random numbers from a library that Debian 12's Wine does not have.
    export WINEPATH=$WINEPREFIX/libraries
    mkdir -p "$WINEPATH"
    x86_64-w64-mingw32-gcc -shared -o "$WINEPATH/bcryptprimitives.dll" -xc - <<'END'
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL ProcessPrng(BYTE *data, SIZE_T size) { return RtlGenRandom(data, size); }
END
    RUNNER=wine .github/package.sh "$target" "${standard_library[@]}"
    ;;
*)
    echo "error: there is no emulator for $target" >&2
    exit 2
    ;;
esac
