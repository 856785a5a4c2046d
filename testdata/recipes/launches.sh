# shellcheck shell=bash
# Builds that hold their device code and may still not launch it, from nvcc 12.9 to 13.2 and Clang 22.
# shellcheck source-path=SCRIPTDIR
source recipes/common.sh
begin launches
need_debian g++ binutils
need_cuda 12.9
need_cuda 13.2
need_conda cuda130 nvcc cuda-version=13.0 cuda-nvcc-impl cuda-cudart-dev

# nvcc TARGET,TARGET OPTION...
nvcc() {
    local target options=()
    for target in ${1//,/ }; do
        options+=(-gencode "arch=compute_${target#*_},code=$target")
    done
    "$cuda/bin/nvcc" "${options[@]}" "${@:2}"
}
# piece OBJECT NAME ENTRY TARGETS OPTION...: a copy of the source gives it a module ID of its own.
piece() {
    cp pieces.cu "$1.cu"
    nvcc "$4" -c "$1.cu" -o "$1.o" "-D$2" "-DENTRY=$3" -Xcompiler -fPIC "${@:5}"
}
rdc() { piece "$@" -rdc=true; }
# nvlink is offered libcudadevrt, but the host link is not, so none of it can reach a fixture.
device_link() { nvcc "$2" -dlink -Xcompiler -fPIC -o "$1.o" "${@:3}"; }
host_link() { g++ -s -Wl,-z,noseparate-code "$@" "-L$cuda/lib" -lcudart; }
program() { host_link -o "out/programs/$1" main.o "${@:2}"; }
# linked NAME TARGETS OPTION...: a program with one device link.
linked() {
    local argument objects=()
    for argument in "${@:3}"; do
        [[ $argument != *.o ]] || objects+=("$argument")
    done
    device_link link "${@:2}"
    program "$1" "${objects[@]}" link.o
}

mkdir out/programs out/files
g++ -O2 -fPIC -c main.cpp "-Icuda12/targets/x86_64-linux/include"

# Objects that nvlink leaves out. That of CUDA 12 refuses some of them instead.
cuda=cuda13
rdc first_rdc FIRST one sm_90
rdc first_lto FIRST one lto_90
for target in compute_90a sm_90a; do
    rdc second SECOND two $target
    linked "dropped-$target" sm_90 first_rdc.o second.o
done
linked exact-link sm_90a first_rdc.o second.o
rdc second SECOND two lto_90a
linked dropped-lto_90a sm_90 -dlto first_lto.o second.o
rdc second SECOND two lto_100
linked dropped-lto_100 sm_90,sm_100 -dlto first_lto.o second.o
rdc second SECOND two lto_80 -O2
linked lto-link sm_90 -dlto first_lto.o second.o
rdc constant COPIED_CONSTANT two sm_80
linked dropped-constant sm_90 first_rdc.o constant.o

# A plain link takes an `a` cubin in CUDA 13.0, and leaves it out in 13.2.
for outcome in cuda130:kept cuda13:dropped; do
    cuda=${outcome%:*}
    rdc first_rdc FIRST one sm_90
    rdc constant COPIED_CONSTANT two sm_90a
    device_link link sm_90 first_rdc.o constant.o
    host_link -shared first_rdc.o constant.o link.o -o "out/files/${outcome#*:}-exact-constant.so"
done

# A template whose host function two units share, as was the default until CUDA 13.
for cuda in cuda13 cuda12; do
    shared=(-static-global-template-stub=false)
    piece template_80 TEMPLATE two sm_80 "${shared[@]}"
    piece template_90 TEMPLATE one sm_90 "${shared[@]}"
    program "shared-template-fitting-first-$cuda" template_90.o template_80.o
    program "shared-template-fitting-last-$cuda" template_80.o template_90.o
done

# The rest is from CUDA 12, whose PTX more drivers take. First, links that the driver makes again.
cuda=cuda12
piece first FIRST one sm_90
rdc first_rdc FIRST one sm_90
rdc first_ptx FIRST one compute_80
rdc calls CALLS two sm_80,compute_80
rdc reads READS two sm_80,compute_80
rdc idle IDLE_CALLER two sm_80,compute_80
rdc helper HELPER two sm_80
rdc helper_ptx HELPER two compute_80
rdc helper_lto HELPER two lto_80
linked relink-complete sm_80 calls.o helper_ptx.o
linked relink-lacks-function sm_80 first_ptx.o calls.o helper.o
linked relink-lacks-variable sm_80 reads.o helper.o
linked relink-lacks-lto-function sm_80 -dlto calls.o helper_lto.o
rdc indirect CALLS_INDIRECTLY two sm_80,compute_80
linked relink-lacks-indirect-function sm_80 indirect.o idle.o helper.o
rdc indirect CALLS_INDIRECTLY two sm_80,sm_90
rdc idle_cubin IDLE_CALLER two sm_80,sm_90
linked relink-of-cubins-lacks-function sm_80 indirect.o idle_cubin.o helper.o
rdc first_cubin FIRST one sm_90
linked relink-of-cubins-lacks-function-of-idle-object sm_80 first_cubin.o idle_cubin.o helper.o
linked relink-lacks-idle-object sm_80 first_ptx.o helper.o
rdc first_exact FIRST one compute_90
linked empty-link sm_80 first_exact.o
linked relink-lacks-function-of-idle-object sm_80 first_ptx.o idle.o helper.o

# A template in a device link, and in a unit that has no code for the GPU.
cuda=cuda13
piece template_80 TEMPLATE two sm_80
rdc template_rdc TEMPLATE one sm_90
device_link link sm_80 template_rdc.o
program template-beside-link template_80.o template_rdc.o link.o
cuda=cuda12

# Two device links in one file, whose copies a shared kernel cannot tell apart.
rdc template_one TEMPLATE one sm_90
rdc template_two TEMPLATE three sm_80
rdc second SECOND two sm_80 -O2
device_link link_one sm_90 template_one.o
device_link link_two sm_80 -O2 template_two.o second.o
program two-links template_two.o template_one.o second.o link_two.o link_one.o

# A program and its library, which both took one object into their device link.
rdc helper HELPER two sm_90
rdc calls CALLS two sm_90
device_link link sm_90 calls.o helper.o
host_link -shared calls.o helper.o link.o -o out/programs/libreplaceable.so
host_link -shared calls.o helper.o link.o -Wl,-Bsymbolic-functions -o out/programs/libsymbolic.so
device_link link sm_90 first_rdc.o helper.o
for library in replaceable symbolic; do
    # shellcheck disable=SC2016
    program "beside-$library-link" first_rdc.o helper.o link.o -Wl,--no-as-needed \
        -Lout/programs "-l$library" -Wl,-rpath,'$ORIGIN'
done

# CUB beside an object for a lower virtual architecture.
rdc cub LIKE_CUB one sm_90
rdc second SECOND two compute_80
rdc second_90 SECOND two sm_90
linked cub-lowered sm_90 cub.o second.o
linked cub-lowered-by-relink sm_80 cub.o second.o
linked cub-alike sm_90 cub.o second_90.o

# Device variables in a unit without kernels.
piece constant COPIED_CONSTANT two sm_80 -O2
program constant-copied first.o constant.o
piece constant IDLE_CONSTANT two sm_80 -O2
program constant-idle first.o constant.o

# A template that only the host pass instantiates, as each optimisation level leaves it.
for level in O0 O2; do
    piece "host_only_$level" HOST_ONLY_TEMPLATE two sm_90 -Xcompiler "-$level"
    program "host-only-template-$level" first.o "host_only_$level.o"
done
program host-only-template-replaced template_90.o host_only_O0.o
piece host_only HOST_ONLY_TEMPLATE two sm_90 -Xcompiler -Os,-fno-pic,-fno-plt
program host-only-template-fixed first.o host_only.o -no-pie

# Constructors in .ctors, as old toolchains wrote them.
piece second SECOND two sm_90
objcopy --rename-section .init_array=.ctors second.o
for linker in bfd lld; do
    program "ctors-$linker" first.o second.o "-fuse-ld=$linker"
done

# The files below are never run. First, device links that are missing or out of date.
library() { host_link -shared -o "out/files/$1" "${@:2}"; }
device_link link sm_90 first_rdc.o
library link-skipped.so first_rdc.o
library link-alone.so link.o
library link-stale.so first_rdc.o second_90.o link.o

# A faulty link whose compressed image is large enough to be decoded while a wheel is inflated.
rdc second SECOND two compute_80
rdc noise NOISE three sm_90
device_link large_link sm_90 -Xfatbin -compress-all cub.o second.o noise.o
library cub-lowered-large.so cub.o second.o noise.o large_link.o

# A static runtime, which defines every function whether or not anything calls it.
gcc -O2 -fPIC -c runtime.c
piece asks ASKS two sm_90
static() { g++ -s -Wl,-z,noseparate-code -o "out/files/$1" main.o first.o "${@:2}" runtime.o; }
piece second SECOND three sm_100a
static static-asks second.o asks.o
static static-never-asks second.o
static static-host-only-template host_only_O2.o

# CUDA 13 gives each unit a host function of its own for a template. Its symbols are kept.
cuda=cuda13
piece first FIRST one sm_90
piece host_only HOST_ONLY_TEMPLATE two sm_90
g++ -Wl,-z,noseparate-code -shared first.o host_only.o -o out/files/host-only-template.so

hip() { clang -x hip -O2 -fPIC -nogpuinc -nogpulib --offload-arch=gfx90a -c stubs.hip "$@"; }
hip -o launcher.o
hip -DDEFINES=float -o float.o
hip -DDEFINES=double -o double.o
clang -fuse-ld=lld -shared -s launcher.o float.o -o out/files/hip-undefined-stub.so
clang -fuse-ld=lld -shared -s double.o -o out/files/hip-other-stub.so

arm() {
    PATH=cuda12/bin:$PATH clang -x cuda -c -O2 -fPIC -nogpuinc -nogpulib -Qunused-arguments \
        --cuda-feature=+ptx80 -Xclang -target-sdk-version=12.0 --offload-arch=sm_90 \
        --target=aarch64-linux-gnu arm.cu -o arm.o "${@:2}"
    ld.lld -shared -s --eh-frame-hdr arm.o -o "out/files/$1"
}
arm aarch64-healthy.so
arm aarch64-host-only-template.so -DHOST_ONLY_TEMPLATE

find out -type f -exec chmod 644 {} +
rm -rf "$testdata"/launches/{programs,files}
cp -r out/. "$testdata/launches/"
