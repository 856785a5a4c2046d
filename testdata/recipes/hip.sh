# shellcheck shell=bash
# AMD fixtures, from Clang 22; the older formats from Clang 15 and 19 and LLVM 18's bundler.
# shellcheck source-path=SCRIPTDIR
source recipes/common.sh
begin hip
need_debian clang-15 clang-tools-15 lld-15 clang-19 clang-tools-19 lld-19 zstd
need_conda llvm18 clang-offload-bundler clang-tools=18

# hip_with VERSION TARGETS ARGUMENT...
hip_with() {
    PATH=/usr/lib/llvm-$1/bin:$PATH clang -x hip -O2 -nogpuinc -nogpulib -include runtime.h \
        -ffile-compilation-dir=. "--offload-arch=$2" "${@:3}"
}
hip() { hip_with 22 "$@"; }
compile() { hip "$1" -c -fPIC "${@:2}"; }
link() { clang -shared "$@"; }
library() {
    compile "$1" "$3" "${@:4}" -o library.o
    link library.o -o "out/$2"
}
device_only=(-c --cuda-device-only)
bare=("${device_only[@]}" --no-gpu-bundle-output)
usual=gfx90a,gfx1100

# Target spellings.
compile gfx90a:xnack+,gfx90a:xnack-,gfx942,gfx11-generic fill.hip -o out/multi-target.o
link out/multi-target.o -o out/multi-target.so
library gfx90a:sramecc+:xnack+ xnack-on-only.so fill.hip
library gfx9-generic,gfx9-4-generic,gfx10-3-generic generic.so fill.hip
library gfx90a,amdgcnspirv amdgcnspirv.so fill.hip -use-spirv-backend
library gfx1100 wave32-gfx1100.so fill.hip
library gfx1100 wave64-gfx1100.so fill.hip -mwavefrontsize64

# Two bundles, which agree or not.
compile $usual fill.hip -o fill.o
compile $usual add.hip -o add.o
compile gfx90a add.hip -o add-gfx90a.o
link fill.o add.o -o out/healthy.so
link fill.o add-gfx90a.o -o out/odd-unit.so
llvm-ar rcs out/healthy.a fill.o add.o

# One bundle, with something missing.
library $usual kernel-hidden-from-gfx1100.so hidden.hip
library $usual kernel-without-image.so imageless.hip
library $usual hollow.so hollow.hip
for name in healthy kernel-hidden-from-gfx1100 kernel-without-image; do
    stripped_twin out/$name.so
done

# Bare bundles and code objects.
for name in fill add; do
    hip $usual "${device_only[@]}" $name.hip -o $name.hipfb
    for target in gfx90a gfx1100; do
        hip $target "${bare[@]}" $name.hip -o $name-$target.hsaco
    done
done
cp fill.hipfb out/bare.hipfb
hip gfx942:sramecc+:xnack- "${bare[@]}" fill.hip -o out/bare.hsaco
llvm-strip out/bare.hsaco -o out/bare-stripped.hsaco
for version in 2 3; do
    hip_with 15 gfx900 "${bare[@]}" -mcode-object-version=$version fill.hip \
        -o out/code-object-v$version.hsaco
done
for version in 4 5 6; do
    hip gfx900 "${bare[@]}" -mcode-object-version=$version fill.hip \
        -o out/code-object-v$version.hsaco
done
hip_with 15 gfx900,gfx906:xnack- -c -fPIC -mcode-object-version=3 fill.hip -o out/clang15-v3.o

# Compressed bundles. Only LLVM 18 writes version 1, and only through its bundler.
for name in fill add; do
    llvm18/bin/clang-offload-bundler --type=o --compress --bundle-align=4096 \
        --targets=host-x86_64-unknown-linux,hipv4-amdgcn-amd-amdhsa--gfx90a,hipv4-amdgcn-amd-amdhsa--gfx1100 \
        --input=/dev/null --input=$name-{gfx90a,gfx1100}.hsaco --output=$name-v1.hipfb
    compile $usual --cuda-host-only -Xclang -fcuda-include-gpubinary -Xclang $name-v1.hipfb \
        $name.hip -o $name-v1.o
    hip_with 19 $usual -c -fPIC --offload-compress $name.hip -o $name-v2.o
    compile $usual --offload-compress $name.hip -o $name-v3.o
