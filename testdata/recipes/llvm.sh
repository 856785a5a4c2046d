# shellcheck shell=bash
# LLVM's own containers, bitcode and OpenMP offloading, from Clang 22 and 19; GCC 12's offloading.
# shellcheck source-path=SCRIPTDIR
source recipes/common.sh
begin llvm
need_debian clang-19 clang-tools-19 lld-19 gcc-12-offload-amdgcn gcc-12-offload-nvptx
need_cuda 12.9
export CUOBJDUMP=$PWD/cuda12/bin/cuobjdump

# llvm VERSION ARGUMENT...
llvm() {
    PATH=/usr/lib/llvm-$1/bin:$PWD/cuda12/bin:$PATH clang -O2 -nogpuinc -nogpulib \
        -Qunused-arguments -ffile-compilation-dir=. "${@:2}"
}
amdgcn=(22 --target=amdgcn-amd-amdhsa)
nvptx=(22 --target=nvptx64-nvidia-cuda --cuda-feature=+ptx80)
offload_ptx=(-Xopenmp-target=nvptx64-nvidia-cuda --cuda-feature=+ptx80)

# OffloadBinary, as HIP's new driver writes it.
hip=(-x hip -fPIC -include runtime.h -fgpu-rdc --offload-new-driver --offload-arch={gfx90a:xnack+,gfx1100})
for version in 19 22; do
    llvm $version "${hip[@]}" -c fill.hip -o out/hip-new-driver-llvm$version.o
    llvm-objcopy --dump-section .llvm.offloading=out/bare-llvm$version.offload \
        out/hip-new-driver-llvm$version.o copy.o
done
llvm 22 "${hip[@]}" -c add.hip -o add.o
llvm 22 -shared --offload-link out/hip-new-driver-llvm22.o add.o -o out/hip-new-driver-linked.so
# Linked without the device link. The host linker drops the bitcode, unless its section loses the
# flag that says so.
clang -shared out/hip-new-driver-llvm22.o add.o -o out/device-link-skipped.so
ld.lld -r out/hip-new-driver-llvm22.o add.o -o merged.o
llvm-objcopy --set-section-flags .llvm.offloading=alloc,readonly merged.o
clang -shared merged.o -o out/unlinked-bitcode.so

# OpenMP. The host runtimes of different LLVM versions cannot be installed together, so
# programs link against empty libraries of the same names.
mkdir runtime
for name in omp omptarget; do
    clang -shared -x c /dev/null -o runtime/lib$name.so
done
clang -c -x c /dev/null -o empty.o
llvm-ar rcs runtime/libomptarget.devicertl.a empty.o
openmp() { llvm "$1" -fopenmp "--offload-arch=$2" "${offload_ptx[@]}" "${@:3}"; }
program() {
    openmp "$1" "$2" target.c llvm-runtime.c -Lruntime -Wl,--unresolved-symbols=ignore-all \
        "${@:4}" -o "out/$3"
}
openmp 22 gfx90a,sm_80 -c target.c -o out/openmp.o
openmp 19 gfx90a -c target.c -o out/openmp-llvm19.o
program 22 gfx90a openmp-amdgcn
program 22 sm_80 openmp-nvptx
program 22 gfx90a,sm_80 openmp-jit -fopenmp-target-jit \
    -Wl,--device-compiler=nvptx64-nvidia-cuda=--cuda-feature=+ptx80
program 19 gfx90a openmp-amdgcn-llvm19
llvm-strip out/openmp-amdgcn -o out/openmp-amdgcn-stripped

# Bare bitcode and SPIR-V.
bitcode() { llvm "${@:2}" -emit-llvm -c -o "out/$1.bc"; }
bitcode amdgcn "${amdgcn[@]}" kernels.c
bitcode gfx90a "${amdgcn[@]}" -mcpu=gfx90a kernels.c
bitcode gfx90a-xnack-on "${amdgcn[@]}" -mcpu=gfx90a:xnack+ kernels.c
bitcode nvptx64 "${nvptx[@]}" -march= kernels.c
bitcode sm_80 "${nvptx[@]}" -march=sm_80 kernels.c
bitcode spir64 22 --target=spir64 kernels.cl
bitcode spirv64 22 --target=spirv64 kernels.cl
bitcode host-x86_64 22 -DNAME=twice function.c
llc -filetype=obj out/spirv64.bc -o out/spirv64.spv
# In LLVM 19's NVPTX bitcode, only metadata says which functions are kernels.
bitcode sm_80-llvm19 19 --cuda-device-only --offload-arch=sm_80 --cuda-feature=+ptx80 kernel.cu

llvm "${amdgcn[@]}" -mcpu=gfx90a -emit-llvm -c init-fini.c -o init-amdgcn.bc
llvm "${nvptx[@]}" -march=sm_80 -emit-llvm -c init-fini.c -o init-nvptx.bc
opt -mcpu=gfx90a -passes=amdgpu-lower-ctor-dtor <init-amdgcn.bc -o out/init-fini-gfx90a.bc
opt -passes=nvptx-lower-ctor-dtor <init-nvptx.bc -o out/init-fini-sm_80.bc
llvm "${amdgcn[@]}" -mcpu=gfx90a -nostdlib init-fini.c -o out/init-fini-gfx90a.hsaco

# Device libraries, in each form that LLVM's GPU libc has shipped in.
# library NAME COMMAND...
library() {
    local name
    for name in twice doubled; do
        "${@:2}" -DNAME=$name -c function.c -o $name.o
    done
    llvm-ar rcs "out/libc-$1.a" twice.o doubled.o
}
library bitcode-amdgcn llvm "${amdgcn[@]}" -flto
library bitcode-nvptx64 llvm "${nvptx[@]}" -march= -flto
library bitcode-gfx90a llvm "${amdgcn[@]}" -mcpu=gfx90a -flto
library machine-gfx90a llvm "${amdgcn[@]}" -mcpu=gfx90a
library machine-sm_80 llvm "${nvptx[@]}" -march=sm_80
library fat-objects openmp 22 gfx90a,sm_80 -foffload-lto

# GCC. Its images are plain data in the program, so their truth comes from the files it embeds.
# ptxas must stay off PATH here: GCC would test its sm_30 PTX with it.
gcc_offload() { gcc-12 -O2 -fopenmp -frandom-seed=0 "-foffload=$1" target.c "${@:2}"; }
gcc_offload amdgcn-amdhsa,nvptx-none -c -o out/gcc.o
gcc_offload amdgcn-amdhsa gcc-runtime.c -no-pie -save-temps -o gcc-amdgcn \
    -foffload-options="-march=gfx908 -Wl,--strip-debug"
gcc_offload nvptx-none gcc-runtime.c -no-pie -save-temps -o gcc-nvptx
cp gcc-amdgcn gcc-nvptx out/
made_from gcc-amdgcn gcc-amdgcn.*.hsaco
made_from gcc-nvptx gcc-nvptx.*.mkoffload

finish
