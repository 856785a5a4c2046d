#!/usr/bin/env python3
"""Holds `doctor`'s import check to what Python's own import does. Needs uv, and no GPU.

Installs PyTorch, changes hard-linked copies of it at random as users do, and imports torch,
torchvision and torchaudio in each. Where one fails, `doctor` must fail it, fail nothing that
imports, and name the distribution that was changed. Where none does, it must fail nothing. The
environments (12 GB) and Python's answers are kept in the folder, so a second run only compares.
Exits 1 if over 5% of the broken environments are misjudged, or any healthy one.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

BASES = {
    "torch-2.6": ["torch==2.6.0", "torchvision==0.21.0", "torchaudio==2.6.0"],
    "torch-2.16": ["torch==2.16.0", "torchvision==0.29.2", "torchaudio==2.11.1"],
}
# Small wheels only. Each is installed over a base, whether or not it belongs there.
OTHER_VERSIONS = {
    "torchvision": "0.17.2 0.18.1 0.19.1 0.20.0 0.20.1 0.21.0 0.22.0 0.22.1 0.23.0 "
    "0.24.0 0.24.1 0.25.0 0.26.0 0.29.2",
    "torchaudio": "2.2.2 2.3.1 2.4.1 2.5.0 2.5.1 2.6.0 2.7.0 2.7.1 2.8.0 2.9.0 2.9.1 "
    "2.10.0 2.11.1",
    "nvidia-nvjitlink-cu12": "12.0.140 12.1.105 12.3.101 12.6.85",
    "nvidia-cuda-runtime-cu12": "12.0.146 12.1.105 12.3.101 12.8.90",
    "nvidia-cuda-cupti-cu12": "12.0.146 12.1.105 12.6.80",
    "nvidia-nccl-cu12": "2.18.1",
    "nvidia-nvjitlink": "13.0.88",
    "nvidia-cuda-runtime": "13.0.96",
    "nvidia-cuda-cupti": "13.0.85",
}
# The kernels of these are most of the time, and the import check reads their libraries all the same.
OPTIONS = ["--gpu=H100", "--format=json", "--exclude={nvidia,cusparselt,triton}"]
MODULES = ("torch", "torchvision", "torchaudio")
IMPORT = """
import importlib, json, os, sys
errors = {}
for module in sys.argv[1:]:
    try:
        importlib.import_module(module)
    except Exception as error:
        errors[module] = f"{error.__cause__ or error}"
        if module == "torch":
            errors = dict.fromkeys(sys.argv[1:], errors[module])
            break
