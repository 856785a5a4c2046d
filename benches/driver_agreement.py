#!/usr/bin/env python3
"""Compares fatscope's CUDA loader model with the driver of the GPU in this machine.

usage: driver_agreement.py FATSCOPE LIBRARY...

Each fat binary in a library's .nv_fatbin is saved as a file and judged by `fatscope check`.
The driver then loads it and looks up every kernel that any of its images names.
Exits 1 on any disagreement. Needs objcopy and nvidia-smi.
"""

import ctypes
import json
import multiprocessing
import struct
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

MAGIC = struct.pack("<I", 0xBA55ED50)


def fat_binaries(library: str, scratch: Path) -> Iterator[Path]:
    dump = scratch / "section"
    command = ["objcopy", "-O", "binary", "-j", ".nv_fatbin", library, str(dump)]
    subprocess.run(command, check=True)
    section, end = dump.read_bytes(), 0
    while (start := section.find(MAGIC, end)) >= 0:
        end = start + 16 + struct.unpack_from("<Q", section, start + 8)[0]
        path = scratch / f"{start:#x}.fatbin"
        path.write_bytes(section[start:end])
        yield path


@cache
def driver() -> ctypes.CDLL:
    cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    if (
        cuda.cuInit(0)
        or cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        or cuda.cuCtxSetCurrent(context)
    ):
        raise RuntimeError("no usable GPU")
    return cuda


def found_by_driver(path: Path, names: list[str]) -> tuple[int, set[str]]:
    """The status of loading the file, and the kernels that can then be looked up."""
    cuda, module, function = driver(), ctypes.c_void_p(), ctypes.c_void_p()
    image = path.read_bytes()
    if status := cuda.cuModuleLoadData(ctypes.byref(module), image):
        return status, set()
    look_up = partial(cuda.cuModuleGetFunction, ctypes.byref(function), module)
    found = {name for name in names if look_up(name.encode()) == 0}
    cuda.cuModuleUnload(module)
    return 0, found


def document(*command: str) -> Any:
    arguments = [*command, "--jobs", "1", "--format", "json"]
    done = subprocess.run(arguments, capture_output=True, check=False)
    if done.returncode not in (0, 1):
        raise RuntimeError(f"{command}: {done.stdout[-500:]!r} {done.stderr[-500:]!r}")
    return json.loads(done.stdout)


def compare(fatscope: str, request: list[str], path: Path) -> Counter[str]:
    binaries = document(fatscope, "list", "--kernels", str(path))["binaries"]
    names = [name for binary in binaries for name in binary["kernels"]]
    findings = document(fatscope, "check", *request, str(path))["findings"]
    errors = (finding for finding in findings if finding["level"] == "error")
    predicted = set(names) - {name for error in errors for name in error["kernels"]}
    status, found = found_by_driver(path, names)
    if wrong := sorted(predicted ^ found):
        side = "model" if wrong[0] in predicted else "driver"
        print(f"{path.name}: load {status}, {len(wrong)} differ; {side} has {wrong[0]}")
    both, neither = len(predicted & found), len(set(names) - predicted - found)
    return Counter(units=1, load=both, fail=neither, disagree=len(wrong))


def main(fatscope: str, libraries: list[str]) -> int:
    query = ["--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"]
    answer = subprocess.check_output(["nvidia-smi", "--id=0", *query], text=True)
    print(answer.strip())
    _, capability, version = answer.strip().split(", ")
    gpu = "sm_" + capability.replace(".", "")
    request = ["--gpu", gpu, "--driver", version, "--strict", "--no-policy"]
    print("| Library | Fat binaries | Both load | Both fail | Disagree |")
    print("|---|--:|--:|--:|--:|")
    is_agreed = bool(libraries)
    for library in libraries:
        with tempfile.TemporaryDirectory() as folder, multiprocessing.Pool(8) as pool:
            paths = fat_binaries(library, Path(folder))
            counts = pool.map(partial(compare, fatscope, request), paths, chunksize=4)
        total = sum(counts, Counter[str]())
        cells = (f"{total[key]:,}" for key in ("units", "load", "fail", "disagree"))
        print(f"| {Path(library).name} | {' | '.join(cells)} |", flush=True)
        is_agreed &= total["load"] > 0 and total["disagree"] == 0
    return 0 if is_agreed else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2:]))
