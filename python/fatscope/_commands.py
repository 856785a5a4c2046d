"""One function for each command. `options` are further arguments, as the program takes them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from fatscope._program import run
from fatscope._results import Diagnosis, Inventory, Report

if TYPE_CHECKING:
    StrPath = str | os.PathLike[str]
    Values = StrPath | int | Iterable[str | int] | None


def _flags(**values: Values) -> Iterator[str]:
    for name, value in values.items():
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        for item in [value] if isinstance(value, (str, int)) else value or ():
            yield f"--{name}={item}"


def _paths(*paths: StrPath) -> Sequence[str]:
    return [os.fspath(path) for path in paths]


def check(
    *paths: StrPath,
    gpus: Values = None,
    expect: Values = None,
    drivers: Values = None,
    policy: StrPath | None = None,
    options: Sequence[str] = (),
) -> Report:
    """Judges binaries or packages against GPUs, targets or a policy."""
    flags = _flags(gpu=gpus, expect=expect, driver=drivers, policy=policy)
    return Report.of(run("check", [*flags, *options], _paths(*paths)))


def diff(
    old: StrPath,
    new: StrPath,
    *,
    gpus: Values = None,
    drivers: Values = None,
    policy: StrPath | None = None,
    options: Sequence[str] = (),
) -> Report:
    """Fails if the new build lost a GPU or a kernel that the old one had."""
    flags = _flags(gpu=gpus, driver=drivers, policy=policy)
    return Report.of(run("diff", [*flags, *options], _paths(old, new)))


def doctor(
    *paths: StrPath,
    gpus: Values = None,
    drivers: Values = None,
    machine: StrPath | None = None,
    options: Sequence[str] = (),
) -> Diagnosis:
    """Judges what is installed: by default on this `sys.path`, for this machine."""
    flags = _flags(gpu=gpus, driver=drivers, machine=machine)
    return Diagnosis.of(run("doctor", [*flags, *options], _paths(*paths)))


def list(
    *paths: StrPath, kernels: bool = False, options: Sequence[str] = ()
) -> Inventory:
    """Lists the device code in binaries or packages, and with `kernels` their names."""
    flags = ["--kernels"] if kernels else []
    return Inventory.of(run("list", [*flags, *options], _paths(*paths)))