print(json.dumps(errors), flush=True)
os._exit(0)
"""


@dataclass(frozen=True)
class Change:
    base: str
    #: install, shadow (through LD_LIBRARY_PATH), uninstall or delete.
    action: str
    distribution: str
    #: A version, or the file to delete.
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.base}: {self.action} {self.distribution} {self.detail}".strip()


def uv(*arguments: str | Path) -> None:
    subprocess.run(["uv", "--quiet", *arguments], check=True)


def site_of(environment: Path) -> Path:
    return next(environment.glob("lib/python*/site-packages"))


def import_errors(environment: Path, variables: dict[str, str]) -> dict[str, str]:
    command: list[str | Path] = [environment / "bin/python", "-c", IMPORT, *MODULES]
    done = subprocess.run(command, env=variables, capture_output=True, check=False)
    if done.returncode:
        return {"crash": f"exit {done.returncode}"}
    errors: dict[str, str] = json.loads(done.stdout.splitlines()[-1])
    return errors


def is_deleted(file: str) -> bool:
    """cuDNN and NVSHMEM have dozens of parts that no import loads, which would crowd out the rest."""
    return ".so" in Path(file).suffixes and not Path(file).name.startswith(
        ("libcudnn_", "nvshmem_")
    )


def changes_of(base: str, environment: Path) -> Iterator[Change]:
    for name, versions in OTHER_VERSIONS.items():
        for version in versions.split():
            yield Change(base, "install", name, version)
            if name.startswith("nvidia"):
                yield Change(base, "shadow", name, version)
    for record in sorted(site_of(environment).glob("*.dist-info/RECORD")):
        name = record.parent.name.split("-")[0].replace("_", "-")
        if name.startswith("nvidia"):
            yield Change(base, "uninstall", name)
        if name.startswith(("nvidia", "torch")):
            files = (row.split(",")[0] for row in record.read_text().splitlines())
            yield from (
                Change(base, "delete", name, it) for it in files if is_deleted(it)
            )


def link_missing(base: Path, copy: Path) -> None:
    """Makes the copy, or puts back what a change took from it."""
    for folder, folders, files in os.walk(base):
        folders[:] = [name for name in folders if name != "include"]
        twin = copy / Path(folder).relative_to(base)
        twin.mkdir(exist_ok=True)
        for name in set(files).difference(os.listdir(twin)):
            os.link(Path(folder, name), twin / name, follow_symlinks=False)


@contextmanager
def applied(change: Change, folder: Path) -> Iterator[tuple[Path, dict[str, str]]]:
    """Lends the changed environment, and the variables to run it in."""
    copy, variables = folder / "copies" / change.base, dict(os.environ)
    link_missing(folder / change.base, copy)
    wheel = f"{change.distribution}=={change.detail}"
    if change.action == "install":
        uv("pip", "install", "--python", copy, "--no-deps", wheel)
    elif change.action == "shadow":
        toolkit = folder / "copies" / wheel
        uv("pip", "install", "--python", copy, "--no-deps", "--target", toolkit, wheel)
        variables["LD_LIBRARY_PATH"] = str(next(toolkit.glob("nvidia/*/lib")))
    elif change.action == "uninstall":
        uv("pip", "uninstall", "--python", copy, change.distribution)
    else:
        (site_of(copy) / change.detail).unlink()
    yield copy, variables
    if change.action == "install":
        uv("pip", "uninstall", "--python", copy, change.distribution)


def complaint(change: Change, errors: dict[str, str], report: Any) -> str | None:
    failing = {
        it["name"]: it for it in report["distributions"] if it["state"] == "fails"
    }
    if not errors:
        return f"blames {', '.join(failing)}" if failing else None
    first = next(iter(errors))
    if first not in failing:
        return f"does not fail {first}"
    if innocent := failing.keys() & set(MODULES) - errors.keys():
        return f"also blames {', '.join(innocent)}"
    named = {
        failure.get(role)
        for distribution in failing.values()
        for failure in distribution["failures"]
        for role in ("at_fault", "supplier")
    }
    if change.action == "shadow":
        is_named = "LD_LIBRARY_PATH" in json.dumps(failing)
    else:
        is_named = change.distribution in named
    return None if is_named else f"does not name {change.distribution}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fatscope", help="the program to judge")
    parser.add_argument("folder", type=Path, help="where the environments are kept")
    parser.add_argument("--broken", type=int, default=100)
    parser.add_argument("--healthy", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--record", action="store_true", help="only ask Python")
    options = parser.parse_args()
    folder: Path = options.folder.absolute()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

    changes: list[Change] = []
    for base, wheels in BASES.items():
        if not (folder / base).exists():
            uv("venv", "--python", "3.12", folder / base)
            uv("pip", "install", "--python", folder / base, *wheels, "numpy")
        if errors := import_errors(folder / base, dict(os.environ)):
            sys.exit(f"{base} is broken from the start: {errors}")
        changes += changes_of(base, folder / base)
    Random(options.seed).shuffle(changes)

    shutil.rmtree(folder / "copies", ignore_errors=True)
    (folder / "copies").mkdir()
    kept = folder / "imports.json"
    answers = json.loads(kept.read_text()) if kept.exists() else {}
    wanted = {"broken": options.broken, "healthy": options.healthy}
    tried: Counter[str] = Counter()
    wrong: Counter[str] = Counter()
    for change in changes:
        if str(change) not in answers:
            with applied(change, folder) as (copy, variables):
                answers[str(change)] = import_errors(copy, variables)
            kept.write_text(json.dumps(answers, indent=1))
        errors = answers[str(change)]
        kind = "broken" if errors else "healthy"
        if tried[kind] == wanted[kind]:
            continue
        tried[kind] += 1
        if not options.record:
            with applied(change, folder) as (copy, variables):
                command = [options.fatscope, "doctor", copy, *OPTIONS]
                done = subprocess.run(
                    command, env=variables, capture_output=True, check=False
                )
            if found := complaint(change, errors, json.loads(done.stdout)):
                wrong[kind] += 1
                print(f"{change}: {found}\n  {errors}", flush=True)
        if tried == Counter(wanted):
            break
    for kind in () if options.record else wanted:
        print(f"{kind}: {tried[kind] - wrong[kind]} of {tried[kind]} judged rightly")
    sys.exit(wrong["healthy"] > 0 or wrong["broken"] * 20 > tried["broken"])


if __name__ == "__main__":
    main()
