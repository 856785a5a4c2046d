#!/bin/bash
# Rebuilds sycl/ with Intel's DPC++. Run from testdata/.
# Needs micromamba and Debian's intel-opencl-icd (for ocloc) and llvm-22.
set -euo pipefail
export LC_ALL=C

tools=${FATSCOPE_TOOLS:-$HOME/.cache/fatscope-tools}
dpcpp=$tools/dpcpp gpu=$tools/dpcpp-gpu cuda=$tools/dpcpp-cuda
src=$PWD/src/sycl out=$PWD/sycl forms=$PWD/sycl/forms

all_vendors=-fsycl-targets=spir64,nvidia_gpu_sm_80,amd_gpu_gfx90a
# The mistake: the second flag silently replaces the first.
given_twice=('-fsycl-targets=spir64,nvidia_gpu_sm_80' -fsycl-targets=amd_gpu_gfx90a)
# Debian's ocloc does not know the register mode that DPC++ asks for by default.
old_ocloc=-ftarget-register-alloc-mode=pvc:default

# For opencl-aot, which compiles for the CPU.
export PATH=$PATH:$dpcpp/bin OCL_ICD_FILENAMES=$dpcpp/lib/intel-ocl-cpu/libintelocl.so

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

# form NAME FLAGS...: links forms/NAME.so.
form() {
    local name=$1
    shift
    icpx -fPIC -shared "$@" -o "$forms/$name.so"
}

# The healthy library's objects, linked in other ways.
build_link_forms() {
    local backend=("$all_vendors" blas.o pivots.o)
    form lld "${backend[@]}" -fuse-ld=lld
    form compressed "${backend[@]}" --offload-compress
    form relr "${backend[@]}" -fuse-ld=lld -Wl,--pack-dyn-relocs=relr
    form huge-device-code "${backend[@]}" -flink-huge-device-code
    strip -o "$forms/stripped.so" "$out/healthy/libbackend.so"
    icpx -no-pie "${backend[@]}" app.o -o "$forms/non-pie"
    icpx -fPIC -fsycl-link "${backend[@]}" -o "$forms/device-linked.o"
}

build_new_driver_forms() {
    # This driver confuses the vendors when given their aliases.
    local flags=(--offload-new-driver '-fsycl-targets=spir64,nvptx64-nvidia-cuda,amdgcn-amd-amdhsa'
        -Xsycl-target-backend=nvptx64-nvidia-cuda --offload-arch=sm_80
        -Xsycl-target-backend=amdgcn-amd-amdhsa --offload-arch=gfx90a)
    icpx -fPIC -c "${flags[@]}" blas.cpp -o "$forms/new-driver.o"
    HIP_DEVICE_LIB_PATH=$gpu/lib/amdgcn/bitcode form new-driver "${flags[@]}" "$forms/new-driver.o"
}

build_intel_forms() {
    icpx -fPIC -c -fsycl-targets=spir64_x86_64 tasks.cpp -o cpu.o
    form cpu -fsycl-targets=spir64_x86_64 cpu.o

    local gen=(-fsycl-targets=spir64_gen "$old_ocloc" gen.o -Xsycl-target-backend)
    icpx -fPIC -c -fsycl-targets=spir64_gen tasks.cpp -o gen.o
    form zebin "${gen[@]}" '-device pvc --format zebin'
    form patch-tokens "${gen[@]}" '-device pvc'
    form multi-device "${gen[@]}" '-device skl,pvc --format zebin'

    local aliases=-fsycl-targets=intel_gpu_acm_g10,intel_gpu_pvc
    icpx -fPIC -c "$aliases" tasks.cpp -o aliases.o
    form fp64-dropped "$aliases" "$old_ocloc" aliases.o
}

