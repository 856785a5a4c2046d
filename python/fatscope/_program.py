"""Finds and runs the program that was installed with this package."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any


class Error(Exception):
    """The program is missing, or gave no report; the message is its own."""


def find_program() -> str:
    """The path of the program, wherever the installer put it."""
    name = "fatscope.exe" if sys.platform == "win32" else "fatscope"
    site = Path(__file__).parent.parent
    own = metadata.distributions(name="fatscope", path=[str(site)])
    files = (file for distribution in own for file in distribution.files or ())
    places = [site / file for file in files if file.name == name]
    # `pip install --target` moves the program after it has written the record.
    places += [site / "bin" / name, Path(sysconfig.get_path("scripts"), name)]
    for place in places:
        if place.is_file():
            return os.path.normpath(place)
    raise Error(f"the fatscope program is not in {places[-1].parent}; reinstall it")


def environment() -> dict[str, str]:
    """This process's variables, and those that tell `doctor` where Python looks."""
    library = Path(sysconfig.get_path("stdlib"))
    standard = {library, library / "lib-dynload", library.with_name("DLLs")}
    entries = (entry or os.curdir for entry in map(os.fspath, sys.path))
    path = os.pathsep.join(entry for entry in entries if Path(entry) not in standard)
    return {**os.environ, "FATSCOPE_SYS_PATH": path, "FATSCOPE_SYS_PREFIX": sys.prefix}


def run(command: str, options: Sequence[str], paths: Sequence[str]) -> dict[str, Any]:
    done = subprocess.run(
        [find_program(), command, *options, "--format=json", "--", *paths],
        env=environment(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    try:
        document: dict[str, Any] = json.loads(done.stdout)
    except json.JSONDecodeError:
        message = done.stderr.strip().removeprefix("error: ")
        raise Error(message or f"fatscope ended with {done.returncode}") from None
    return document
