"""A plugin's sources, and the build.sh that leaves its libraries in dist/."""

from harness import gencode
from plugin_parts import GUARDS, HEADER, INCLUDES, LAUNCHES, ROLES
from plugins import Plugin


def plugin_files(plugin: Plugin) -> dict[str, str]:
    files, bindings = (
        {"common.h": HEADER},
        '#include "common.h"\nAPI int base_launch(int *);\n',
    )
    grid = "attribute(cudaDevAttrMultiProcessorCount)" if plugin.asks_sm_count else "1"
    for unit in plugin.units:
        body = f"*out = {'helper()' if unit.is_rdc and plugin.units[0].is_rdc else 42};"
        if unit.otherwise is not None:
            body = f"#if {ROLES[unit.role].condition}\n  {body}\n#else\n  {unit.otherwise}\n#endif"
        kernel, launch = (
            f"__global__ void KERNEL(int *out) {{\n{body}\n}}\n",
            LAUNCHES[unit.launch],
        )
        text = "".join(
            f'#include "{it}"\n' for it in ["common.h", *INCLUDES.get(unit.launch, [])]
        )
        if unit.is_rdc and unit.name == "base":
            text += "__device__ int helper() { return 42; }\n"
        if "@_image" in launch:
            device = f'extern "C" {kernel}'.replace("KERNEL", f"{unit.name}_kernel")
            files[f"{unit.name}_device.cu"] = device
        elif "KERNEL" in launch:
            text += kernel
        text += (
            f"API int @_launch(int *out) {{\n  void *args[] = {{&out}};\n  {launch}\n"
        )
        text += "  return cudaGetLastError();\n}\n"
        text = text.replace("KERNEL", "@_kernel").replace("GRID", grid)
        files[f"{unit.name}.cu"] = text.replace("@", unit.name)
        if unit.guard != "unused":
            entry = "API int @_launch(int *);\nAPI int @_op(int callers_capability) {"
            entry += f" return run([=](int *out) {{\n  {GUARDS[unit.guard]}\n}}); }}\n"
            bindings += entry.replace("TEST", unit.test).replace("@", unit.name)
    if plugin.uses_cmake:
        files["CMakeLists.txt"] = cmake_lists(plugin)
    main = 'extern "C" int base_op(int);\nint main() { return base_op(90) != 42; }\n'
    return files | {
        "bindings.cpp": bindings,
        "main.cpp": main,
        "build.sh": build_script(plugin),
    }


def flags_for(targets: str) -> str:
    return " ".join(gencode(targets.split()))


def cmake_lists(plugin: Plugin) -> str:
    lines = ["cmake_minimum_required(VERSION 3.24)", "project(p CXX CUDA)"]
    lines += [
        "find_package(CUDAToolkit)",
        f"set(CMAKE_CUDA_RUNTIME_LIBRARY {plugin.runtime})",
    ]
    lines += [f"set(CMAKE_CUDA_ARCHITECTURES {plugin.link_targets})"]
    lines += [
        f'set(CMAKE_CUDA_FLAGS "-w -Xcompiler={plugin.host_flags.replace(" ", ",")}")'
    ]
    lines += [
        f'set(CMAKE_CXX_FLAGS "{plugin.host_flags}")',
        "set(CMAKE_BUILD_RPATH $ORIGIN)",
    ]
    lines += [
        "include_directories(${CUDAToolkit_INCLUDE_DIRS})",
        "link_libraries(CUDA::cuda_driver)",
    ]
    lines += [
        f"add_link_options($<HOST_LINK:{it}>)"
        for it in plugin.link_flags.replace("-Wl,", "LINKER:").split()
    ]
    lines += [f"link_libraries(CUDA::cudart{'_static' * (plugin.runtime == 'Static')})"]
    lines += [
        f"add_library(core {plugin.core})",
        "add_library(_ext MODULE bindings.cpp)",
    ]
    for it in plugin.units:
        lines += [f"add_library({it.name} OBJECT {it.name}.cu)"]
        lines += [f"target_compile_options({it.name} PRIVATE {it.flags})"]
        targets = it.targets.replace(" ", ";") or "OFF"
        properties = f'CUDA_ARCHITECTURES "{targets}"'
        properties += f" CUDA_SEPARABLE_COMPILATION {int(it.is_rdc)}"
        lines += [f"set_target_properties({it.name} PROPERTIES {properties})"]
        lines += [
            f"target_link_libraries({'core' if it.in_core else '_ext'} PRIVATE {it.name})"
        ]
    if any(it.is_rdc for it in plugin.units):
        lines += ["set_property(TARGET core PROPERTY CUDA_RESOLVE_DEVICE_SYMBOLS ON)"]
    lines += [
        "target_link_libraries(_ext PRIVATE core)",
        'set_property(TARGET _ext PROPERTY PREFIX "")',
    ]
    return "\n".join(lines) + "\n"


def build_script(plugin: Plugin) -> str:
    lines = ["set -e", "CUDA=${CUDA:-/usr/local/cuda}", "mkdir -p dist"]
    for it in (it for it in plugin.units if "@_image" in LAUNCHES[it.launch]):
        lines += [
            f"nvcc -fatbin {flags_for(it.targets)} {it.name}_device.cu -o {it.name}.fatbin"
        ]
        lines += [
            f"bin2c -c -st -t longlong -n {it.name}_image {it.name}.fatbin > {it.name}.h"
        ]
    if plugin.uses_cmake:
        lines += [
            "cmake -G Ninja -B build .",
            "ninja -j1 -C build",
            "cp build/*.so dist",
        ]
    else:
        host = "-Xcompiler=" + plugin.host_flags.replace(" ", ",")
        for it in plugin.units:
            flags = f"{flags_for(it.targets)} {it.flags}{' -rdc=true' * it.is_rdc}"
            lines += [f"nvcc -w {host} {flags} -c {it.name}.cu"]
        core = " ".join(f"{it.name}.o" for it in plugin.units if it.in_core)
        rest = " ".join(f"{it.name}.o" for it in plugin.units if not it.in_core)
        if rdc := " ".join(f"{it.name}.o" for it in plugin.units if it.is_rdc):
            lines += [
                f"nvcc -dlink {host} {flags_for(plugin.link_targets)} {rdc} -o dlink.o"
            ]
            core += " dlink.o"
        link = (
            f"g++ -shared {plugin.host_flags} {plugin.link_flags} -Wl,-rpath,'$ORIGIN'"
        )
        runtime = "-lcudart_static" if plugin.runtime == "Static" else "-lcudart"
        libraries = (
            f'-L"$CUDA/lib64" -L"$CUDA/lib64/stubs" -lcudadevrt {runtime} -lcuda'
        )
        is_shared = plugin.core == "SHARED"
        lines += [
            f"{link} {core} {libraries} -o dist/libcore.so"
            if is_shared
            else f"ar rcs libcore.a {core}"
        ]
        if plugin.pruned_to:
            kept = flags_for(" ".join(f"{it}-real" for it in plugin.pruned_to.split()))
            lines += [f"nvprune {kept} libcore.a -o pruned.a", "mv pruned.a libcore.a"]
        lines += [
            f'{link} -I"$CUDA/include" bindings.cpp {rest} -L. -Ldist -lcore {libraries} -o dist/_ext.so'
        ]
    if plugin.has_program:
        lines += [
            "g++ main.cpp -Ldist -l:_ext.so -Wl,--allow-shlib-undefined -o dist/app"
        ]
    return "\n".join([*lines, "rm -rf build *.o *.a *.fatbin", "touch built"]) + "\n"