build_loose_images() {
    icpx --offload-new-driver -fsyclbin=input tasks.cpp -o "$forms/input.syclbin"
    icpx --offload-new-driver -fsyclbin=executable -fsycl-targets=spir64_x86_64 \
        tasks.cpp -o "$forms/executable-cpu.syclbin"
    icpx --offload-new-driver -fsyclbin=executable -fsycl-targets=spir64_gen "$old_ocloc" \
        -Xsycl-target-backend '-device pvc --format zebin' tasks.cpp -o "$forms/executable-pvc.syclbin"

    local spirv=(-fsycl-device-only -fsycl-device-obj=spirv -fno-sycl-instrument-device-code)
    icpx "${spirv[@]}" blas.cpp -o "$forms/bare.spv"
    icpx "${spirv[@]}" tasks.cpp -o tasks.spv
    ocloc compile -q -spirv_input -file tasks.spv -device pvc --format zebin -output bare -output_no_suffix
    cp bare "$forms/bare.zebin"
}

build_kernel_forms() {
    local size name
    for size in 32 64; do
        form sub-group-$size -fsycl-targets=amd_gpu_gfx90a,amd_gpu_gfx1100,nvidia_gpu_sm_80 \
            -DSUB_GROUP_SIZE=$size subgroup.cpp
    done
    for name in bfloat16 free_function range; do
        form "${name/_/-}" $name.cpp
    done
    form no-kernels "$all_vendors" no_kernels.cpp
}

# The functions below read the fixtures with the vendors' tools and print "target<TAB>kernel".

# with_target TARGET: prefixes the names on standard input, less the compiler's own helpers.
with_target() {
    awk -v target="$1" '
        !/_with_offset$|^Intel_Symbol_Table_Void_Program$/ { print target "\t" $0; found = 1 }
        END { if (!found) print target "\t-" }'
}

bitcode_kernels() {
    llvm-dis-22 "$1" -o - | sed -nE 's/^define .*(spir|ptx|amdgpu)_kernel [^@]*@([^(]+)\(.*/\2/p'
}

read_spirv() {
    "$dpcpp/bin/compiler/llvm-spirv" --to-text "$1" -o - |
        sed -nE 's/^[0-9]+ EntryPoint 6 [0-9]+ "([^"]+)".*/\1/p' | with_target spir64
}

read_fatbin() {
    local dump=$gpu/bin/cuobjdump arch
    arch=$("$dump" -lelf "$1" | sed -nE 's/.*\.(sm_[0-9]+)\.cubin$/\1/p')
    "$dump" -symbols "$1" | awk '/STO_ENTRY/ { print $NF }' | with_target "$arch"
    "$dump" -ptx "$1" >image.ptx
    sed -nE 's/.*\.entry ([^(]+)\(.*/\1/p' image.ptx |
        with_target "$(sed -nE 's/^\.target sm_([0-9]+).*/compute_\1/p' image.ptx)"
}

# A HIP bundle inside a linked file, or a DPC++ object.
read_bundle() {
    local bundler=$dpcpp/bin/compiler/clang-offload-bundler id
    for id in $("$bundler" --list --type=o --input="$1" | grep -v ^host); do
        "$bundler" --unbundle --type=o --input="$1" --targets="$id" --output=entry
        case $id in
        hip*) llvm-nm-22 -j entry | sed -n 's/\.kd$//p' | with_target "${id##*-}" ;;
        sycl-spir64-*) bitcode_kernels entry | with_target spir64 ;;
        *) bitcode_kernels entry | with_target "${id##*-}" ;;
        esac
    done
}

read_new_driver_object() {
    local triple
    for triple in spir64-unknown-unknown:spir64 nvptx64-nvidia-cuda:sm_80 amdgcn-amd-amdhsa:gfx90a; do
        "$dpcpp/bin/compiler/clang-offload-packager" "$1" --image=file=entry,triple="${triple%:*}"
        bitcode_kernels entry | with_target "${triple#*:}"
    done
}

zebin_kernels() {
    readelf -SW "$1" | sed -nE 's/.*\] \.text\.([^ ]+) .*/\1/p'
}

read_zebin() {
    local product
    readelf -n "$1" >notes 2>/dev/null
    product=$(awk '/IntelGT.*NT_VERSION/ { getline; print $4 $3 }' notes)
    case $product in
    0012) zebin_kernels "$1" | with_target intel_gpu_skl ;;
    04f7) zebin_kernels "$1" | with_target intel_gpu_pvc ;;
    *) echo "unknown product $product in $1" >&2 && return 1 ;;
    esac
}

