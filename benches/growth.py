#!/usr/bin/env python3
"""Shows how time and memory grow, from the largest real input of each shape to ten times that.

usage: growth.py [WORD...]      only the shapes with one of these words in their names
"""

import re
import statistics
import struct
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import inputs
from measure import Command, cpu_seconds, peak_heap_mib

OBJECT = (inputs.ROOT / "testdata/cuda/multi-target.o").read_bytes()
CODE_OBJECT = (inputs.ROOT / "testdata/hip/bare.hsaco").read_bytes()
CUDA_LIBRARY = (inputs.ROOT / "testdata/cuda/healthy.so").read_bytes()
SYCL_LIBRARY = (inputs.ROOT / "testdata/sycl/healthy/libbackend.so").read_bytes()
KERNELS_PER_UNIT = 500


def fat_binary(names: list[str], architectures: tuple[int, ...] = (75, 80)) -> bytes:
    """A container with these kernels as PTX."""
    entries = b""
    for arch in architectures:
        bodies = "".join(f".entry {name}()\n{{\nret;\n}}\n" for name in names)
        text = f".version 8.0\n.target sm_{arch}\n{bodies}\0".encode()
        text += bytes(-len(text) % 8)
        header = struct.pack("<HHIQ8xHHI32x", 1, 0x101, 64, len(text), 0, 8, arch)
        entries += header + text
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def many_kernels(path: Path, count: int) -> None:
    names = [f"kernel_{number}_{'x' * 200}" for number in range(count)]
    starts = range(0, count, KERNELS_PER_UNIT)
    units = (fat_binary(names[start : start + KERNELS_PER_UNIT]) for start in starts)
    path.write_bytes(b"".join(units))


