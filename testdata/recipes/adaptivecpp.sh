# shellcheck shell=bash
# AdaptiveCpp's containers, written by hcf.py around images from Clang.
# shellcheck source-path=SCRIPTDIR
source recipes/common.sh
begin adaptivecpp

# container NAME HCF_ARGUMENTS...: writes NAME.o, which holds one container.
container() {
    python3 "$testdata/recipes/hcf.py" "${@:2}" >"$1.hcf"
    clang -c -fPIC -DCONTAINER="\"$1.hcf\"" holder.c -o "$1.o"
}

library() {
    clang -shared -nostdlib -s -fuse-ld=lld "${@:2}" -o "out/$1"
}

device=(clang -O2 -nogpulib -nogpuinc --cuda-device-only -cuid=fixed)
for name in fill scale; do
    "${device[@]}" -x cuda -S --cuda-feature=+ptx80 --offload-arch=sm_80 -DNAME="$name" kernel.cu -o "$name.ptx"
    for arch in gfx90a gfx1100; do
        "${device[@]}" -x hip -c --offload-arch="$arch" -DNAME="$name" kernel.cu -o "$name.$arch"
    done
    container "cuda-$name" acpp explicit "sm_80=$name.ptx"
    container "hip-$name" acpp explicit "gfx90a=$name.gfx90a" "gfx1100=$name.gfx1100"
done
container odd acpp explicit gfx90a=scale.gfx90a
clang -O2 -c -emit-llvm portable.c -o portable.bc
container generic acpp generic portable.bc fill scale
container no-kernels acpp generic portable.bc
container old hipsycl generic portable.bc fill scale

library generic.so generic.o no-kernels.o
library hipsycl-generic.so old.o
library cuda-and-hip.so cuda-fill.o hip-fill.o cuda-scale.o hip-scale.o
library odd-unit.so hip-fill.o odd.o

chmod 644 out/*
rm -rf "${testdata:?}/adaptivecpp"
cp -r out "$testdata/adaptivecpp"
