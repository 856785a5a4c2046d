#!/usr/bin/env python3
"""Builds random multi-file CUDA projects, runs them on a GPU, and compares fatscope's verdicts.

A seed fixes a project. Its folder under OUT holds the sources, build.sh, the binaries and
launches.json, which is what the GPU did. Steps that are done are not repeated, so a copy of OUT
can be compared again on a machine with no GPU. Building needs nvcc 13 and g++, and launching a GPU.

Exits 1 if a project that runs is failed or refused, if a kernel that launches is blamed, or if
fewer than 98% of the projects that fail are caught.
"""

import argparse
import json
import os
import sys
from collections import defaultdict
from dataclasses import asdict, dataclass
from enum import Enum
from functools import partial
from pathlib import Path

from harness import LEAST_CAUGHT, build_once, each_seed, execute, local_gpu, parser
from projects import random_project
from scripts import project_files


class Outcome(Enum):
    PASSED = "run, and pass"
    CAUGHT = "fail, and are caught"
    MISSED = "fail, and pass"
    MISNAMED = "fail, and a kernel that launches is blamed too"
    FALSE_ALARM = "run, and are failed"
    REFUSED = "are refused"
    UNBUILDABLE = "do not build"
    LAUNCHED = "were launched, and not compared"


@dataclass
class Launches:
    """What a project's program did: a line of kind, label and CUDA status for each step."""

    gpu: str
    driver: str
    status: int
    output: list[str]

    def all_succeed(self) -> bool:
        return not self.status and all(
            it.endswith(" cudaSuccess") for it in self.output
        )

    def sound_kernels(self) -> set[str]:
        """The labels that launched every time."""
        steps = [line.split() for line in self.output if line.startswith("launch ")]
        failed = {label for _, label, status in steps if status != "cudaSuccess"}
        return {label for _, label, _ in steps} - failed


def launch(folder: Path) -> Launches:
    record = folder / "launches.json"
    if not record.exists():
        path = ".:" + os.environ.get("LD_LIBRARY_PATH", "")
        done = execute(["timeout", "60", "./app"], folder, LD_LIBRARY_PATH=path)
        launches = Launches(*local_gpu(), done.returncode, done.stdout.splitlines())
        record.write_text(json.dumps(asdict(launches), indent=1) + "\n")
    return Launches(**json.loads(record.read_text()))


def compare(
    fatscope: Path, folder: Path, files: list[str], launches: Launches
) -> Outcome:
    # These programs report whether a kernel launched, and not what it wrote.
    options = ["--no-policy", "--format", "json", "--allow", "hollow-kernel"]
    options += ["--gpu", launches.gpu, "--driver", launches.driver]
    done = execute([fatscope, "check", *files, *options], folder)
    if done.returncode not in (0, 1):
        return Outcome.REFUSED
    if launches.all_succeed():
        return Outcome.FALSE_ALARM if done.returncode else Outcome.PASSED
    if not done.returncode:
        return Outcome.MISSED
    errors = [
        it for it in json.loads(done.stdout)["findings"] if it["level"] == "error"
    ]
    # A launch through another file's stub reports success, and does nothing.
    errors = [it for it in errors if it["kind"] != "preempted-stub"]
    # CUB holds kernels that a call does not launch, and so does a kernel that launches another.
    blamed = [name for it in errors for name in it["kernels"] if "_child" not in name]
    sound = launches.sound_kernels() - {"3cub"}
    is_misnamed = any(label in name for label in sound for name in blamed)
    return Outcome.MISNAMED if is_misnamed else Outcome.CAUGHT


def trial(options: argparse.Namespace, seed: int, folder: Path) -> Outcome:
    project = random_project(seed, bool(options.clang))
    build_once(folder, project_files(project), CLANG=options.clang)
    if not (folder / "app").exists():
        return Outcome.UNBUILDABLE
    launches = launch(folder)
    if not options.fatscope:
        return Outcome.LAUNCHED
    files = [binary.name for binary in project.binaries]
    return compare(options.fatscope, folder, files, launches)


def main() -> int:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--clang", default="", help="compile with this clang++ instead of nvcc"
    )
    options = arguments.parse_args()
    found: dict[Outcome, list[int]] = defaultdict(list)
    for seed, outcome in each_seed(options, partial(trial, options)).items():
        found[outcome].append(seed)

    unremarkable = (
        Outcome.PASSED,
        Outcome.CAUGHT,
        Outcome.UNBUILDABLE,
        Outcome.LAUNCHED,
    )
    for outcome in (it for it in Outcome if found[it]):
        examples = "" if outcome in unremarkable else f": {found[outcome]}"
        print(f"{len(found[outcome]):5} {outcome.value}{examples}")
    if not options.fatscope:
        return 0 if found[Outcome.LAUNCHED] else 1
    caught = len(found[Outcome.CAUGHT]) + len(found[Outcome.MISNAMED])
    failing = caught + len(found[Outcome.MISSED])
    wrong = (
        found[Outcome.FALSE_ALARM] + found[Outcome.REFUSED] + found[Outcome.MISNAMED]
    )
    return 1 if wrong or not failing or caught < LEAST_CAUGHT * failing else 0


if __name__ == "__main__":
    sys.exit(main())