def many_images(path: Path, count: int) -> None:
    units = (fat_binary([f"kernel_{number}"]) for number in range(count // 2))
    path.write_bytes(b"".join(units))


def many_archive_members(path: Path, count: int) -> None:
    with path.open("wb") as archive:
        archive.write(b"!<arch>\n")
        for number in range(count):
            name = f"{number}.o/"
            archive.write(f"{name:16}{0:<12}{0:<6}{0:<6}{644:<8}".encode())
            archive.write(f"{len(OBJECT):<10}`\n".encode())
            archive.write(OBJECT + b"\n" * (len(OBJECT) % 2))


def many_wheel_members(path: Path, count: int) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as wheel:
        for number in range(count):
            wheel.writestr(f"kernels/{number}.co", CODE_OBJECT)


def many_zipped_libraries(path: Path, count: int) -> None:
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as wheel:
        for number in range(count):
            wheel.writestr(f"lib/lib{number}.so", CUDA_LIBRARY)


def many_files(path: Path, count: int) -> None:
    path.mkdir()
    for number in range(count):
        (path / f"{number}.co").write_bytes(CODE_OBJECT)


def sycl_chain(path: Path, count: int) -> None:
    """Each library needs the one before it, in place of the SYCL runtime."""
    path.mkdir()
    (runtime,) = set(re.findall(rb"libsycl\.so\.\d(?=\0)", SYCL_LIBRARY))
    for number in range(count):
        needed = f"lib{number - 1:06}.so".encode() if number else runtime
        (path / f"lib{number:06}.so").write_bytes(SYCL_LIBRARY.replace(runtime, needed))


def many_libraries(path: Path, count: int) -> None:
    """Each has two units, of which one lacks sm_80."""
    path.mkdir()
    for number in range(count):
        units = fat_binary([f"whole_{number}"]) + fat_binary([f"short_{number}"], (90,))
        (path / f"k{number}x.fatbin").write_bytes(units)


def with_policy(gpu: str, entry: str) -> Callable[[Path, int], None]:
    """Libraries, and a policy with an entry for each."""

    def make(path: Path, count: int) -> None:
        many_libraries(path, count)
        entries = (entry.format(number=number) for number in range(count))
        (path.parent / "fatscope.toml").write_text(
            f'gpus = "{gpu}"\n' + "".join(entries)
        )

    return make


def renamed_libraries(path: Path, count: int) -> None:
    """Libraries, and beside them the same under names that have nothing in common with theirs."""
    many_libraries(path, count)
    (path.parent / "renamed").mkdir()
    for number, library in enumerate(sorted(path.iterdir())):
        name = "".join(chr(ord("g") + int(digit)) for digit in str(number))
        (path.parent / "renamed" / name).hardlink_to(library)


OVERRIDE = '[[override]]\npath = "k{number}x.fatbin"\ngpus = "H100, B200"\n'
GAP = '[gaps."k{number}x.fatbin"]\nsm_80 = 1\n'
ACCEPTED = '[[accepted-gap]]\npath = "k{number}x.fatbin"\ntargets = "A100"\nkernels = "short_*"\n'
SARIF = "check input --gpu A100 --deny jit-only --allow partial-target --format sarif"


class Shape(NamedTuple):
    name: str
    make: Callable[[Path, int], None]
    size: int
    arguments: str = "check input"
    status: int = 0


# The first five counts are those of the JAX ROCm plugin, cuFFT and AITER.
SHAPES = [
    Shape("Kernels", many_kernels, 27_611),
    Shape("Images", many_images, 23_984),
    Shape("Archive members", many_archive_members, 2_613),
    Shape("Wheel members", many_wheel_members, 2_613),
    Shape("Zipped libraries, sizes", many_zipped_libraries, 500, "list input --sizes"),
    Shape("Files", many_files, 2_613),
    Shape(
        "A chain of SYCL libraries",
        sycl_chain,
        200,
        "check input --gpu A100,H100,MI300X",
        1,
    ),
    Shape("Overrides", with_policy("H100", OVERRIDE), 2_000),
    Shape("Gaps by size", with_policy("A100", GAP), 2_000),
    Shape("Gaps by name", with_policy("A100", ACCEPTED), 2_000),
    Shape("Binaries, `init`", many_libraries, 2_000, "init input --gpu A100"),
    Shape("Binaries, `diff`", many_libraries, 2_000, "diff input input"),
    Shape("Renamed binaries, `diff`", renamed_libraries, 2_000, "diff input renamed"),
    Shape("Findings, as SARIF", many_libraries, 2_000, SARIF, 1),
]
MOST_GROWTH = 15


def cost(fatscope: str, shape: Shape, size: int) -> tuple[float, float]:
    """CPU milliseconds, and MiB of heap."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        shape.make(scratch / "input", size)
        subprocess.run(["sync"], check=True)
        command: Command = [fatscope, *shape.arguments.split()]
        heap = peak_heap_mib(command, scratch)
        times = [cpu_seconds(command, scratch, shape.status) for _ in range(5)]
        return statistics.median(times) * 1000, heap


def main() -> int:
    fatscope, too_fast = inputs.fatscope(), []
    print("| Input | Count | CPU, ms | Heap, MiB | Ten times the input: CPU | Heap |")
    print("|---|--:|--:|--:|--:|--:|")
    for shape in SHAPES:
        if sys.argv[1:] and not any(word in shape.name for word in sys.argv[1:]):
            continue
        small, large = (cost(fatscope, shape, shape.size * times) for times in (1, 10))
        growth = [after / before for before, after in zip(small, large, strict=True)]
        cells = [f"{value:,.0f}" for value in (shape.size, *small)]
        cells += [f"{ratio:.1f}\N{MULTIPLICATION SIGN}" for ratio in growth]
        print(f"| {shape.name} | {' | '.join(cells)} |", flush=True)
        if max(growth) > MOST_GROWTH:
            too_fast.append(shape.name)
    if too_fast:
        print(
            f"cost grows more than {MOST_GROWTH} times: {', '.join(too_fast)}",
            file=sys.stderr,
        )
    return bool(too_fast)


if __name__ == "__main__":
    sys.exit(main())