read_patch_tokens() {
    local -A cores=([3079]=intel_gpu_acm_g10 [3080]=intel_gpu_pvc)
    ocloc disasm -file "$1" -dump tokens >/dev/null
    awk '$1 == "KernelName" { print $2 }' tokens/PTM.txt |
        with_target "${cores[$(awk '$2 == "Device" { print $3 }' tokens/PTM.txt)]}"
}

read_cpu_image() {
    local offset size
    read -r offset size < <(readelf -SW "$1" | awk '/\.ocl\.ir/ { print $6, $7 }')
    dd if="$1" of=entry iflag=skip_bytes,count_bytes skip=$((16#$offset)) count=$((16#$size)) status=none
    bitcode_kernels entry | with_target spir64_x86_64
}

# read_members ARCHIVE PATTERN READER
read_members() {
    local member
    for member in $(ar t "$1" | grep "$2"); do
        ar p "$1" "$member" >unpacked
        "$3" unpacked
    done
}

# Chooses by the first four bytes and, for ELF, the machine.
read_image() {
    case $(od -An -tx1 -N20 -w20 "$1" | tr -d ' ') in
    03022307*) read_spirv "$1" ;;
    50ed55ba*) read_fatbin "$1" ;;
    5f5f434c*) read_bundle "$1" ;;
    213c6172*) read_members "$1" '^64\.' read_zebin ;;
    7f454c46*cd00) read_zebin "$1" ;;
    7f454c46*3e00) read_cpu_image "$1" ;;
    7f454c46*0000) read_patch_tokens "$1" ;;
    *) echo "unknown image $1" >&2 && return 1 ;;
    esac
}

read_linked() {
    local image
    rm -f extracted.*
    "$dpcpp/bin/compiler/clang-offload-extract" --stem=extracted "$1" >/dev/null
    for image in extracted.*; do read_image "$image"; done
}

# read_syclbin FILE TARGET: syclbin-dump garbles target names, so the caller gives it.
read_syclbin() {
    LD_LIBRARY_PATH=$dpcpp/lib syclbin-dump "$1" | grep -a -A1 'SYCL/kernel names:' |
        sed -nE 's/^ *(_Z[^:]+):.*/\1/p' | with_target "$2"
}

read_fixture() {
    case $1 in
    # clang-offload-extract cannot read these, so it gets the plain link of the same code.
    forms/lld.so | forms/relr.so | forms/compressed.so | forms/huge-device-code.so | forms/device-linked.o)
        read_linked "$out/healthy/libbackend.so" ;;
    forms/new-driver.so) read_linked blas.so ;;
    forms/new-driver.o) read_new_driver_object "$out/$1" ;;
    forms/input.syclbin) read_syclbin "$out/$1" spir64 ;;
    forms/executable-cpu.syclbin) read_syclbin "$out/$1" spir64_x86_64 ;;
    forms/executable-pvc.syclbin) read_syclbin "$out/$1" intel_gpu_pvc ;;
    forms/bare.*) read_image "$out/$1" ;;
    objects/*.o) read_bundle "$out/$1" ;;
    objects/*.a) read_members "$out/$1" . read_bundle ;;
    *) read_linked "$out/$1" ;;
    esac
}

write_truth() {
    local file
    icpx -fPIC -shared "$all_vendors" blas.o -o blas.so
    for file in "$out"/*/*; do
        file=${file#"$out"/}
        read_fixture "$file" | sed "s|^|$file\t|"
    done | sort -u >"$out/truth.tsv"
}

install_compilers
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# Compiling by bare file name keeps directories out of the fixtures.
cp "$src"/* "$work"
cd "$work"
rm -rf "${out:?}"/*/
mkdir -p "$forms"
build_twins
build_link_forms
build_new_driver_forms
build_intel_forms
build_loose_images
build_kernel_forms
write_truth