done
cp fill-v1.hipfb out/ccob-v1.hipfb
hip_with 19 $usual "${device_only[@]}" --offload-compress fill.hip -o out/ccob-v2.hipfb
hip $usual "${device_only[@]}" --offload-compress fill.hip -o out/ccob-v3.hipfb
cp fill-v3.o out/ccob-v3.o
for version in 1 2 3; do
    link {fill,add}-v$version.o -o out/ccob-v$version.so
    made_from ccob-v$version.so {fill,add}-v$version.o # the bundler chokes on the padding
    python3 "$testdata/recipes/zlib_bundle.py" $version fill.hipfb out/ccob-v$version-zlib.hipfb
done

# Relocatable device code: bitcode in a section per target, until the link.
compile $usual -fgpu-rdc --no-offload-new-driver fill.hip -o out/rdc.o
compile $usual -fgpu-rdc --no-offload-new-driver add.hip -o add-rdc.o
llvm-ar rcs out/rdc.a out/rdc.o add-rdc.o
link --hip-link -fgpu-rdc --no-offload-new-driver -no-hip-rt --offload-arch=$usual \
    out/rdc.o add-rdc.o -o out/rdc-linked.so

# The bundler's other file types.
mkdir out/types
bundled=(--cuda-device-only --gpu-bundle-output add.hip)
hip $usual -E -P "${bundled[@]}" -o out/types/bundle.hipi
hip $usual -S "${bundled[@]}" -o out/types/bundle.s
hip $usual -S -emit-llvm "${bundled[@]}" -o out/types/bundle.ll
hip $usual -c -emit-llvm "${bundled[@]}" -o out/types/bundle.bc
hip gfx90a -E -P --cuda-device-only --no-gpu-bundle-output add.hip -o device.i
hip gfx90a -E -P --cuda-host-only add.hip -o host.i
bundle() {
    clang-offload-bundler "--type=$1" "--input=$2" "--input=$3" "--output=out/types/bundle.$1" \
        --targets=host-x86_64-unknown-linux-gnu,hip-amdgcn-amd-amdhsa--gfx90a
}
for type in i ii cui; do
    bundle $type host.i device.i
done
# The bundler does not look into these, and real precompiled headers are large and full of paths.
hip gfx90a -c -emit-llvm --cuda-host-only add.hip -o host.bc
hip gfx90a -emit-llvm "${bare[@]}" add.hip -o device.bc
for type in gch ast; do
    bundle $type host.bc device.bc
done

# Device code as plain data, at an odd address.
embed() {
    clang -std=c23 -shared -fPIC -s "-DPAYLOAD=\"$2\"" "-DSIZE=$(wc -c <"$2")" embed.c -o "out/$1"
    made_from "$@"
}
embed embedded-code-object.so fill-gfx90a.hsaco
embed embedded-bundle.so fill.hipfb

mkdir out/aarch64
compile $usual --target=aarch64-linux-gnu imageless.hip -o arm.o
ld.lld -shared arm.o -o out/aarch64/kernel-without-image.so

mkdir out/windows
windows=(-c --target=x86_64-pc-windows-msvc -mno-incremental-linker-compatible)
hip $usual "${windows[@]}" fill.hip -o out/windows/fill.obj
hip $usual "${windows[@]}" add.hip -o add.obj
import_library amdhip64_7.dll hipLaunchKernel __hip{Push,Pop}CallConfiguration \
    __hipRegister{FatBinary,Function} __hipUnregisterFatBinary atexit
lld-link /dll /noentry /brepro /implib:dll.lib /export:run_fill /export:run_add \
    out/windows/fill.obj add.obj imports.lib /out:out/windows/kernels.dll

# A library whose device code lives in kpack archives.
kpack() { python3 "$testdata/recipes/kpack.py" "$@"; }
kpack reference kpack-ref.bin
link -s fill.o add.o kpack-ref.s -o split.so
kpack split split.so
for scheme in zstd-per-kernel none; do
    folder=kpack/${scheme%%-*}
    mkdir -p "out/$folder"/{lib,.kpack} "inputs/$folder/lib/libkernels.so"
    cp split.so "out/$folder/lib/libkernels.so"
    for target in gfx90a gfx1100; do
        archive=$folder/.kpack/kernels_$target.kpack
        kpack archive $scheme $target "out/$archive" {fill,add}-$target.hsaco
        made_from "$archive" {fill,add}-$target.hsaco
    done
done

finish
