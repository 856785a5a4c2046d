#!/usr/bin/env python3
"""Times `fatscope doctor` beside `import torch`, in an environment with PyTorch and CUDA.

usage: doctor.py [ENVIRONMENT]

Without an argument it installs PyTorch into a new environment in the corpus's cache (5 GB). Where
there is no nvidia-smi, the verdict is for an H100.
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


def main() -> None:
    folder = environment()
    # A warm import needs its compiled files.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    machine = [] if shutil.which("nvidia-smi") else ["--gpu", "H100", "--driver", "580"]
    doctor: Command = [inputs.fatscope(), "doctor", folder, *machine]
    torch: Command = [folder / "bin/python", "-c", "import torch"]
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "output"
        runs = [
            (seconds(doctor, output), seconds(torch, output)) for _ in range(RUNS + 1)
        ]
        heap, peers_heap = (
            peak_heap_mib(command, output.parent) for command in (doctor, torch)
        )
    own, peer = (
        statistics.median(times) * 1000 for times in zip(*runs[1:], strict=True)
    )
    is_met = own <= 1.5 * peer and heap <= HEAP_TARGET_MIB
    print(
        "| `doctor`, ms | `import torch`, ms | Ratio | Heap, MiB | Peer's heap | Target |"
    )
    print("|--:|--:|--:|--:|--:|---|")
    print(
        f"| {own:,.0f} | {peer:,.0f} | {peer / own:.1f} | {heap:.0f} | {peers_heap:.0f} "
        f"| {'met' if is_met else 'missed'} |"
    )
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
