# shellcheck shell=bash
# NVIDIA fixtures, from nvcc 12.9 and 13.2, fatbinary 13.5 and Clang 22.
# shellcheck source-path=SCRIPTDIR
source recipes/common.sh
begin cuda
need_debian g++
need_cuda 12.9
need_cuda 13.2

# `fatbinary --concat` is newer than conda-forge's toolkits, so it comes from NVIDIA's wheels.
if [[ ! -x $FATSCOPE_TOOLS/cuda13.5/nvidia/cu13/bin/fatbinary ]]; then
    python3 -m pip install --no-deps --target "$FATSCOPE_TOOLS/cuda13.5" \
        'nvidia-cuda-nvcc==13.5.*' 'nvidia-cuda-cuobjdump==13.5.*'
fi
ln -s "$FATSCOPE_TOOLS/cuda13.5/nvidia/cu13" cuda13.5
export CUOBJDUMP=$PWD/cuda13.5/bin/cuobjdump

# for_targets sm_80,compute_90 COMMAND...: runs COMMAND with nvcc's options for those targets.
for_targets() {
    local target options=()
    for target in ${1//,/ }; do
        options+=(-gencode "arch=compute_${target#*_},code=$target")
    done
    "${@:2}" "${options[@]}"
}
nvcc12() { for_targets "$1" cuda12/bin/nvcc -O2 -Wno-deprecated-gpu-targets "${@:2}"; }
nvcc13() { for_targets "$1" cuda13/bin/nvcc -O2 "${@:2}"; }
compile() { nvcc13 "$1" -c -Xcompiler -fPIC "${@:2}"; }
link() { nvcc13 "$1" -shared -cudart shared "${@:2}"; }
usual=sm_80,sm_90,compute_90

# Objects, and each way to store an image.
compile sm_80,sm_90a,sm_100f,compute_90 fill.cu -o out/multi-target.o
compile $usual --compress-mode=none fill.cu -o out/uncompressed.o
compile $usual -Xfatbin -compress-all --compress-mode=speed fill.cu -o out/lz4.o
compile $usual -Xfatbin -compress-all --compress-mode=size fill.cu -o out/zstd.o
compile lto_80 -rdc=true fill.cu -o out/lto.o

# Bare images.
nvcc12 sm_80 -cubin fill.cu -o out/abi7-sm_80.cubin
nvcc12 sm_90a -cubin fill.cu -o out/abi7-sm_90a.cubin
for target in sm_100 sm_100a sm_100f; do
    nvcc12 $target -cubin fill.cu -o out/abi8-cuda12-$target.cubin
done
for target in sm_90 sm_90a sm_120f; do
    nvcc13 $target -cubin fill.cu -o out/abi8-cuda13-$target.cubin
done
nvcc13 sm_80 -cubin -rdc=true fill.cu -o out/relocatable-sm_80.cubin
nvcc13 compute_90 -ptx fill.cu -o out/compute_90.ptx
nvcc13 $usual -fatbin fill.cu -o out/bare.fatbin
nvcc13 sm_80 -cubin fill.cu -o sm_80.cubin
cuda13.5/bin/fatbinary -64 --concat --create=out/concat.fatbin \
    --image3=kind=elf,sm=80,file=sm_80.cubin \
    --image3=kind=elf,sm=90,file=out/abi8-cuda13-sm_90.cubin \
    --image3=kind=elf,sm=90a,file=out/abi8-cuda13-sm_90a.cubin \
    --image3=kind=ptx,sm=90,file=out/compute_90.ptx

# Units that lack only the oldest GPU, over three generations and over two.
for start in sm_90,sm_100,sm_120 sm_100,sm_120; do
    compile sm_80,$start --compress-mode=size fill.cu -o from-sm_80.o
    compile $start --compress-mode=size add.cu -o later.o
    ar rcD "out/one-unit-from-${start%%,*}.a" from-sm_80.o later.o
done

# Two units, which agree or not.
compile $usual fill.cu -o fill.o
compile $usual add.cu -o add.o
compile "" add.cu -o add-default.o
link $usual fill.o add.o -o out/healthy.so
link $usual fill.o add-default.o -o out/odd-unit.so
llvm-ar rcs out/healthy.a fill.o add.o
llvm-ar rcs out/odd-member.a fill.o add-default.o
nvcc12 $usual -shared -cudart shared -Xcompiler -fPIC fill.cu add.cu -o out/healthy-cuda12.so

# Relocatable device code. nvlink only warns when a unit lacks a target.
compile sm_80,sm_90 -rdc=true fill.cu -o out/rdc.o
compile sm_80,sm_90 -rdc=true add.cu -o add-rdc.o
compile sm_80 -rdc=true add.cu -o add-rdc-sm_80.o
link sm_80,sm_90 out/rdc.o add-rdc.o -o out/rdc-healthy.so
link sm_80,sm_90 out/rdc.o add-rdc-sm_80.o -o out/dropped.so
link sm_90 out/rdc.o add-rdc-sm_80.o -o out/no-device-code.so
link sm_120 out/rdc.o add-rdc.o -o out/nothing-linked.so
compile sm_80,sm_90 -rdc=true unlaunched.cu -o unlaunched.o
nvcc13 sm_80,sm_90 -cudart shared unlaunched.o -o out/rdc-unlaunched-kernel
compile sm_80,compute_80 -rdc=true add.cu -o add-rdc-ptx.o
nvcc13 sm_80 -dlink add-rdc-ptx.o -o device-link.o
ar rcD out/device-linked.a add-rdc-ptx.o device-link.o
link sm_80 -dlto out/lto.o -o out/lto-linked.so
for name in twice doubled; do
    compile sm_80,sm_90 -rdc=true -DNAME=$name functions.cu -o $name.o
done
llvm-ar rcs out/device-library.a twice.o doubled.o

# One unit, with something missing.
library() { link "$1" -Xcompiler -fPIC "${@:2}"; }
# nvcc registers the kernels of its newest target, so that one has them all.
library sm_80,sm_90,sm_100 -DHIDDEN_FROM=900 hidden.cu -o out/kernel-hidden-from-sm_90.so
compile sm_80,sm_90 -DHIDDEN_FROM=800 hidden.cu -o hidden.o
link sm_80,sm_90 hidden.o -o out/kernel-hidden-from-sm_80.so
for target in sm_80 sm_120; do
    cuda13/bin/nvprune -arch $target hidden.o -o pruned-$target.o
done
link sm_80 pruned-sm_80.o -o out/kernel-without-image.so
link sm_120 pruned-sm_120.o -o out/every-image-pruned.so
library sm_80,sm_90,compute_80 hollow.cu -o out/hollow.so
library compute_90 fill.cu -o out/ptx-compute_90.so
library compute_90a fill.cu -o out/ptx-compute_90a.so
for name in healthy kernel-hidden-from-sm_90 kernel-without-image; do
    stripped_twin out/$name.so
done
gcc -O2 -shared -fPIC -s host.c -o out/host-only.so

nvcc13 sm_80,sm_90 -fatbin fill.cu -o constant.fatbin
nvcc13 sm_100f -fatbin add.cu -o writable.fatbin
clang -std=c23 -shared -fPIC -s embed.c -o out/embedded.so
made_from embedded.so constant.fatbin writable.fatbin

mkdir -p out/runpath/lib
link $usual fill.o add.o -Xlinker -soname=libkernels.so -o out/runpath/lib/libkernels.so
# shellcheck disable=SC2016 # $ORIGIN is for the dynamic loader.
gcc -O2 -s app.c -Lout/runpath/lib -lkernels -o out/runpath/app \
    -Wl,--enable-new-dtags,-rpath,'$ORIGIN/lib',-rpath-link,cuda13/lib

# Clang, which also serves for the hosts that this nvcc cannot target.
clang_cuda() {
    PATH=cuda12/bin:$PATH clang -x cuda -c -O2 -nogpuinc -nogpulib -include runtime.h \
        -Qunused-arguments --cuda-feature=+ptx80 -Xclang -target-sdk-version=12.0 \
        --offload-arch=sm_80,sm_90 "$@"
}
clang_cuda -fPIC --cuda-include-ptx=sm_90 fill.cu -o out/clang.o
clang_cuda -fPIC -fgpu-rdc fill.cu -o out/clang-rdc.o
clang_cuda -fPIC -fgpu-rdc -foffload-lto fill.cu -o out/clang-lto.o
clang_cuda -fPIC fill.cu -o clang-fill.o
clang_cuda -fPIC add.cu -o clang-add.o
clang -shared clang-fill.o clang-add.o -o out/clang.so
clang_cuda -fPIC imageless.cu -o clang-imageless.o
clang -shared clang-imageless.o -o out/clang-kernel-without-image.so

mkdir out/aarch64
arm=--target=aarch64-linux-gnu
clang_cuda $arm -fPIC fill.cu -o out/aarch64/fill.o
clang_cuda $arm -fPIC add.cu -o arm-add.o
clang_cuda $arm -fPIC imageless.cu -o arm-imageless.o
ld.lld -shared out/aarch64/fill.o arm-add.o -o out/aarch64/healthy.so
ld.lld -shared arm-imageless.o -o out/aarch64/kernel-without-image.so

mkdir out/windows
windows=(--target=x86_64-pc-windows-msvc -mno-incremental-linker-compatible)
import_library cudart64_12.dll cudaLaunchKernel __cuda{Push,Pop}CallConfiguration \
    __cudaRegister{FatBinary,FatBinaryEnd,Function} __cudaUnregisterFatBinary atexit
link_dll() { lld-link /dll /noentry /brepro /implib:dll.lib "/out:$1" "${@:2}" imports.lib; }
for name in fill add imageless; do
    clang_cuda "${windows[@]}" $name.cu -o $name.obj
    clang_cuda "${windows[@]}" --cuda-device-only $name.cu --no-offload-arch=sm_90 -o $name-sm_80.cubin
    clang_cuda "${windows[@]}" --cuda-device-only $name.cu --no-offload-arch=sm_80 -o $name-sm_90.cubin
done
cp fill.obj out/windows/
llvm-lib fill.obj add.obj /out:out/windows/static.lib
link_dll out/windows/kernel-without-image.dll imageless.obj /export:run
link_dll out/windows/kernels.dll fill.obj add.obj /export:run_fill /export:run_add
clang "${windows[@]}" -O2 -c app.c -o app.obj
lld-link /brepro /entry:main /subsystem:console app.obj dll.lib /out:out/windows/app.exe
made_from windows/fill.obj fill-sm_*.cubin
made_from windows/static.lib {fill,add}-sm_*.cubin
made_from windows/kernels.dll {fill,add}-sm_*.cubin
made_from windows/kernel-without-image.dll imageless-sm_*.cubin

finish
