#!/usr/bin/env python3
"""Shows how time and memory grow, from the largest real input of each shape to ten times that.

usage: growth.py
"""

import statistics
import struct
import subprocess
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import inputs
from measure import Command, peak_heap_mib, seconds

OBJECT = (inputs.ROOT / "testdata/cuda/multi-target.o").read_bytes()
CODE_OBJECT = (inputs.ROOT / "testdata/hip/bare.hsaco").read_bytes()
KERNELS_PER_UNIT = 500


def fat_binary(names: list[str]) -> bytes:
    """A container with these kernels as PTX for two targets."""
    entries = b""
    for arch in (75, 80):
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


def many_files(path: Path, count: int) -> None:
    path.mkdir()
    for number in range(count):
        (path / f"{number}.co").write_bytes(CODE_OBJECT)


# The counts are those of the JAX ROCm plugin, cuFFT and AITER.
SHAPES: list[tuple[str, Callable[[Path, int], None], int]] = [
    ("Kernels", many_kernels, 27_611),
    ("Images", many_images, 23_984),
    ("Archive members", many_archive_members, 2_613),
    ("Wheel members", many_wheel_members, 2_613),
    ("Files", many_files, 2_613),
]


def main() -> None:
    fatscope = inputs.fatscope()
    print("| Input | Count | `check`, ms | Heap, MiB | Ten times: ms | Heap, MiB |")
    print("|---|--:|--:|--:|--:|--:|")
    for shape, make, count in SHAPES:
        cells = []
        for size in (count, count * 10):
            with tempfile.TemporaryDirectory() as folder:
                scratch = Path(folder)
                make(scratch / "input", size)
                subprocess.run(["sync"], check=True)
                command: Command = [fatscope, "check", "--no-policy", scratch / "input"]
                heap = peak_heap_mib(command, scratch)
                times = [seconds(command, scratch / "output") for _ in range(3)]
                cells += [f"{statistics.median(times) * 1000:,.0f}", f"{heap:.0f}"]
        print(f"| {shape} | {count:,} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
