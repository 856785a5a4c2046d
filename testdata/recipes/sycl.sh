#!/bin/bash
# Rebuilds sycl/ with Intel's DPC++. Run from testdata/.
# Needs micromamba and Debian's intel-opencl-icd (for ocloc), spirv-tools and llvm-22.
set -euo pipefail
export LC_ALL=C

tools=${FATSCOPE_TOOLS:-$HOME/.cache/fatscope-tools}
dpcpp=$tools/dpcpp gpu=$tools/dpcpp-gpu cuda=$tools/dpcpp-cuda
src=$PWD/src/sycl out=$PWD/sycl

all_vendors=-fsycl-targets=spir64,nvidia_gpu_sm_80,amd_gpu_gfx90a
# The mistake: the second flag silently replaces the first.
given_twice=('-fsycl-targets=spir64,nvidia_gpu_sm_80' -fsycl-targets=amd_gpu_gfx90a)

install_compilers() {
    [[ -x $dpcpp/bin/icpx ]] ||
        micromamba create -y -p "$dpcpp" -c conda-forge dpcpp_linux-64=2025.3.2
    [[ -x $gpu/bin/ptxas ]] ||
        micromamba create -y -p "$gpu" -c conda-forge cuda-nvcc-tools=12.6 cuda-nvvm-tools=12.6 \
            cuda-nvvm-impl=12.6 cuda-cudart-dev_linux-64=12.6 cuda-cuobjdump=12.6 rocm-device-libs=6.4.3
    # Clang wants the directory layout of NVIDIA's own installer.
    mkdir -p "$cuda"
    ln -sfn -t "$cuda" ../dpcpp-gpu/{bin,nvvm,targets/x86_64-linux/include}
    ln -sfn ../dpcpp-gpu/targets/x86_64-linux/lib "$cuda/lib64"
}

# -no-intel-lib keeps Intel's static host runtime out of the fixtures.
icpx() {
    nice "$dpcpp/bin/icpx" -fsycl -O2 -DNDEBUG -no-intel-lib -Wno-unused-command-line-argument \
        --cuda-path="$cuda" --rocm-device-lib-path="$gpu/lib/amdgcn/bitcode" "$@"
}

# link_app TWIN FLAGS...: links the program against the library already in that directory.
link_app() {
    local dir=$out/$1
    shift
    # shellcheck disable=SC2016
    icpx -fPIC -pie "$@" -L"$dir" -lbackend -Wl,-rpath,'$ORIGIN' -o "$dir/app"
}

link_backend() {
    local dir=$out/$1
    shift
    icpx -fPIC -shared "$@" -Wl,-soname,libbackend.so -o "$dir/libbackend.so"
}

build_twins() {
    local name
    for name in app blas pivots; do
        icpx -fPIC -c "$all_vendors" $name.cpp -o $name.o
        icpx -fPIC -c "${given_twice[@]}" $name.cpp -o $name-twice.o
    done
    mkdir -p "$out"/{healthy,twice-in-build,twice-in-library,twice-in-object,objects}

    link_backend healthy "$all_vendors" blas.o pivots.o
    link_backend twice-in-build "${given_twice[@]}" blas-twice.o pivots-twice.o
    link_backend twice-in-object "$all_vendors" blas.o pivots-twice.o
    link_app healthy "$all_vendors" app.o
    link_app twice-in-build "${given_twice[@]}" app-twice.o
    cp "$out/healthy/app" "$out/twice-in-build/libbackend.so" "$out/twice-in-library/"
    cp "$out/healthy/app" "$out/twice-in-object/"

    cp blas.o "$out/objects/"
    ar rcsD "$out/objects/libhealthy.a" blas.o pivots.o
    mkdir -p twice
    cp pivots-twice.o twice/pivots.o
    ar rcsD "$out/objects/libtwice-in-object.a" blas.o twice/pivots.o
}

install_compilers
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Compiling by bare file name keeps directories out of the fixtures.
cp "$src"/* "$work"
cd "$work"
rm -rf "${out:?}"/*/
build_twins
