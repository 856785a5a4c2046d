"""Programs built for an oracle, and what a runtime did with each.

A build has a folder of its own, which holds its files in `out/`, the recipe they were made from, and
`launches.json`. Neither building nor launching is repeated while the recipe stays the same.
"""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Protocol

HERE = Path(__file__).resolve().parent
SOURCES = HERE / "src"
TESTDATA = HERE.parent / "testdata"
TOOLS = Path(
    os.environ.get("FATSCOPE_ORACLES", "~/.cache/fatscope-oracle")
).expanduser()
DEBIAN_LIBRARIES = "usr/lib/x86_64-linux-gnu"

# The outcomes of a launch that count as success. Any other is the runtime's own message.
LAUNCHED = "ok"
CHOSE_IR = "chose IR"

Flags = Sequence[str]


@dataclass(frozen=True)
class Binary:
    """A linked file: the flags of each of its objects, which hold a kernel each, and of the link."""

    objects: Sequence[Flags]
    link: Flags


def plain(flags: Flags, objects: int = 1) -> Binary:
    """A binary built with the same flags throughout."""
    return Binary([flags] * objects, flags)


@dataclass(frozen=True)
class Build:
    runtime: str
    name: str
    # The first loads the others.
    binaries: Sequence[Binary] = ()
    # In place of those: a file of testdata/, and for a bare image the kernel to ask it for.
    fixture: str = ""
    kernel: str = ""
    # What llvm-objcopy does to that file.
    edit: Flags = ()
    # Whether testdata/oracles/ keeps it, for `cargo test` to replay.
    kept: bool = False

    @property
    def folder(self) -> Path:
        return TOOLS / "builds" / self.runtime / self.name

    @property
    def out(self) -> Path:
        return self.folder / "out"

    @property
    def entry(self) -> Path:
        """The file to load or run."""
        if self.edit:
            return self.out / (self.name + Path(self.fixture).suffix)
        suffix = "" if self.runtime == "openmp" else ".so"
        return self.out / (Path(self.fixture).name or self.name + suffix)

    @property
    def kernels(self) -> int:
        return sum(len(binary.objects) for binary in self.binaries)

    @property
    def recipe(self) -> str:
        def spell(binary: Binary) -> str:
            steps = [" ".join(flags) for flags in binary.objects]
            same = set(steps) == {" ".join(binary.link)}
            link = (
                ""
                if same or not binary.link
                else f" linked with {' '.join(binary.link)}"
            )
            return " ".join(f"[{step}]" for step in steps) + link

        edited = " ".join([self.fixture, *self.edit])
        return edited or " which loads ".join(map(spell, self.binaries))

    def has_flag(self, text: str) -> bool:
        return text in self.recipe

    def launches(self) -> dict[str, dict[str, str]]:
        """The outcome for each release and GPU recorded so far."""
        path = self.folder / "launches.json"
        return json.loads(path.read_text()) if path.exists() else {}

    def record(self, release: str, gpu: str, outcomes: Sequence[str]) -> None:
        """Keeps the first failure among the outcomes of its kernels."""
        if not outcomes:
            raise SystemExit(
                f"{self.runtime} {release} said nothing of {self.name} on {gpu}"
            )
        worst = max(
            outcomes, key=lambda it: (it not in (LAUNCHED, CHOSE_IR), it == CHOSE_IR)
        )
        launches = self.launches()
        launches.setdefault(release, {})[gpu] = worst
        (self.folder / "launches.json").write_text(json.dumps(launches, indent=1))


class Oracle(Protocol):
    """What the module of each runtime offers."""

    RANDOM_BUILDS: int

    def fixed_builds(self) -> Iterator[Build]: ...

    def random_binaries(self, rng: Random) -> list[Binary]: ...

    def devices(self, build: Build) -> Iterator[tuple[str, str]]:
        """Each release and GPU to launch a build on."""

    def compile_object(self, flags: Flags, number: int, output: Path) -> None: ...

    def link(
        self, flags: Flags, inputs: Flags, output: Path, is_entry: bool
    ) -> None: ...

    def launch(self, release: str, gpu: str, builds: Sequence[Build]) -> None:
        """Records an outcome for each build."""

    def driver(self, release: str) -> str:
        """The value of fatscope's --driver for a release, if it has one."""


def run_compiler(
    command: Sequence[str | Path], output: Path, **environment: str
) -> None:
    arguments = [*command, "-o", output.name]
    env = os.environ | environment
    done = subprocess.run(
        arguments, cwd=output.parent, env=env, capture_output=True, check=False
    )
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, arguments))}\n{done.stderr.decode()}")


def make(oracle: Oracle, build: Build) -> None:
    stamp = build.folder / "recipe.txt"
    if stamp.exists() and stamp.read_text() == build.recipe:
        return
    shutil.rmtree(build.folder, ignore_errors=True)
    build.out.mkdir(parents=True)
    if build.fixture:
        shutil.copy(TESTDATA / build.fixture, build.entry)
    if build.edit:
        subprocess.run(["llvm-objcopy-22", *build.edit, build.entry], check=True)
    number = build.kernels
    libraries: list[str] = []
    for index, binary in reversed(list(enumerate(build.binaries))):
        number -= len(binary.objects)
        objects = [build.out / f"{number + at}.o" for at in range(len(binary.objects))]
        for flags, path in zip(binary.objects, objects, strict=True):
            oracle.compile_object(flags, int(path.stem), path)
        # One process loads many builds, so no two libraries may share a name.
        output = build.out / f"lib{build.name}-{index}.so" if index else build.entry
        inputs = [path.name for path in objects] + ["-s", "-Wl,-z,noseparate-code"]
        if libraries and not index:
            inputs += ["-Wl,--no-as-needed,-rpath,$ORIGIN", "-L.", *libraries]
        oracle.link(binary.link, inputs, output, not index)
        libraries.append(f"-l:{output.name}")
        for path in objects:
            path.unlink()
    stamp.write_text(build.recipe)


def start(
    libc: Path,
    libraries: Sequence[Path],
    stand_in: str,
    command: Flags,
    **environment: str,
) -> subprocess.CompletedProcess[str]:
    """Runs a program under another release's C library, with a stand-in kernel driver."""
    loader = [str(libc / "ld-linux-x86-64.so.2"), "--preload", str(TOOLS / stand_in)]
    loader += ["--library-path", ":".join(map(str, [*libraries, libc]))]
    return subprocess.run(
        [*loader, *command],
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=3600,
        check=False,
    )
