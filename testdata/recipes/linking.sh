# shellcheck shell=bash
# Faults of the host's link, and of the tools that follow it, from nvcc 12.9 and Clang 22.
# shellcheck source-path=SCRIPTDIR
source recipes/common.sh
begin linking
need_debian g++ binutils patchelf
need_cuda 12.9
need_cuda 13.2

# nvcc ARCHITECTURE OPTION...
nvcc() { cuda12/bin/nvcc -gencode "arch=compute_$1,code=sm_$1" -Xcompiler -fPIC "${@:2}"; }
link() { g++ -s -Wl,-z,noseparate-code -o "out/$1" "${@:2}"; }
library() { link "$@" -shared; }
shared=(-Lcuda12/lib -lcudart)

# Libraries that export one kernel, each with a runtime of its own unless it says otherwise.
gcc -O2 -fPIC -c runtime.c
nvcc 90 -c fill.cu -DENTRY=first -o first.o
nvcc 90 -c fill.cu -DENTRY=second -o second.o
nvcc 90 -c fill.cu -DENTRY=second -O2 -o inlined.o
library first.so first.o runtime.o
library second.so second.o runtime.o
library second-symbolic.so second.o runtime.o -Wl,-Bsymbolic
library second-inlined.so inlined.o runtime.o
library first-shared.so first.o "${shared[@]}"
library second-shared.so second.o "${shared[@]}"
library newer-runtime.so first.o -Lcuda13/lib -lcudart
cp out/first.so liba.so
cp out/second.so libb.so
# shellcheck disable=SC2016
echo 'int main() {}' | link app -x c - -Wl,--no-as-needed -L. -la -lb -Wl,-rpath,'$ORIGIN'

# nvlink drops the only object that needs libcudadevrt, and so does not take that either.
nvcc 90 -c pieces.cu -DNESTED -rdc=true -o nested.o
nvcc 80 -dlink nested.o -o link.o
library no-device-runtime.so nested.o link.o "${shared[@]}"

cuda12/bin/nvcc -arch=sm_80 -c pieces.cu -DTEMPLATE -rdc=true -o copy.o
nvcc 80 -dlink -cubin copy.o -o linked.cubin
gcc -c own_loader.c "-DREGISTER=$(nm copy.o | grep -o '__cudaRegisterLinkedBinary.*')"
link own-loader copy.o own_loader.o "${shared[@]}"

nvcc 90 -c pieces.cu -DTEMPLATE -o template.o
nvcc 80 -c pieces.cu -DTEMPLATE_AND_VARIABLE -o variable.o
nvcc 80 -c pieces.cu -DVARIABLES -o variables.o
library variable-beside-template.so template.o variable.o "${shared[@]}"
library variables.so template.o variables.o "${shared[@]}"
PATH=cuda12/bin:$PATH clang -x cuda -c -O2 -fPIC -fvisibility=hidden -nogpuinc -nogpulib \
    -Qunused-arguments --cuda-feature=+ptx80 -Xclang -target-sdk-version=12.0 --offload-arch=sm_80 \
    --no-cuda-include-ptx=all --target=aarch64-linux-gnu arm.cu -o arm.o
ld.lld -shared -s --eh-frame-hdr arm.o -o out/aarch64-variables.so

cuda12/bin/nvprune -arch sm_80 template.o -o out/pruned.o

# patchelf 0.14 makes room for a program header by moving what lies behind them.
echo 'SECTIONS { .nv_fatbin : { *(.nv_fatbin) } } INSERT AFTER .note.gnu.build-id;' >first.ld
g++ -shared -s -Wl,--build-id,-T,first.ld template.o -o out/moved.so
patchelf --set-rpath /opt/some/folder out/moved.so

hip() {
    clang -x hip -O2 -fPIC -nogpuinc -nogpulib --offload-arch=gfx1201 -c clear.hip -o clear.o "${@:2}"
    ld.lld -shared -s --eh-frame-hdr clear.o -o "out/$1"
}
hip aarch64-bf16.so --target=aarch64-linux-gnu
# Registration through a register.
hip large-model.so -DHOST_ONLY -Xarch_host -mcmodel=large

find out -type f -exec chmod 644 {} +
rm -rf "$testdata/linking"
cp -r out "$testdata/linking"
