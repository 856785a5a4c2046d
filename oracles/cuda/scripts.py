"""A project's sources, and the build.sh that compiles and links them."""

from collections.abc import Sequence
from pathlib import Path

from features import FEATURES, HEADER, MAIN, PROVIDED
from harness import gencode
from projects import Binary, Project, Source


def source_text(source: Source) -> str:
    features = [FEATURES[name] for name in source.features]
    lines = ['#include "common.h"', *(feature.definitions for feature in features)]
    lines += [PROVIDED[name] for name in source.provides]
    lines += [
        "EXPORT void unit@() {",
        *(feature.statements for feature in features),
        "}",
    ]
    text = "".join(f"{line}\n" for line in lines if line)
    numbers = (
        int(entry.partition("-")[0].rstrip("af")) for entry in source.architectures
    )
    text = text.replace("NEWEST", f"{max(numbers, default=75)}0")
    return text.replace("@", str(source.number)).replace("$", str(source.previous))


def offload_arch(architectures: Sequence[str]) -> list[str]:
    flags = []
    for entry in architectures or ["75"]:
        name, _, kind = entry.replace("f", "").partition("-")
        flags.append(f"--offload-arch=sm_{name}")
        flags.append(f"--{'no-' if kind == 'real' else ''}cuda-include-ptx=sm_{name}")
    return flags


def compile_command(project: Project, binary: Binary, source: Source) -> list[str]:
    if project.is_clang:
        compiler = ['"${CLANG:-clang++}" --cuda-path="$CUDA" -Wno-unknown-cuda-version']
        flags = offload_arch(source.architectures) + project.host_flags
    else:
        compiler = ["nvcc --extended-lambda", *project.device_flags]
        flags = gencode(
            source.architectures, "lto" if binary.is_lto and source.is_rdc else "sm"
        )
        flags += ["-rdc=true"] * source.is_rdc + [
            "-Xcompiler",
            ",".join(project.host_flags),
        ]
    return [*compiler, *flags, *source.flags, f"-c unit{source.number}.cu"]


def link_commands(project: Project, binary: Binary) -> list[list[str]]:
    commands = []
    inputs = [f"unit{it.number}.o" for it in binary.sources if not it.is_archived]
    if archived := [f"unit{it.number}.o" for it in binary.sources if it.is_archived]:
        archive = Path(binary.name).stem + "_parts.a"
        commands.append(["ar rcs", archive, *archived])
        inputs.append(archive)
    host = list(project.link_flags)
    libraries = []
    if binary.name == "app":
        inputs.insert(0, "main.o")
        libraries = [f"-L. -l{it.name[3:-3]}" for it in project.binaries[:-1]]
    else:
        host.append("-shared")
        # main.o calls into archived members, so none may be left out.
        wanted = (
            f"-Wl,-u,_Z5unit{it.number}v" for it in binary.sources if it.is_archived
        )
        host.extend(wanted)
    device = [*gencode(binary.link_architectures), *["-dlto"] * binary.is_lto]
    if binary.is_linked_by_host:
        if any(source.is_rdc for source in binary.sources):
            stub = Path(binary.name).stem + "_dlink.o"
            commands.append(
                ["nvcc -dlink -Xcompiler -fPIC", *device, *inputs, "-o", stub]
            )
            inputs += [stub, "-lcudadevrt"]
        runtime = "-lcudart_static" if project.is_runtime_static else "-lcudart"
        commands.append(["g++", *host, *inputs, *libraries, '-L"$CUDA/lib64"', runtime])
    else:
        runtime = "-cudart static" if project.is_runtime_static else "-cudart shared"
        passed = [
            it.replace("-Wl,", "-Xlinker ") for it in host if it.startswith("-Wl,")
        ]
        passed += [f"-Xcompiler {it}" for it in host if not it.startswith("-Wl,")]
        commands.append(
            ["nvcc -Xcompiler -fPIC", runtime, *device, *passed, *inputs, *libraries]
        )
    commands[-1] += ["-o", binary.name]
    return commands + [["strip", binary.name]] * project.is_stripped


def project_files(project: Project) -> dict[str, str]:
    numbers = sorted(
        source.number for binary in project.binaries for source in binary.sources
    )
    main_text = MAIN.replace(
        "DECLARATIONS", " ".join(f"void unit{n}();" for n in numbers)
    )
    main_text = main_text.replace("CALLS", " ".join(f"unit{n}();" for n in numbers))
    files = {"common.h": HEADER, "main.cpp": main_text}
    commands = [['g++ -I"$CUDA/include" -c main.cpp']]
    for binary in project.binaries:
        for source in binary.sources:
            files[f"unit{source.number}.cu"] = source_text(source)
            commands.append(compile_command(project, binary, source))
        commands += link_commands(project, binary)
    lines = [
        "set -e",
        "CUDA=${CUDA:-/usr/local/cuda}",
        *map(" ".join, commands),
        "rm -f *.o *.a",
    ]
    return files | {"build.sh": "\n".join(lines) + "\n"}
