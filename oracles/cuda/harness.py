"""What both generators share: their options, and steps that are done once and kept on disk."""

import argparse
import os
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

LEAST_CAUGHT = 0.98


def parser(description: str) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    program = "the program to compare, or - only to build and launch"
    options.add_argument(
        "fatscope",
        type=lambda it: None if it == "-" else Path(it).resolve(),
        help=program,
    )
    options.add_argument("out", type=Path, help="where the projects are kept")
    options.add_argument("--seeds", default="0:100", metavar="FIRST:END")
    options.add_argument(
        "--seconds", type=float, default=float("inf"), help="start no new project later"
    )
    return options


def each_seed(
    options: argparse.Namespace, trial: Callable[[int, Path], T]
) -> dict[int, T]:
    """Runs `trial` on each seed that is reached in time, with a folder of its own."""
    deadline = time.monotonic() + options.seconds
    results: dict[int, T] = {}

    def attempt(seed: int) -> None:
        folder = options.out / f"{seed:04}"
        if folder.exists() or time.monotonic() < deadline:
            results[seed] = trial(seed, folder)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(attempt, range(*map(int, options.seeds.split(":")))))
    return dict(sorted(results.items()))


def execute(
    command: Sequence[str | Path], folder: Path, **variables: str
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        check=False,
    )


def build_once(folder: Path, files: Mapping[str, str], **variables: str) -> None:
    """Writes the files, and runs the build.sh among them."""
    if (folder / "build.log").exists():
        return
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    built = execute(["sh", "build.sh"], folder, **variables)
    (folder / "build.log").write_text(built.stdout + built.stderr)


@cache
def local_gpu() -> tuple[str, str]:
    """Its compute capability and its driver."""
    query = ["--query-gpu=compute_cap,driver_version", "--format=csv,noheader"]
    answer = subprocess.check_output(["nvidia-smi", "--id=0", *query], text=True)
    capability, driver = answer.strip().split(", ")
    return capability, driver


def gencode(architectures: Sequence[str], real: str = "sm") -> list[str]:
    """nvcc's flags for a list in CMake's spelling, where a bare number is a cubin and PTX."""
    flags = []
    for entry in architectures:
        name, _, kind = entry.partition("-")
        codes = {"real": [real], "virtual": ["compute"], "": [real, "compute"]}[kind]
        flags += [f"-gencode arch=compute_{name},code={code}_{name}" for code in codes]
    return flags
