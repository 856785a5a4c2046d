# shellcheck shell=bash
# The faults of oneMath, alpaka, AdaptiveCpp, LLVM's GPU libc and ONNX Runtime, each reduced.
# shellcheck source-path=SCRIPTDIR
source recipes/common.sh
begin projects
need_debian cmake make
need_cuda 13.2
need_conda dpcpp icpx dpcpp_linux-64=2025.3.2
need_conda dpcpp-gpu ptxas cuda-{nvcc-tools,nvvm-tools,nvvm-impl,cudart-dev_linux-64,cuobjdump}=12.6 \
    rocm-device-libs=6.4.3
mkdir out/{onemath,alpaka,adaptivecpp,onnxruntime} cuda
# Clang wants the directory layout of NVIDIA's own installer.
ln -s ../dpcpp-gpu/{bin,nvvm,targets/x86_64-linux/include} cuda/
ln -s ../dpcpp-gpu/targets/x86_64-linux/lib cuda/lib64

icpx() {
    PATH=$PATH:$PWD/cuda/bin dpcpp/bin/icpx -fsycl -O2 -w -DNDEBUG -no-intel-lib -fPIC -shared -s \
        --cuda-path=cuda --rocm-device-lib-path=dpcpp-gpu/lib/amdgcn/bitcode "$@"
}

clang -shared -nostdlib -x c /dev/null -Wl,-soname,libcuda.so.1 -o libcuda.so
icpx -fsycl-targets=nvptx64-nvidia-cuda widen.cpp -Wl,--no-as-needed libcuda.so -o out/onemath/nvidia.so
icpx -fsycl-targets=amd_gpu_gfx90a widen.cpp -Wl,--no-as-needed libcuda.so -o out/onemath/amd-for-cuda.so

icpx -fsycl-targets=amd_gpu_gfx90a,amd_gpu_gfx1030 sum.cpp -DBROKEN -o out/alpaka/broken.so
icpx -fsycl-targets=amd_gpu_gfx90a,amd_gpu_gfx1030 sum.cpp -o out/alpaka/fixed.so

# container NAME HCF_ARGUMENTS...: writes NAME.o, which holds NAME.c as generic IR.
container() {
    clang -O2 -c -emit-llvm "$1.c" -o "$1.bc"
    python3 "$testdata/recipes/hcf.py" acpp generic "$1.bc" "${@:2}" >"$1.hcf"
    clang -c -fPIC -DCONTAINER="\"$1.hcf\"" -x c - -o "$1.o" <"$testdata/src/adaptivecpp/holder.c"
}
container caller scale imported=helper
container helper exported=helper
library=(clang -O2 -fPIC -shared -nostdlib -s -fuse-ld=lld)
"${library[@]}" caller.o helper.c -o out/adaptivecpp/helper-for-cpu.so
"${library[@]}" caller.o dynamic.c -o out/adaptivecpp/dynamic-function.so
"${library[@]}" caller.o helper.o helper.c -o out/adaptivecpp/whole.so
"${library[@]}" helper.o helper.c -Wl,-soname,libhelper.so -o out/adaptivecpp/libhelper.so
# shellcheck disable=SC2016
"${library[@]}" caller.o out/adaptivecpp/libhelper.so -Wl,-rpath,'$ORIGIN' -o out/adaptivecpp/caller.so

for triple in amdgcn-amd-amdhsa nvptx64-nvidia-cuda; do
    mkdir -p out/libc/$triple
    clang --target=$triple -O2 -nogpulib -flto -c start.c -o out/libc/$triple/crt1.o
    clang --target=$triple -O2 -nogpulib -flto -c length.c
    llvm-ar rcs out/libc/$triple/libc.a length.o
done

cmake -S . -B build -DCMAKE_CUDA_COMPILER="$PWD/cuda13/bin/nvcc" -DCMAKE_CUDA_RUNTIME_LIBRARY=None \
    '-DCMAKE_CUDA_ARCHITECTURES=75-real;86-virtual;120-virtual' -DCMAKE_EXPORT_COMPILE_COMMANDS=ON \
    -DCMAKE_SKIP_RPATH=ON
cmake --build build
llvm-strip build/libkernels.so -o out/onnxruntime/libkernels.so
grep -B1 ^CMAKE_CUDA_ARCHITECTURES: build/CMakeCache.txt >out/onnxruntime/CMakeCache.txt
sed "s|$scratch|/src|g" build/compile_commands.json >out/onnxruntime/compile_commands.json

# For what findings say.
cuda13/bin/nvcc -cubin -arch=sm_120a fill.cu -o out/sm_120a.cubin
cuda13/bin/nvcc -fatbin fill.cu -gencode arch=compute_86,code=compute_86 \
    -gencode arch=compute_120a,code=compute_120a -o out/two-ptx.fatbin
clang --target=nvptx64-nvidia-cuda -march=sm_37 --cuda-feature=+ptx78 -nogpulib -O2 -S \
    "$testdata/src/llvm/kernels.c" -o out/kepler.ptx

find out -type f -exec chmod 644 {} +
rm -rf "${testdata:?}/projects"
cp -r out "$testdata/projects"
