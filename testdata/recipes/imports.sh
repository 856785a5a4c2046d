# shellcheck shell=bash
# Libraries without device code that stand in for PyTorch's and CUDA's, and fit each other or do not.
# shellcheck source-path=SCRIPTDIR
source recipes/common.sh
begin imports

# library FILE SOURCE [OPTION...]
library() {
    mkdir -p "out/$(dirname "$1")"
    clang -shared -fPIC -nostdlib -fuse-ld=lld -s -DEXPORT= "-Wl,-soname,${1##*/}" -o "out/$1" "${@:2}"
}

# dll FILE SOURCE [OPTION...]
dll() {
    clang --target=x86_64-pc-windows-msvc -std=c++17 -shared -nostdlib -fuse-ld=lld -Wl,-noentry,-Brepro \
        '-DEXPORT=__declspec(dllexport)' "-Wl,-implib:$(dirname "$1").lib" -o "out/$1" "${@:2}"
}

library libcudart.so.12 cudart.c
library libcudart.so.13 cudart.c
library old/libc10.so c10.cpp -DINDEX=int
library new/libc10.so c10.cpp -DINDEX=char
library extension.so extension.cpp out/old/libc10.so

echo 'JITLINK_12 { global: *; };' >same.map
echo 'JITLINK_11 { global: *; };' >other.map
library old/libnvJitLink.so.12 jitlink.c -Wl,--version-script,same.map
library new/libnvJitLink.so.12 jitlink.c -Wl,--version-script,same.map -DNEWER
library other/libnvJitLink.so.12 jitlink.c -Wl,--version-script,other.map -DNEWER
library libcusparse.so.12 sparse.c out/new/libnvJitLink.so.12
library libtorch_global_deps.so empty.c out/libcusparse.so.12

library absent/libnvinfer.so.10 empty.c
library absent/libcuda.so.1 empty.c
library absent/libkernels.so empty.c
library plugin.so empty.c out/absent/{libnvinfer.so.10,libcuda.so.1} out/libcudart.so.13
# shellcheck disable=SC2016 # The loader expands it.
clang -fuse-ld=lld -s empty.c out/absent/libkernels.so -Wl,-rpath,'$ORIGIN/../lib' -o out/program
# shellcheck disable=SC2016
beside=(empty.c out/absent/libkernels.so '-Wl,-rpath,$ORIGIN')
library module.so "${beside[@]}"
library sparse-module.so "${beside[@]}" out/libcusparse.so.12
rm -r out/absent

dll old/c10.dll c10.cpp -DINDEX=int
dll new/c10.dll c10.cpp -DINDEX=char
dll extension.pyd extension.cpp old.lib

chmod -R a-x+X out
rm -rf "$testdata/imports"
cp -r out "$testdata/imports"
