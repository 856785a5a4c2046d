# shellcheck shell=bash
# Code that programs load from their data, stubs, Tile IR and names of source files.
# From nvcc 12.9, 13.2 and 13.3, and Clang 15 and 22.
# shellcheck source-path=SCRIPTDIR
source recipes/common.sh
begin loaded
need_debian g++ clang-15
need_cuda 12.9
need_cuda 13.2

# Tile C++ is newer than conda-forge's toolkits, so it comes from NVIDIA's wheels.
if [[ ! -x $FATSCOPE_TOOLS/cuda13.3/nvidia/cu13/bin/tileiras ]]; then
    python3 -m pip install --target "$FATSCOPE_TOOLS/cuda13.3" \
        nvidia-{nvvm,cuda-{nvcc,tileiras,crt,runtime}}'==13.3.*'
fi
ln -s "$FATSCOPE_TOOLS/cuda13.3/nvidia/cu13" cuda13.3

# Debugging information names the folder that it was built in, so that has a fixed name.
mv -T "$scratch" /tmp/fatscope-fixtures
scratch=/tmp/fatscope-fixtures
cd "$scratch" || exit

# nvcc_for FOLDER sm_80,compute_90 ARGUMENT...
nvcc_for() {
    local target options=()
    for target in ${2//,/ }; do
        options+=(-gencode "arch=compute_${target#*_},code=$target")
    done
    "$1/bin/nvcc" -Wno-deprecated-gpu-targets "${options[@]}" "${@:3}"
}
nvcc12() { nvcc_for cuda12 "$@"; }
nvcc13() { nvcc_for cuda13 "$@"; }
link() { gcc -shared -s -Wl,-z,noexecstack,-z,noseparate-code -o "out/$1" "${@:2}"; }

# Stubs, in both encodings of machine code and in PTX.
stubs=(-fatbin --compress-mode=size -Xfatbin -compress-all stubs.cu)
nvcc12 sm_52,sm_70,sm_80,compute_80,sm_90,sm_120 "${stubs[@]}" -o out/stubs.fatbin
nvcc12 sm_52,sm_80,compute_80,sm_90,sm_120 -G "${stubs[@]}" -o out/stubs-debug.fatbin
nvcc12 sm_80 "${stubs[@]}" -o out/stubs-one-target.fatbin
clang -x hip -O2 -nogpuinc -nogpulib -c --offload-device-only --offload-compress stubs.hip \
    --offload-arch=gfx{803,90a,942,1030,1100,1201,1250} -o out/stubs.hipfb

# data NAME TARGETS [FORM]: device code with one kernel, in a file named after both.
data() { nvcc12 "$2" "-${3:-fatbin}" "-DNAME=$1" kernel.cu -o "$1-$2"; }
# library NAME FILE...: the files end to end in .rodata, with no NUL, beside registered code.
library() {
    { echo '.section .rodata'; printf '.ascii "text"\n.incbin "%s"\n' "${@:2}"; } >data.s
    link "$1" data.s registered.o
}
nvcc12 sm_75,sm_80,sm_90 -c -Xcompiler -fPIC -DNAME=registered kernel.cu -o registered.o
data first compute_75 ptx
data second compute_80 ptx
library ptx-strings.so first-compute_75 second-compute_80
data first sm_80,sm_90
data second sm_75,sm_80
library stale-fatbin.so first-sm_80,sm_90 second-sm_75,sm_80
data first sm_80
data first sm_90
data second sm_90
library copy-per-gpu.so first-sm_80 first-sm_90 second-sm_90
library kernel-per-gpu.so first-sm_80 second-sm_90
gzip -9nk first-compute_75
gzip -k second-compute_80 kernel.cu
library gzip-ptx.so first-compute_75.gz kernel.cu.gz second-compute_80.gz
nvcc13 compute_86 -optix-ir -DNAME=__raygen__clear kernel.cu -o out/rays.optixir
library optix-ir.so out/rays.optixir

# LTO-IR for a program to link as it runs: bare, and in a fat binary.
nvcc13 lto_80 -ltoir -DNAME=first kernel.cu -o out/bare-80.ltoir
nvcc13 lto_90a -ltoir -DNAME=first kernel.cu -o out/bare-90a.ltoir
nvcc13 lto_80 -rdc=true -fatbin -DNAME=first kernel.cu -o out/only-lto.fatbin

# PTX that calls what nothing defines, and a version 2 code object whose kernel is a local symbol.
nvcc13 compute_80 -ptx undefined.cu -o out/undefined.ptx
nvcc13 compute_80 -c -Xcompiler -fPIC undefined.cu -o undefined.o
link undefined.so undefined.o
clang-15 -target amdgcn-amd-amdhsa -mcpu=gfx803 -mcode-object-version=2 -nogpulib -O1 -c mark.cl
echo '{ local: *; };' >hide
ld.lld -shared --version-script=hide mark.o -o out/local-kernel.hsaco

tile=(-enable-tile -std=c++20 -c -Xcompiler -fPIC --compress-mode=size -Xfatbin -compress-all tile.cu)
nvcc_for cuda13.3 sm_90,compute_90 "${tile[@]}" -o tile.o
link tile.so tile.o
nvcc_for cuda13.3 sm_75,sm_90,compute_90 -DWITHOUT_TILE_KERNEL "${tile[@]}" -o no-tile-kernel.o
link no-tile-kernel.so no-tile-kernel.o

nvcc13 sm_80 -c -Xcompiler -fPIC my-sum.v2.cu -o out/module-id.o
link module-id.so out/module-id.o
nvcc13 sm_80 -fatbin -lineinfo -DNAME=first kernel.cu -o out/lineinfo.fatbin

find out -type f -exec chmod 644 {} +
rm -rf "$testdata/loaded"
cp -r out "$testdata/loaded"
