#!/usr/bin/env python3
"""Times `fatscope doctor` beside `import torch`, in an environment with PyTorch and CUDA.

usage: doctor.py [ENVIRONMENT]

Without an argument it installs PyTorch into a new environment in the corpus's cache (5 GB). Where
there is no nvidia-smi, the verdict is for an H100. A cold run starts with none of the environment's
files in the page cache.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import inputs
from measure import Command, peak_heap_mib, seconds

TORCH = "torch==2.11.0"
RUNS = 7
COLD_RUNS = 3
HEAP_TARGET_MIB = 512


def environment() -> Path:
    if len(sys.argv) > 1:
        return Path(sys.argv[1]).absolute()
    folder = inputs.CACHE / "torch-environment"
    if not folder.exists():
        venv.create(folder, with_pip=True)
    pip: Command = [folder / "bin/python", "-m", "pip", "install", "-q", TORCH, "numpy"]
    subprocess.run(pip, check=True, stdout=sys.stderr)
    return folder


def evict(folder: Path) -> None:
    for path in folder.rglob("*"):
        if path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def main() -> None:
    folder = environment()
    # A warm import needs its compiled files.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    machine = [] if shutil.which("nvidia-smi") else ["--gpu", "H100", "--driver", "580"]
    doctor: Command = [inputs.fatscope(), "doctor", folder, *machine]
    torch: Command = [folder / "bin/python", "-c", "import torch"]
    print("| Cache | `doctor`, ms | `import torch`, ms | Ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "output"

        def timed(command: Command, is_cold: bool) -> float:
            if is_cold:
                evict(folder)
            return seconds(command, output) * 1000

        def ratio(cache: str, count: int) -> float:
            runs = [
                [timed(command, cache == "cold") for command in (doctor, torch)]
                for _ in range(count)
            ]
            own, peer = map(statistics.median, zip(*runs, strict=True))
            print(f"| {cache} | {own:,.0f} | {peer:,.0f} | {own / peer:.2f} |")
            return float(own / peer)

        # These two runs also warm the cache.
        heap, peers_heap = (peak_heap_mib(it, output.parent) for it in (doctor, torch))
        warm = ratio("warm", RUNS)
        ratio("cold", COLD_RUNS)
    print(f"Heap: {heap:.0f} MiB, and {peers_heap:.0f} for `import torch`")
    sys.exit(warm > 1.5 or heap > HEAP_TARGET_MIB)


if __name__ == "__main__":
    main()
